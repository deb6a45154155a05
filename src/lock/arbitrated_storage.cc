#include "lock/arbitrated_storage.h"

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/random.h"
#include "storage/forwarding_storage.h"

namespace lochan {
namespace {

class ArbitratedStorage final : public ForwardingStorage {
 public:
  ArbitratedStorage(std::shared_ptr<Storage> storage, std::string table, GrantSource grants)
      : storage_(std::move(storage)), table_(std::move(table)), grants_(std::move(grants)) {}

  bool HonoursCreateOnly(const std::string& table) override {
    return storage_->HonoursCreateOnly(table) || grants_("") != nullptr;
  }

  bool Create(const std::string& path, std::string_view bytes) override {
    const std::shared_ptr<LeaseStore> grant =
        storage_->HonoursCreateOnly(table_) ? nullptr : grants_(Digest(path));
    if (!grant) return storage_->Create(path, bytes);
    if (storage_->Stat(path)) return false;

    const std::string own = RandomUuid();
    storage_->Write(ProposalPath(own), bytes);
    const bool created = ResolveGrant(*grant, path, own) == bytes;
    storage_->Delete(ProposalPath(own));
    return created;
  }

 private:
  Storage& For(const std::string& /*path*/) override { return *storage_; }

  std::string ProposalPath(const std::string& id) const {
    return JoinPath(table_, "_lochan/proposals/" + id);
  }

  // Competes for the grant with the proposal `own`, and returns the content that `path` ends up with. Any
  // writer copies the granted proposal to `path`, since the winner may have died. A grant is removed once its
  // file exists, so a new grant may be for a name that is already taken: the file must be read after the
  // grant.
  std::string ResolveGrant(LeaseStore& grant, const std::string& path, const std::string& own) const {
    while (true) {
      grant.Insert(own, std::chrono::days(1));
      const std::optional<Lease> granted = grant.Read();
      if (!granted) continue;

      const std::optional<std::string> proposed = storage_->ReadAll(ProposalPath(granted->owner));
      std::optional<std::string> content = storage_->ReadAll(path);
      if (!content && proposed) {
        storage_->Write(path, *proposed);
        content = proposed;
      }

      grant.RemoveOwned(granted->owner);
      if (content) return std::move(*content);
      if (granted->owner == own)
        Fail(ErrorCode::kConflict, "Cannot write {}: its table was dropped meanwhile.", path);
    }
  }

  const std::shared_ptr<Storage> storage_;
  const std::string table_;
  const GrantSource grants_;
};

}  // namespace

std::shared_ptr<Storage> WithArbiter(std::shared_ptr<Storage> storage, std::string table,
                                     GrantSource grants) {
  return std::make_shared<ArbitratedStorage>(std::move(storage), std::move(table), std::move(grants));
}

}  // namespace lochan

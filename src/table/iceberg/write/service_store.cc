// A service makes a commit if its requirements hold, whatever else has changed. So a request whose reply was
// lost stays in doubt until the table either shows its effect, or no longer meets its requirements.

#include "table/iceberg/write/service_store.h"

#include <algorithm>

#include "base/errors.h"
#include "base/random.h"
#include "table/iceberg/iceberg_table.h"
#include "table/iceberg/metadata/requirements.h"
#include "table/lifecycle/creation.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

// No requirement says that a snapshot is still there. But a catalog refuses to tag one that is not, so a
// snapshot that builds on an older one, as that of RESTORE does, tags its parent for a moment.
Updates WithParentsChecked(const Metadata& base, const Updates& updates) {
  Updates checked;
  for (const json& update : updates) {
    const json& parent = Optional(Optional(update, "snapshot"), "parent-snapshot-id");
    const auto is_parent = [&](const auto& branch) { return parent == branch.second; };
    const auto moves_own_branch = [&](const json& other) {
      return Optional(other, "action") == "set-snapshot-ref" &&
             other.at("snapshot-id") == update["snapshot"].at("snapshot-id") &&
             std::ranges::any_of(base.branches, [&](const auto& branch) {
               return other.at("ref-name") == branch.first && is_parent(branch);
             });
    };
    if (!parent.is_null() && std::ranges::none_of(updates, moves_own_branch)) {
      const std::string tag = "lochan-check-" + RandomUuid();
      checked.push_back(
          {{"action", "set-snapshot-ref"}, {"ref-name", tag}, {"type", "tag"}, {"snapshot-id", parent}});
      checked.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", tag}});
    }
    checked.push_back(update);
  }
  return checked;
}

bool Creates(const Version& version) { return version.base_file.empty(); }

// Whether the table has what the attempt was to give it. Every attempt has a snapshot of its own, if it has
// any. Attempts without one are all alike, so it does not matter which has landed.
bool ShowsEffectOf(const LocatedTable& head, const Version& tried) {
  if (tried.snapshot_id) return head.metadata().Find(tried.snapshot_id) != nullptr;
  if (Creates(tried)) return !head.file().empty();
  try {
    return Updated(*head.metadata().document, tried.updates, 0) == Updated(*head.metadata().document, {}, 0);
  } catch (const Error&) {
    return false;
  }
}

// Whether the attempt's snapshot, which the head lacks, may have been on `branch` and have expired.
bool MayHaveExpired(const Metadata& head, const Version& tried, const std::string& branch) {
  const Snapshot& own = *tried.table->metadata().Find(tried.snapshot_id);
  if (head.document->value("last-sequence-number", std::int64_t{0}) < own.sequence_number) return false;
  const auto took_its_number = [&](const Snapshot& other) {
    return own.sequence_number > 0 && other.sequence_number == own.sequence_number;
  };
  if (std::ranges::any_of(head.snapshots | std::views::values, took_its_number)) return false;
  // It was never there if the branch leads back to where it was, without a gap.
  const Snapshot* before = tried.base->metadata().HeadOf(branch);
  const std::optional<std::int64_t> id = before != nullptr ? std::optional(before->id) : std::nullopt;
  const std::vector<const Snapshot*> line = head.Ancestry(head.HeadOf(branch));
  if (line.empty()) return id.has_value();
  return std::ranges::none_of(line,
                              [&](const Snapshot* one) { return one->id == id || one->parent_id == id; });
}

class ServiceStore final : public MetadataStore {
 public:
  explicit ServiceStore(const IcebergTable& table)
      : table_(table),
        service_(*table.services().catalog.metadata),
        head_(std::shared_ptr<void>(), &table.located()) {}

  std::shared_ptr<const LocatedTable> ReadHead() override {
    const bool is_staged = head_->file().empty();
    if (is_staged && !has_sent_) return head_;
    const std::optional<MetadataService::State> state = service_.Load();
    const bool is_own = state && Optional(*state->document, "table-uuid").dump() == table_.metadata().uuid;
    if (!is_own && !is_staged) throw TableIsGone(table_);
    is_name_taken_ = state && !is_own;
    if (is_own && state->file != head_->file())
      head_ = std::make_shared<const LocatedTable>(LocatedIn(*state));
    return head_;
  }

  std::int64_t NumberAfter(const LocatedTable& /*head*/) const override { return 1; }
  std::string PathAfter(const LocatedTable& /*head*/, const std::string& /*unique*/) const override {
    return "";
  }
  bool writes_first() const override { return false; }
  bool may_land_late() const override { return true; }

  bool Publish(const Version& next) override {
    const bool creates = Creates(next);
    const Metadata& base = next.base->metadata();
    Updates updates = creates ? UpdatesToCreate(*base.document) : Updates();
    std::ranges::move(WithParentsChecked(base, next.updates), std::back_inserter(updates));
    const json requirements = creates ? json::array({json{{"type", "assert-create"}}})
                                      : RequirementsFor(*base.document, next.updates);
    has_sent_ = true;
    try {
      if (service_.Commit(requirements, updates)) return true;
      // A proxy may have sent the request twice, and passed on the answer to the second.
      if (ShowsEffectOf(*ReadHead(), next)) return true;
    } catch (const Refusal& refusal) {
      if (refusal.code() == ErrorCode::kNotFound && !creates) throw Refusal(TableIsGone(table_));
      throw;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kConflict) throw Refusal(error);
      // The next attempt finds out what became of it.
      if (error.code() == ErrorCode::kCommitUnknown) throw Reworded(error, ErrorCode::kIo, error.what());
      throw;
    }
    // If the table is there with this one's UUID, an earlier attempt has created it.
    if (!head_->file().empty()) return false;
    try {
      FailNameTaken(table_.definition());
    } catch (const Error& error) {
      throw Refusal(error);
    }
  }

  bool IsDecided(const Version& tried, const LocatedTable& head) override {
    return FateOf(tried, head) != Fate::kMayYetLand;
  }
  bool HasLanded(const Version& tried, const LocatedTable& head) override {
    return FateOf(tried, head) == Fate::kLanded;
  }

 private:
  enum class Fate : std::uint8_t { kLanded, kWillNeverLand, kMayYetLand };

  // What has become of an attempt whose reply was lost. Throws kCommitUnknown if that can no longer be told.
  Fate FateOf(const Version& tried, const LocatedTable& head) const {
    if (ShowsEffectOf(head, tried)) return Fate::kLanded;
    if (head.file().empty()) return is_name_taken_ ? Fate::kWillNeverLand : Fate::kMayYetLand;
    if (!Creates(tried) && !FindUnmet(Completed(*head.metadata().document),
                                      RequirementsFor(*tried.base->metadata().document, tried.updates)))
      return Fate::kMayYetLand;
    if (!tried.snapshot_id || !MayHaveExpired(head.metadata(), tried, table_.ref()))
      return Fate::kWillNeverLand;
    Fail(ErrorCode::kCommitUnknown, "Snapshot {} of {} may have been published and have expired since.",
         *tried.snapshot_id, table_.name());
  }

  const IcebergTable& table_;
  MetadataService& service_;
  std::shared_ptr<const LocatedTable> head_;
  bool has_sent_ = false;
  bool is_name_taken_ = false;  // By another table than the one that is staged.
};

}  // namespace

std::unique_ptr<MetadataStore> MakeServiceStore(const IcebergTable& table) {
  return std::make_unique<ServiceStore>(table);
}

LocatedTable LocatedIn(const MetadataService::State& state) {
  try {
    return {Metadata::Sharing(state.document), state.file};
  } catch (const Error&) {
    throw IcebergReadError(state.file);
  }
}

LocatedTable LocateThrough(MetadataService& service, const TableDefinition& table) {
  std::optional<MetadataService::State> state = service.Recall(table.metadata_file);
  if (!state) state = service.Load();
  if (!state || state->document->value("table-uuid", table.id) != table.id)
    Fail(ErrorCode::kNotFound, "Another job has dropped or renamed {}. Check its name.",
         table.name.ToString());
  return LocatedIn(*state);
}

Error TableIsGone(const IcebergTable& table) {
  return {
      ErrorCode::kConflict,
      Format("Another job dropped or renamed {} while this statement ran. Check its name.", table.name())};
}

}  // namespace lochan::iceberg

#include "table/paimon/write/snapshot_commit.h"

#include "base/errors.h"
#include "storage/not_written.h"
#include "table/writable_table.h"
#include "storage/stores.h"

namespace lochan::paimon {
namespace {

class FileCommit final : public SnapshotCommit {
 public:
  FileCommit(std::unique_ptr<Lock> lock, std::shared_ptr<const History> history, const Context& context)
      : SnapshotCommit(std::move(lock)), history_(std::move(history)), context_(context) {}

  bool may_land_late() const override { return AbilitiesOf(history_->location()).is_remote; }

 private:
  bool Publish(const Snapshot& snapshot, const SnapshotChange& /*snapshot_change*/) override {
    // Another engine's snapshot may have keys that lochan does not know.
    const std::string text = snapshot.text.empty() ? snapshot.ToJson() : snapshot.text;
    try {
      if (!history_->storage().Create(history_->SnapshotPath(snapshot.id), text)) return false;
    } catch (const NotWritten& error) {
      throw Refusal(error);
    }
    if (history_->WithdrawIfIdExpired(snapshot)) return false;
    try {
      history_->HintLatest(snapshot.id);
      if (snapshot.id == 1) history_->HintEarliest(1);
    } catch (const Error& error) {
      context_.Warn(Format("{} Readers do without that hint.", error.what()));
    }
    return true;
  }

  std::shared_ptr<const History> history_;
  Context context_;
};

}  // namespace

SnapshotCommit::SnapshotCommit(std::unique_ptr<Lock> lock) : lock_(std::move(lock)) {
  if (!lock_)
    Fail(ErrorCode::kInvalidArgument, "The lock.type's factory gave no lock. Return Lock::Empty() for none.");
}

void SnapshotCommit::RunWithLock(const std::function<void()>& body) {
  lock_->Run([&] {
    ++depth_;
    const std::unique_ptr<int, void (*)(int*)> leave(&depth_, [](int* depth) { --*depth; });
    body();
  });
}

bool SnapshotCommit::Commit(const Snapshot& snapshot, const SnapshotChange& snapshot_change) {
  bool published = false;
  const auto publish = [&] {
    EnsureValid();
    published = Publish(snapshot, snapshot_change);
  };
  depth_ > 0 ? publish() : RunWithLock(publish);
  return published;
}

std::unique_ptr<SnapshotCommit> MakeFileCommit(std::unique_ptr<Lock> lock,
                                               std::shared_ptr<const History> history,
                                               const Context& context) {
  CheckWritersCanBeKeptApart(history->storage(), history->location());
  return std::make_unique<FileCommit>(std::move(lock), std::move(history), context);
}

}  // namespace lochan::paimon

#include "table/paimon/write/snapshot_commit.h"

#include "base/errors.h"
#include "storage/not_written.h"
#include "storage/stores.h"
#include "table/writable_table.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

std::optional<Snapshot> SnapshotOf(SnapshotPublisher::Head head, const History& history) try {
  return std::move(head.snapshot).transform(Snapshot::Parse);
} catch (const std::exception&) {
  throw ReadError("the catalog's latest snapshot of " + history.location(), "Check the catalog's server.");
}

class FileCommit final : public SnapshotCommit {
 public:
  FileCommit(std::unique_ptr<Lock> lock, std::shared_ptr<const History> history, const Context& context)
      : SnapshotCommit(std::move(lock)), history_(std::move(history)), context_(context) {}

  bool may_land_late() const override { return AbilitiesOf(history_->location()).is_remote; }

 private:
  bool Publish(const Snapshot& snapshot, const SnapshotChange& /*change*/) override {
    // A snapshot from another engine is stored as it came, since it may have keys that lochan does not know.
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

class CatalogCommit final : public SnapshotCommit {
 public:
  CatalogCommit(std::unique_ptr<Lock> lock, std::shared_ptr<SnapshotPublisher> publisher, std::string branch)
      : SnapshotCommit(std::move(lock)), publisher_(std::move(publisher)), branch_(std::move(branch)) {}

  std::optional<Snapshot> ReadHead(const History& history) override {
    SnapshotPublisher::Head head = publisher_->TakeHeadSentWithLock(branch_);
    return head.is_known ? SnapshotOf(std::move(head), history) : history.Latest();
  }

 private:
  bool checks_lock() const override { return publisher_->ChecksLock(branch_); }

  bool Publish(const Snapshot& snapshot, const SnapshotChange& change) override {
    publisher_->Publish(branch_, snapshot.ToJson(), change);
    return true;
  }

  std::shared_ptr<SnapshotPublisher> publisher_;
  std::string branch_;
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

bool SnapshotCommit::Commit(const Snapshot& snapshot, const SnapshotChange& change) {
  bool published = false;
  const auto publish = [&] {
    if (!checks_lock()) EnsureValid();
    published = Publish(snapshot, change);
  };
  if (depth_ > 0) {
    publish();
  } else {
    RunWithLock(publish);
  }
  return published;
}

std::unique_ptr<SnapshotCommit> MakeFileCommit(std::unique_ptr<Lock> lock,
                                               std::shared_ptr<const History> history,
                                               const Context& context) {
  CheckWritersCanBeKeptApart(history->storage(), history->location());
  return std::make_unique<FileCommit>(std::move(lock), std::move(history), context);
}

std::unique_ptr<SnapshotCommit> MakeCommit(const TableServices& services, const LockTarget& target,
                                           std::shared_ptr<const History> history) {
  // Nobody else can commit to a table that is being created.
  std::unique_ptr<Lock> lock = services.create ? Lock::Empty() : services.catalog.locks->Create(target);
  if (!services.catalog.publisher)
    return MakeFileCommit(std::move(lock), std::move(history), services.context);
  return std::make_unique<CatalogCommit>(std::move(lock), services.catalog.publisher, target.branch);
}

History::HeadSource HeadSourceOf(std::shared_ptr<SnapshotPublisher> publisher) {
  if (!publisher) return nullptr;
  return [publisher = std::move(publisher)](const History& history) {
    SnapshotPublisher::Head head = publisher->FindHead(history.branch());
    return head.is_known ? SnapshotOf(std::move(head), history) : history.LatestFile();
  };
}

}  // namespace lochan::paimon

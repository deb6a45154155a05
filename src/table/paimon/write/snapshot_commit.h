#pragma once

#include "lochan/lock.h"
#include "table/paimon/metadata/history.h"
#include "table/services.h"

namespace lochan::paimon {

/// A table's lock and its way of publishing snapshots, bound together so that nothing is published outside
/// the lock. Use it from one thread at a time.
class SnapshotCommit {
 public:
  explicit SnapshotCommit(std::unique_ptr<Lock> lock);
  virtual ~SnapshotCommit() = default;

  /// As Lock::Run().
  void RunWithLock(const std::function<void()>& body);
  void EnsureValid() { lock_->EnsureValid(); }

  /// Publishes the snapshot after checking that the lock is still held. Outside RunWithLock(), it takes the
  /// lock first. Returns false if the snapshot's id is taken. After kLockUnavailable or a Refusal, the
  /// snapshot is not published; after any other failure it may be.
  bool Commit(const Snapshot& snapshot, const SnapshotChange& change = {});

  /// The latest snapshot, for a commit to build on. Call it inside RunWithLock().
  virtual std::optional<Snapshot> ReadHead(const History& history) { return history.Latest(); }

  /// Whether a publication can still land after its call has failed.
  virtual bool may_land_late() const { return true; }

 protected:
  /// Never replaces a snapshot, whether or not the lock is still held.
  virtual bool Publish(const Snapshot& snapshot, const SnapshotChange& change) = 0;
  /// Whether Publish() fails by itself if the lock was lost.
  virtual bool checks_lock() const { return false; }

 private:
  std::unique_ptr<Lock> lock_;
  int depth_ = 0;
};

/// Publishes by creating the snapshot's file. It refuses a store that ignores create-only.
std::unique_ptr<SnapshotCommit> MakeFileCommit(std::unique_ptr<Lock> lock,
                                               std::shared_ptr<const History> history,
                                               const Context& context);

/// Uses the catalog's lock. Publishes through the catalog if it has a publisher, and otherwise as
/// MakeFileCommit() does.
std::unique_ptr<SnapshotCommit> MakeCommit(const TableServices& services, const LockTarget& target,
                                           std::shared_ptr<const History> history);

/// Asks the publisher for the latest snapshot. Empty if there is no publisher.
History::HeadSource HeadSourceOf(std::shared_ptr<SnapshotPublisher> publisher);

}  // namespace lochan::paimon

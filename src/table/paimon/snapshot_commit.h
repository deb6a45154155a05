#pragma once

#include "lochan/lock.h"
#include "table/paimon/history.h"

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

  /// Checks the lock, after taking it if this is not inside RunWithLock(), and publishes. Returns false if
  /// the snapshot's id is taken. After kLockUnavailable it is not published; after any other failure it may
  /// be.
  bool Commit(const Snapshot& snapshot);

 protected:
  /// Never replaces a snapshot, whether or not the lock is still held.
  virtual bool Publish(const Snapshot& snapshot) = 0;

 private:
  std::unique_ptr<Lock> lock_;
  int depth_ = 0;
};

/// Publishes by creating the snapshot's file. Without a lock, it refuses a store that ignores create-only.
std::unique_ptr<SnapshotCommit> MakeFileCommit(std::unique_ptr<Lock> lock,
                                               std::shared_ptr<const History> history,
                                               const Context& context);

}  // namespace lochan::paimon

#pragma once

#include "lochan/lock.h"
#include "table/paimon/metadata/history.h"

namespace lochan::paimon {

/// By how much a snapshot changes a partition. Deleted files count as negative.
struct PartitionDelta {
  std::string name;  ///< As its directory is spelled. Empty for a table without partitions.
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  std::int64_t files = 0;
  std::int64_t newest_file_millis = 0;
  std::int32_t total_buckets = -1;
};

/// What a catalog may want to know of a new snapshot.
struct SnapshotChange {
  std::string base_uuid;  ///< That of the snapshot before, if it has one.
  /// It reads manifests, and is valid only during the call that it is passed to.
  std::function<std::vector<PartitionDelta>()> deltas = [] { return std::vector<PartitionDelta>(); };
};

/// A failure to publish after which the snapshot is known not to be published.
class Refusal : public Error {
 public:
  explicit Refusal(const Error& cause) : Error(cause) {}
};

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
  /// the snapshot's id is taken. After kLockUnavailable or a Refusal it is not published; after any other
  /// failure it may be.
  bool Commit(const Snapshot& snapshot, const SnapshotChange& snapshot_change = {});

  /// Whether a publication can still land after its call has failed.
  virtual bool may_land_late() const { return true; }

 protected:
  /// Never replaces a snapshot, whether or not the lock is still held.
  virtual bool Publish(const Snapshot& snapshot, const SnapshotChange& snapshot_change) = 0;

 private:
  std::unique_ptr<Lock> lock_;
  int depth_ = 0;
};

/// Publishes by creating the snapshot's file. It refuses a store that ignores create-only.
std::unique_ptr<SnapshotCommit> MakeFileCommit(std::unique_ptr<Lock> lock,
                                               std::shared_ptr<const History> history,
                                               const Context& context);

}  // namespace lochan::paimon

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lochan/error.h"

namespace lochan {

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

/// A catalog that decides which of a table's snapshots is the latest. A snapshot passes as the JSON of the
/// table's kind. `branch` is empty for the main one.
class SnapshotPublisher {
 public:
  virtual ~SnapshotPublisher() = default;

  struct Head {
    bool is_known = false;                ///< If it is not, the table's files say which is the latest.
    std::optional<std::string> snapshot;  ///< Nothing before the first commit.
  };
  virtual Head FindHead(const std::string& branch) = 0;

  /// The head that the catalog sent along when it gave this thread the table's lock, if it has not been taken
  /// or replaced since. That saves a request while others wait. Publish() fails if it is outdated.
  virtual Head TakeHeadSentWithLock(const std::string& branch) = 0;
  /// Whether Publish() has the catalog check that this thread still holds the table's lock.
  virtual bool ChecksLock(const std::string& branch) = 0;

  /// Returns once the snapshot is the latest. After any failure but a Refusal, it may be published all the
  /// same.
  virtual void Publish(const std::string& branch, const std::string& snapshot,
                       const SnapshotChange& change) = 0;
};

}  // namespace lochan

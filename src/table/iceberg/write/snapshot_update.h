#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "table/iceberg/write/committer.h"
#include "table/iceberg/write/partition_selection.h"

namespace lochan::iceberg {

/// The keys under which a snapshot's summary has what lochan knows of its commit.
namespace summary_key {
inline constexpr const char* kJob = "lochan.job";
inline constexpr const char* kOperation = "lochan.operation";
inline constexpr const char* kUser = "lochan.user";
inline constexpr const char* kStatement = "lochan.statement";
inline constexpr const char* kCommitId = "lochan.commit-id";
inline constexpr const char* kFingerprint = "lochan.fingerprint";
inline constexpr const char* kRowsAdded = "lochan.rows-added";
inline constexpr const char* kRowsRemoved = "lochan.rows-removed";
/// Set by a CREATE OR REPLACE that changed the columns.
inline constexpr const char* kNewColumns = "lochan.replaced-columns";
}  // namespace summary_key

/// What a new snapshot of the table's branch changes.
struct SnapshotUpdate {
  enum class Purpose : std::uint8_t {
    kAppend,
    kChange,   ///< It may remove rows.
    kCompact,  ///< It keeps the rows as they are, and drops the delete files that then apply to no data file.
    kRelist,   ///< It only writes all the manifests anew, ordered by partition.
    kFence,    ///< It changes nothing but the branch's newest snapshot.
    kRollBack,  ///< It changes nothing, but follows `parent` instead of the branch's newest snapshot.
  };

  Purpose purpose = Purpose::kAppend;
  std::vector<Entry> added;
  /// Data files that must still be there, without new deletes. The first go, and `added` has deletes for the
  /// second.
  std::vector<DeleteIndex::File> removed;
  std::vector<DeleteIndex::File> deleted_from;
  /// Delete files that `added` replaces, by IdentityOfDeletes().
  std::unordered_set<std::string> superseded;
  /// Whatever these partitions hold at the commit goes too. Of the files that hold other rows as well, the
  /// write has dealt with those in `examined`, and there must be no others.
  std::optional<PartitionSelection> replaced;
  std::unordered_set<std::string> examined;
  std::int64_t parent = 0;

  /// Made before the snapshot, in the same commit. They were computed for the metadata that the statement
  /// opened.
  Updates first;
  /// The table as it is after those, if they change its definition and the files were written for that.
  const IcebergTable* written_for = nullptr;
  /// More entries for its summary.
  std::map<std::string, std::string> notes;
  /// Optional. Called in each attempt; it may throw, or return false if the write has landed before.
  std::function<bool(const LocatedTable& head)> check;
};

/// Writes the manifests and the manifest list of a snapshot that follows the newest one of `branch` in
/// `head`, and returns the updates that add it. Nothing if that would change nothing. Throws kConflict if a
/// file that it needs is gone.
std::optional<Updates> BuildSnapshot(Committer& committer, const LocatedTable& head,
                                     const std::string& branch, const SnapshotUpdate& update);

/// Commits the update to the table's branch, unless another job has changed what the statement read, or a
/// write with its commit id has landed. The summary has no rows, files or partitions of `added` yet. Throws
/// as Committer::Commit().
WriteSummary CommitSnapshot(Committer& committer, SnapshotUpdate& update);

/// The update that points a branch at a snapshot, and keeps the branch's retention.
nlohmann::json MoveBranch(const Metadata& table, const std::string& branch, std::int64_t snapshot_id);

}  // namespace lochan::iceberg

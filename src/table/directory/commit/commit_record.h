#pragma once

#include "table/directory/read/list_partitions.h"

namespace lochan {

/// What a commit does to one partition's directory. Every step is idempotent.
struct DirectoryChange {
  enum class Data : std::uint8_t {
    kUntouched,
    kAdded,
    kRewritten,  ///< `old_files` has some data files, and `staying` the others.
    kReplaced,   ///< `old_files` has every data file but the new ones.
    kDropped,    ///< `old_files` also has what goes with the data, and the partition is unregistered.
  };

  /// A change that does nothing yet.
  static DirectoryChange Of(const PartitionDirectory& directory, Data data);

  Partition values;
  std::string name;
  std::string path;
  bool custom_location = false;
  Data data = Data::kUntouched;
  std::vector<FileInfo> old_files;
  std::vector<StagedFile> new_files;  ///< In the order written.
  bool creates = false;               ///< The directory exists afterwards, even without files.
  bool unmarks = false;               ///< The marker is deleted before the decision.
  /// The time of the marker that the directory had, if any. An abort puts that marker back.
  std::optional<std::int64_t> old_marker_millis;
  bool marks = false;
  std::optional<PartitionStatistics> statistics;  ///< To register, as absolute values.
  /// For kRewritten. By these, recovery tells a file that another tool added.
  std::vector<std::string> staying;
};

/// All that it takes to finish a commit, written down before anything changes.
struct CommitRecord {
  /// Version 2 adds kRewritten. A record without such a change is written as version 1.
  static constexpr int kVersion = 2;

  std::string job;  ///< The writer's.
  /// The job that staged the new files. It differs from `job` in a shared write, and in a commit that resumes
  /// a stuck one. Aborting such a commit must keep the files, which another attempt may need.
  std::string staged_by;
  std::string commit_id;
  std::string fingerprint;  ///< Of the write, or empty.
  /// The table's id, if this commit creates the table. The commit is then decided by the table's entry in the
  /// catalog.
  std::string creates;
  std::vector<DirectoryChange> changes;
  /// The directories that this commit takes over from stuck commits, by the stuck commit's number.
  std::map<std::int64_t, std::vector<std::string>> covers;

  /// Whether the old files have copies, as kept_files.h makes them.
  bool keeps_old_files = false;

  /// Whether the commit only adds files, so that a reader can skip them and see the table as it was before.
  bool only_adds() const;
  /// Whether some change is kRewritten. The new files then hold rows of the old ones.
  bool rewrites() const;

  std::string Serialize() const;
  /// Throws kUnsupported for a newer version. Throws kCorrupt for damage, and for a file that is outside its
  /// partition's directory.
  static CommitRecord Parse(std::string_view text, const DirectoryTable& table);
};

/// Refuses a record that would change files at a location which the catalog does not have for that partition.
void CheckLocations(const CommitRecord& record, const DirectoryTable& table);

/// Where a job stages files for a directory on local disk. A rename cannot cross file systems, so a partition
/// that lives elsewhere stages there.
std::string StagingDirectory(const DirectoryTable& table, const std::string& directory, bool custom_location,
                             std::string_view job);

/// `dt=a, dt=b and 3 more`, or the table's name.
std::string DescribeChanges(const DirectoryTable& table, const std::vector<DirectoryChange>& changes);

}  // namespace lochan

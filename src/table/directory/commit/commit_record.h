#pragma once

#include "table/directory/read/list_partitions.h"

namespace lochan {

/// What a commit does to one partition's directory. Each part can be done twice without harm.
struct DirectoryChange {
  enum class Data : std::uint8_t {
    kUntouched,
    kAdded,
    kReplaced,  ///< Any data file but the new ones is in `old_files`.
    kDropped,   ///< So is every other file, and the catalog forgets the partition.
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
  bool unmarks = false;               ///< Its marker goes before the decision.
  /// When the marker that it had was written. An abort puts it back.
  std::optional<std::int64_t> old_marker_millis;
  bool marks = false;
  std::optional<PartitionStatistics> statistics;  ///< To register, as absolute values.
};

/// All that it takes to finish a commit, written down before anything changes.
struct CommitRecord {
  static constexpr int kVersion = 1;

  std::string job;  ///< The writer's.
  /// The job that staged the new files. If it is another, they are also an earlier commit's.
  std::string staged_by;
  std::string commit_id;
  std::string fingerprint;  ///< Of the write, or empty.
  /// The id of the table, if this commit creates it. That the catalog has the table then decides the commit.
  std::string creates;
  std::vector<DirectoryChange> changes;
  /// By the number of a stuck commit, the directories that this one takes off it.
  std::map<std::int64_t, std::vector<std::string>> covers;

  /// Whether a reader may go on without it, and see the table as it was before.
  bool only_adds() const;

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

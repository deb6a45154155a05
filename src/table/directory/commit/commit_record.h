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
  /// Registers the partition at its custom location, and so adds the files that are there to the table.
  bool registers = false;

  // For the history.
  std::vector<std::optional<std::int64_t>> new_rows;  ///< Of each of `new_files`, or empty.
  std::optional<std::int64_t> rows_removed;

  /// Those of `old_files` that held rows of the table.
  std::vector<const FileInfo*> RemovedDataFiles() const;
};

/// A change of the table's columns that goes with a change of all its files.
struct Redefinition {
  TableSchema before;
  TableSchema after;  ///< A column that stays has the same id in both.
};

/// All that it takes to finish a commit, written down before anything changes.
struct CommitRecord {
  /// Version 2 adds kRewritten, and all that is below `covers`.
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

  int version = kVersion;
  std::string table_id;  ///< Empty for a write to a directory that no catalog describes.
  std::int64_t time_millis = 0;
  std::string operation;  ///< Empty for a commit that the history does not show.
  std::string user;
  /// The rows that the statement added and removed, if that is not simply what its files hold.
  std::optional<std::int64_t> rows_added;
  std::optional<std::int64_t> rows_removed;
  bool keeps_rows = false;  ///< The new files hold the same rows as the old.
  std::optional<Redefinition> redefinition;

  /// For how long the removed data files are kept. history/kept_files.h says where.
  enum class Keeping : std::uint8_t { kNotAtAll, kUntilClosed, kInHistory };
  Keeping keeping = Keeping::kNotAtAll;
  bool keeps_as_versions = false;  ///< The table's bucket keeps old versions, so its files have no copies.

  /// An empty record for the statement that the table was opened for.
  static CommitRecord ForStatement(const DirectoryTable& table);

  /// Whether the commit only adds files, so that a reader can skip them and see the table as it was before.
  bool only_adds() const;
  /// Whether some change is kRewritten. The new files then hold rows of the old ones.
  bool rewrites() const;

  std::string Serialize() const;
  /// Throws kUnsupported for a newer version. Throws kCorrupt for damage, and for a file that is outside its
  /// partition's directory.
  static CommitRecord Parse(std::string_view text, const DirectoryTable& table);
  /// The same without `changes`, which only the record's own table can read.
  static CommitRecord ParseHead(std::string_view text);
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

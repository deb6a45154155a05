#pragma once

#include "table/directory/directory_table.h"
#include "table/directory/read/partition_selector.h"

namespace lochan {

/// One directory of a partition; or the table's own, if it has no partitions. A partition has several
/// directories when tools have spelled its values differently.
struct PartitionDirectory {
  Partition values;
  std::string name;  ///< As a catalog knows it.
  std::string path;
  bool custom_location = false;
  /// What the catalog holds, if the directory was found there.
  std::optional<PartitionStatistics> registered;
  /// Its data files, sorted by path.
  std::vector<FileInfo> files;
  /// The time of its `_SUCCESS`, if the listing showed one.
  std::optional<std::int64_t> marked_millis;

  /// Its `_metadata`, if the listing showed one.
  std::optional<FileInfo> summary;

  /// What the listing alone can tell, which is not the row count, unless there are no files.
  PartitionStatistics Measure() const;
  /// The rows that the catalog counts, if its statistics fit the listed files.
  std::optional<std::int64_t> CountedRows() const;
};

// Results are ordered by value. Any failure to list is thrown: it never counts as "empty".
// `width` is how many requests are in flight; 0 for the table's `format-table.scan.list-parallelism`.

/// The selected directories that are in the table's location, registered or not, with their files.
std::vector<PartitionDirectory> DiscoverPartitions(const DirectoryTable& table,
                                                   const PartitionSelector& selector, std::size_t width = 0);

/// Every directory in the table's location where a selected partition may be, without listing its files. Some
/// may not exist.
std::vector<PartitionDirectory> LocatePartitions(const DirectoryTable& table,
                                                 const PartitionSelector& selector);

/// The selected directories that the catalog holds, without their files. Empty if it manages none.
std::vector<PartitionDirectory> RegisteredPartitions(const DirectoryTable& table,
                                                     const PartitionSelector& selector);

/// The registered directories if the catalog manages the partitions, or else the discovered ones.
std::vector<PartitionDirectory> FindPartitions(const DirectoryTable& table,
                                               const PartitionSelector& selector);

/// Fills in the files of `directories`.
void ListFiles(const DirectoryTable& table, std::vector<PartitionDirectory>& directories,
               std::size_t width = 0);

/// What a scan reads: the registered directories if the catalog manages them, or else the discovered ones.
std::vector<PartitionDirectory> ListPartitions(const DirectoryTable& table, const PartitionSelector& selector,
                                               std::size_t width = 0);

/// Listed directories as a registry takes them, with what the listing tells of their size.
std::vector<RegisteredPartition> AsRegistered(const std::vector<PartitionDirectory>& directories);

/// The directory that a new partition gets.
PartitionDirectory NewPartitionDirectory(const DirectoryTable& table, const Partition& values);

}  // namespace lochan

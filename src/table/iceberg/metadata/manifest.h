#pragma once

#include <array>
#include "format/avro/avro_file.h"
#include "lochan/delete_index.h"
#include "table/iceberg/metadata/metadata.h"

namespace lochan::iceberg {

/// The ids of a position delete file's columns.
inline constexpr std::int32_t kFilePathId = 2147483546;
inline constexpr std::int32_t kPositionId = 2147483545;

/// The ids and names of the columns in which a version 3 data file keeps the lineage of rows that came from
/// another.
inline constexpr std::int32_t kRowIdId = 2147483540;
inline constexpr std::int32_t kLastUpdateId = 2147483539;
std::vector<Field> LineageColumns();

/// What a manifest says of a file, for the snapshot that wrote the manifest.
enum Status : std::uint8_t { kExisting, kAdded, kDeleted };

/// An entry of a manifest list.
struct Manifest {
  struct Summary {
    bool has_null = true;
    std::optional<bool> has_nan;
    std::optional<std::string> lower;
    std::optional<std::string> upper;
  };

  std::string path;
  std::optional<std::int32_t> spec_id;  ///< If the snapshot has no list, only the manifest itself knows.
  bool holds_deletes = false;
  std::int64_t sequence_number = 0;
  std::optional<std::int64_t> live_files;
  std::vector<Summary> partitions;
  std::int64_t length = -1;
  std::int64_t min_sequence_number = 0;
  std::optional<std::int64_t> snapshot_id;  ///< Of the snapshot that added it.
  /// How many files, and how many rows, it has of each Status. Version 1 need not say.
  std::array<std::optional<std::int64_t>, 3> files;
  std::array<std::optional<std::int64_t>, 3> rows;
  std::optional<std::int64_t> first_row_id;

  /// The bounds of the partition field at `position`, over all the manifest's files.
  Bounds BoundsOf(const PartitionSpec& spec, int position) const;
};

/// A data or delete file's metrics for one column.
struct Metrics {
  std::int32_t id = -1;
  std::optional<std::int64_t> values;
  std::optional<std::int64_t> nulls;
  std::optional<std::int64_t> nans;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
  std::optional<std::int64_t> size;
};

/// The parts of a manifest entry that the delete index does not need.
struct FileDetails {
  std::string format;
  std::int64_t rows = 0;
  std::int64_t size = 0;
  std::vector<Metrics> metrics;
  std::vector<std::int32_t> equality_ids;
  /// Where a deletion vector is in its Puffin file.
  std::optional<std::int64_t> offset;
  std::optional<std::int64_t> length;
  std::optional<std::int64_t> first_row_id;
  std::optional<std::int64_t> sort_order_id;
  std::vector<std::int64_t> split_offsets;

  Bounds BoundsOf(const Field& field) const;
};

/// A file that is part of the snapshot. For a data file, the only meaningful part of `indexed` is
/// `indexed.file`.
struct Entry {
  DeleteIndex::DeleteFile indexed;
  FileDetails details;
  bool holds_deletes = false;
  Status status = kAdded;
  std::optional<std::int64_t> snapshot_id;  ///< Of the snapshot that added the file, or that deleted it.
  std::optional<std::int64_t> file_sequence_number;

  const DeleteIndex::File& file() const { return indexed.file; }
};

/// The data sequence number of a new file that takes its commit's.
inline constexpr std::int64_t kInherited = -1;

/// The data file that a position delete file or a deletion vector is for. Null if there may be several.
const std::string* OnlyDataFileOf(const DeleteIndex::DeleteFile& file);
/// Tells a delete file from the others, and a deletion vector from those in the same file.
std::string IdentityOfDeletes(const DeleteIndex::DeleteFile& file, const FileDetails& details);

std::vector<Manifest> ReadManifestList(const avro::File& list);

/// Calls `take` for each entry that is not marked deleted, with its inherited sequence number. Metrics are
/// kept only for `metric_ids`, which are sorted; in a manifest of deletes, for every column.
void ReadManifest(const avro::File& file, const Manifest& manifest, const Metadata& table,
                  const std::vector<std::int32_t>& metric_ids, const std::function<void(Entry&)>& take);
/// The same with all that each entry says, and also for those that are marked deleted.
void ReadWholeManifest(const avro::File& file, const Manifest& manifest, const Metadata& table,
                       const std::function<void(Entry&)>& take);

}  // namespace lochan::iceberg

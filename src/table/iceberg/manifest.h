#pragma once

#include "format/avro/avro_file.h"
#include "lochan/delete_index.h"
#include "table/iceberg/metadata.h"

namespace lochan::iceberg {

/// The ids of a position delete file's columns.
inline constexpr std::int32_t kFilePathId = 2147483546;
inline constexpr std::int32_t kPositionId = 2147483545;

/// An entry of a manifest list.
struct Manifest {
  struct Summary {
    bool has_null = true;
    bool has_nan = true;
    std::optional<std::string> lower;
    std::optional<std::string> upper;
  };

  std::string path;
  std::optional<std::int32_t> spec_id;  ///< If the snapshot has no list, only the manifest itself knows.
  bool holds_deletes = false;
  std::int64_t sequence_number = 0;
  std::optional<std::int64_t> live_files;
  std::vector<Summary> partitions;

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

  Bounds BoundsOf(const Field& field) const;
};

/// A file that is part of the snapshot. For a data file, the only meaningful part of `indexed` is
/// `indexed.file`.
struct Entry {
  DeleteIndex::DeleteFile indexed;
  FileDetails details;
};

std::vector<Manifest> ReadManifestList(const avro::File& list);

/// Calls `take` for each entry that is not marked deleted, with its inherited sequence number. Metrics are
/// kept only for `metric_ids`, which are sorted; in a manifest of deletes, for every column.
void ReadManifest(const avro::File& file, const Manifest& manifest, const Metadata& table,
                  const std::vector<std::int32_t>& metric_ids, const std::function<void(Entry&)>& take);

}  // namespace lochan::iceberg

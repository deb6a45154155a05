#pragma once

#include "format/avro/avro_encoder.h"
#include "format/avro/avro_file.h"

/// The records of Paimon's manifests, and their Avro form. Partitions, keys and bounds are binary rows.
namespace lochan::paimon {

struct Stats {
  std::string min;
  std::string max;
  std::vector<std::optional<std::int64_t>> null_counts;
};

/// One bucket of one partition.
struct Bucket {
  std::string partition;
  std::int32_t number = 0;

  auto operator<=>(const Bucket&) const = default;
};

/// A data file that a snapshot adds or deletes.
struct Entry {
  bool deletes = false;
  Bucket bucket;
  std::int32_t total_buckets = -1;
  std::string name;
  std::int64_t size = 0;
  std::int64_t rows = 0;
  std::string min_key;
  std::string max_key;
  Stats key_stats;
  Stats value_stats;
  std::int64_t min_sequence = 0;
  std::int64_t max_sequence = 0;
  std::int64_t schema_id = 0;
  std::int32_t level = 0;
  std::vector<std::string> extra_files;
  std::optional<std::int64_t> creation_millis;
  /// How many of its rows delete or retract. Old writers did not record that.
  std::optional<std::int64_t> delete_rows;
  std::optional<std::string> embedded_index;
  std::optional<std::int64_t> source;  ///< 0 for a write, 1 for a compaction.
  /// The columns that `value_stats` has, if not all.
  std::optional<std::vector<std::string>> stats_columns;
  std::optional<std::string> external_path;
  std::optional<std::int64_t> first_row_id;
  /// The columns that the file holds, if not all.
  std::optional<std::vector<std::string>> written_columns;

  /// Equal for an add and the delete that cancels it. The level counts: compaction can move a file up.
  std::string Identity() const;
  Entry AsDelete() const;
};

/// A manifest, as a manifest list describes it.
struct Manifest {
  std::string name;
  std::int64_t size = 0;
  std::int64_t added_files = 0;
  std::int64_t deleted_files = 0;
  Stats partitions;
  std::int64_t schema_id = 0;
  std::optional<std::int64_t> min_bucket;
  std::optional<std::int64_t> max_bucket;
  std::optional<std::int64_t> min_level;
  std::optional<std::int64_t> max_level;
  std::optional<std::int64_t> min_row_id;
  std::optional<std::int64_t> max_row_id;
};

/// A bucket's key hashes, or the deletion vectors of some of its files.
struct IndexFile {
  static constexpr std::string_view kHashes = "HASH";
  static constexpr std::string_view kVectors = "DELETION_VECTORS";

  struct Vector {
    std::string data_file;
    std::int64_t offset = 0;
    std::int64_t length = 0;
    std::optional<std::int64_t> rows;  ///< Old writers did not record how many it deletes.

    bool operator==(const Vector&) const = default;
  };

  bool deletes = false;
  Bucket bucket;
  std::string type;  ///< Other engines have more than the two above.
  std::string name;
  std::int64_t size = 0;
  std::int64_t count = 0;       ///< Of its hashes or vectors.
  std::vector<Vector> vectors;  ///< Empty unless it holds deletion vectors.
  std::optional<std::string> external_path;

  bool operator==(const IndexFile&) const = default;
};

/// The columns of each kind of file.
const std::vector<Field>& EntryFields();
const std::vector<Field>& ManifestFields();
const std::vector<Field>& IndexFileFields();

/// Fields are found by name, since older files lack the later ones.
std::vector<Entry> DecodeEntries(const avro::File& file);
std::vector<Manifest> DecodeManifests(const avro::File& file);
std::vector<IndexFile> DecodeIndexFiles(const avro::File& file);

void Encode(const Entry& entry, avro::Encoder& out);
void Encode(const Manifest& manifest, avro::Encoder& out);
void Encode(const IndexFile& file, avro::Encoder& out);

}  // namespace lochan::paimon

#pragma once

#include <array>
#include "schema/partition_names.h"
#include "table/paimon/metadata/manifest.h"

namespace lochan::paimon {

/// The two columns that a primary-key table's files have beside the table's.
const Field& SequenceNumberField();
const Field& RowKindField();

/// No file has this column. A reader fills it with DataFile::first_position plus each row's position.
const Field& PositionField();

/// With row tracking: a row's id, and the snapshot that last changed it. A reader fills in what the file does
/// not store.
const Field& RowIdField();
const Field& RowVersionField();

/// By the values of RowKindField().
inline constexpr std::array<std::string_view, 4> kRowKindNames = {"+I", "-U", "+U", "-D"};
inline constexpr std::int8_t kInsertRow = 0;
inline constexpr std::int8_t kRowBeforeUpdate = 1;
inline constexpr std::int8_t kRowAfterUpdate = 2;
inline constexpr std::int8_t kDeleteRow = 3;
inline bool Retracts(std::int8_t row_kind) { return (row_kind & 1) != 0; }

/// The positions of the columns in a list such as `a,b`. Refuses an unknown column; `what` is the option to
/// name in the message.
std::vector<int> ColumnsNamed(const TableSchema& schema, std::string_view list, std::string_view what);
std::vector<int> AllColumns(const TableSchema& schema);

/// How a row finds its bucket.
enum class BucketMode : std::uint8_t {
  kNone,
  kFixed,
  kDynamic,         ///< An index has the hashes of each bucket's keys.
  kCrossPartition,  ///< The key leaves out a partition key, so it is looked for in the whole table.
  kPostponed,       ///< Each partition has its own count. Flink leaves rows in kPostponedBucket until a
                    ///< compaction.
};
inline constexpr std::int32_t kPostponedBucket = -2;

/// In the order of the option's choices.
enum class Changelog : std::uint8_t { kNone, kInput, kFullCompaction, kLookup };

/// What a table's schema says about where its rows go.
class Layout {
 public:
  Layout(const TableSchema& schema, std::string location);

  bool has_key() const { return !key_columns.empty(); }

  /// Whether queries see the file's rows only after a compaction.
  bool Hides(const Entry& file) const { return file.bucket.number < 0 || (hides_level_0 && file.level == 0); }
  bool may_hide_files() const { return hides_level_0 || bucket_mode == BucketMode::kPostponed; }

  Partition PartitionOf(const Bucket& bucket) const;
  /// `dt=20574/hh=3`, as its directory is spelled. Empty for a table without partitions.
  std::string PartitionName(const Partition& partition) const;
  std::string PartitionPath(const Partition& partition) const;
  std::string BucketPath(const Bucket& bucket) const;
  std::string PathOf(const Entry& file) const;
  std::string IndexDirectory(const Bucket& bucket) const;
  std::string PathOf(const IndexFile& file) const;

  std::vector<Field> partition_fields;
  /// The primary key without the partition keys. Files are sorted by it.
  std::vector<int> key_columns;
  std::vector<Field> key_fields;
  std::int32_t buckets;
  BucketMode bucket_mode = BucketMode::kNone;
  Changelog changelog = Changelog::kNone;
  bool has_vectors;
  /// Whether a row that leaves level 0 is merged with its key's older row, wherever that is. So above level
  /// 0, a key's row at the lowest level is its whole result.
  bool compacts_by_lookup = false;
  /// Whether queries pass over level 0, so that rows appear when they are compacted.
  bool hides_level_0 = false;
  /// Empty unless buckets are fixed or postponed, and chosen by Paimon's usual hash.
  std::vector<int> bucket_columns;
  std::vector<Field> bucket_fields;

 private:
  std::string index_directory_;  ///< Empty if index files lie beside the data.
  std::string data_directory_;
  std::string default_name_;
  bool legacy_names_;
};

/// The value of an option that lochan does not declare, in lower case; empty if it is not set.
std::string ForeignOption(const Options& options, std::string_view key);

}  // namespace lochan::paimon

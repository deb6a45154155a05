#pragma once

#include "schema/partition_names.h"
#include "table/paimon/metadata/manifest.h"

namespace lochan::paimon {

/// The two columns that a primary-key table's files have beside the table's.
const Field& SequenceNumberField();
const Field& RowKindField();

/// The values of RowKindField() are +I, -U, +U and -D.
inline constexpr std::int8_t kInsertRow = 0;
inline constexpr std::int8_t kDeleteRow = 3;
inline bool Retracts(std::int8_t row_kind) { return (row_kind & 1) != 0; }

/// The positions of the columns in a list such as `a,b`. Refuses an unknown column; `what` is the option to
/// name in the message.
std::vector<int> ColumnsNamed(const TableSchema& schema, std::string_view list, std::string_view what);
std::vector<int> AllColumns(const TableSchema& schema);

/// What a table's schema says about where its rows go.
class Layout {
 public:
  Layout(const TableSchema& schema, std::string location);

  bool has_key() const { return !key_columns.empty(); }

  Partition PartitionOf(const Bucket& bucket) const;
  /// `dt=20574/hh=3`, as its directory is spelled. Empty for a table without partitions.
  std::string PartitionName(const Partition& partition) const;
  std::string PartitionPath(const Partition& partition) const;
  std::string BucketPath(const Bucket& bucket) const;
  std::string PathOf(const Entry& file) const;

  std::vector<Field> partition_fields;
  /// The primary key without the partition keys. Files are sorted by it.
  std::vector<int> key_columns;
  std::vector<Field> key_fields;
  std::int32_t buckets;
  /// Empty unless buckets are fixed, and chosen by Paimon's usual hash.
  std::vector<int> bucket_columns;
  std::vector<Field> bucket_fields;

 private:
  std::string data_directory_;
  std::string default_name_;
  bool legacy_names_;
};

/// The value of an option that lochan does not declare, in lower case; empty if it is not set.
std::string ForeignOption(const Options& options, std::string_view key);

}  // namespace lochan::paimon

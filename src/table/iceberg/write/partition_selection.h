#pragma once

#include <map>
#include <vector>

#include "table/iceberg/read/scan.h"

namespace lochan::iceberg {

/// The values of a partition field, or of a term of a sort order, for a batch of rows. `column` is the
/// position there of the column that holds the source, and `steps` lead from that to the source.
struct SourceOfTerm {
  SourceOfTerm(const std::vector<Field>& columns, std::int32_t source_id, Transform transform);
  std::shared_ptr<arrow::Array> ValuesIn(std::shared_ptr<arrow::Array> values) const;

  int column = -1;  ///< -1 for a void transform, whose source may be gone.
  std::vector<int> steps;
  Transform transform;
  DataType type;  ///< The source's.
};

/// The rows that an overwrite replaces, by their values of the table's present partition fields. A file of an
/// earlier partition spec may hold both such rows and others.
class PartitionSelection {
 public:
  /// The rows that have the values of one of the patterns for the plain partition keys.
  static PartitionSelection Matching(const IcebergTable& table,
                                     const std::vector<PartitionPattern>& patterns);
  /// The rows in the partitions of these new files.
  static PartitionSelection PartitionsOf(const IcebergTable& table, const std::vector<Entry>& files);

  enum class Share : std::uint8_t { kNone, kUnknown, kAll };
  /// How many of a file's rows are selected, going by its partition.
  Share ShareOf(const Metadata& table, const DeleteIndex::File& file) const;
  /// A condition on the table's columns that every selected row meets.
  const Filter& filter() const { return filter_; }
  /// The positions of the selected rows in each of the files, which it reads.
  PositionsByFile FindRows(PlannedFiles files) const;

 private:
  explicit PartitionSelection(const IcebergTable& table) : table_(&table) {}
  void MakeFilter();

  const IcebergTable* table_;
  /// For some positions in the present spec, the values that those fields have in a selected row.
  std::map<std::vector<std::size_t>, PartitionSet> values_;
  Filter filter_;
};

}  // namespace lochan::iceberg

#pragma once

#include <arrow/type_fwd.h>
#include <algorithm>

#include "format/file_format.h"

/// Brings what a file holds to the table's types.
namespace lochan {

/// Converts `values` to `type`, and throws if a value would change. `finder` matches the fields of rows, and
/// fills those that are missing.
std::shared_ptr<arrow::Array> Conform(const std::shared_ptr<arrow::Array>& values, const DataType& type,
                                      const FieldFinder& finder = {});

/// A nested array with the offsets and nulls of `parent`, but with another type and other children.
std::shared_ptr<arrow::Array> WithChildren(const arrow::Array& parent, std::shared_ptr<arrow::DataType> type,
                                           arrow::ArrayDataVector children);

/// Converts a file's minimum or maximum to `type`. Null if the result would not be a true bound.
Value ConformBound(const std::shared_ptr<arrow::Array>& bound, const DataType& type);

/// Matches the columns of one self-describing file to the table's.
class ColumnMatch {
 public:
  /// When it matches by name, it refuses a file that has none of the table's names.
  ColumnMatch(std::shared_ptr<const ReadRequest> request, std::vector<FileColumn> file_columns);

  /// Refuses a file that has another number of rows than its table says.
  void CheckRowCount(std::int64_t rows) const;

  const ReadRequest& request() const { return *request_; }

  /// The file's column for a position in ReadRequest::fields, or -1.
  int ColumnOf(int field) const { return column_of_field_[field]; }
  const DataType& TypeOf(int field) const { return request_->fields[field].type; }
  /// What is known of a field that the file lacks.
  Bounds BoundsOfMissing(int field) const;
  /// The table's type for one of the file's columns in needed().
  const DataType& TypeOfColumn(int column) const;
  /// As TypeOfColumn(), but null if several of the table's fields are read from that column.
  const DataType* OnlyTypeOfColumn(int column) const;

  /// The file's columns that must be read, in the file's order.
  const std::vector<int>& needed() const { return needed_; }

  /// Builds the requested batch from the columns of needed(). A column marked in `ready` is not converted.
  std::shared_ptr<arrow::RecordBatch> Assemble(const arrow::ArrayVector& needed_columns, std::int64_t rows,
                                               const std::vector<bool>& ready = {}) const;

 private:
  std::shared_ptr<const ReadRequest> request_;
  FieldFinder finder_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int> column_of_field_;
  std::vector<int> needed_;
};

/// The most rows in a batch that a reader returns.
inline constexpr std::int64_t kBatchRows = 16384;

/// The rows in a batch: kBatchRows, or fewer if there are many columns, so that the batch stays small.
inline std::int64_t BatchRowsFor(std::size_t columns) {
  return std::clamp<std::int64_t>((1 << 20) / std::max<std::int64_t>(1, static_cast<std::int64_t>(columns)),
                                  256, kBatchRows);
}

/// The path, as `.a.b`, of a field at any depth that `stored` has and `declared` lacks. Empty if there is
/// none.
std::string FindUndeclaredField(const arrow::DataType& stored, const DataType& declared);

/// Formats 16-byte binary values as UUID text.
std::shared_ptr<arrow::Array> UuidsAsText(const arrow::Array& values);

}  // namespace lochan

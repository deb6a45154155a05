#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <map>
#include <memory>

#include "format/file_format.h"
#include "format/text/cell_values.h"
#include "input/cell_block.h"

namespace lochan {

/// How one file holds one of the table's columns.
struct ColumnSource {
  std::size_t position = SIZE_MAX;  ///< Among the file's own columns; past their end if it lacks this one.
  Conventions conventions;
};
using ColumnSources = std::map<std::string, ColumnSource>;  ///< By the column's name.

/// Turns the cells of a CSV or JSON file into batches of the columns that are requested.
class BatchBuilder {
 public:
  BatchBuilder(std::string path, bool is_json, const ColumnSources& sources, const ReadRequest& request);

  /// Fails if a cell does not fit its column. Just before it converts one of the file's columns, it calls
  /// `visit` with that column's position.
  void Add(const CellBlock& block, const std::function<void(std::size_t)>& visit = nullptr);
  /// Those added since the last Finish().
  std::int64_t rows() const { return rows_; }
  bool is_full() const { return rows_ >= expected_rows_; }
  std::shared_ptr<arrow::RecordBatch> Finish();

  /// Says how many rows are left, so that a small file takes little memory.
  void Expect(std::int64_t rows) { expected_rows_ = std::min(expected_rows_, rows); }

 private:
  struct Column {
    Field field;
    ColumnSource source;
    std::shared_ptr<arrow::ArrayBuilder> builder;
    std::int64_t text_bytes = 0;  ///< In the last batch.
  };

  void Reserve();

  std::string path_;
  bool is_json_;
  std::vector<Column> columns_;
  std::shared_ptr<arrow::Schema> schema_;
  std::int64_t rows_ = 0;
  std::int64_t expected_rows_;
};

}  // namespace lochan

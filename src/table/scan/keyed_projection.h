#pragma once

#include <memory>
#include <vector>

#include "base/errors.h"
#include "format/file_format.h"
#include "schema/partition_names.h"

namespace lochan {

/// Some columns of a table whose partition keys are not read from its files, but given for each. A file that
/// is gone has been replaced since it was listed, so reading it throws kStaleRead. Thread-safe.
class KeyedProjection {
 public:
  /// Opens the file as FileFormat::OpenReader() does.
  using Open = std::function<std::unique_ptr<FileReader>(const BoundsTest&)>;

  /// `key_columns` and `columns` are positions in `fields`. `filter` must outlive this.
  KeyedProjection(const std::vector<Field>& fields, std::vector<int> key_columns,
                  const std::vector<int>& columns, const Filter& filter);

  /// What to ask of each file.
  ReadRequest Request() const;

  /// `keys` must outlive the result and its rows.
  std::unique_ptr<FileReader> Read(const Partition& keys, const Open& open) const;

 private:
  class Rows;

  // Each column of the result is a key if its level is not -1, and else comes from the file.
  struct Layout {
    std::vector<Field> fields;
    std::vector<int> levels;
    std::shared_ptr<arrow::Schema> schema;
  };

  const Filter& filter_;
  std::vector<int> key_columns_;
  std::vector<int> data_columns_;
  ReadRequest request_;
  std::shared_ptr<Layout> layout_ = std::make_shared<Layout>();
};

/// Runs a read of a listed file, and turns kNotFound into kStaleRead, after which the statement starts again.
template <typename Read>
auto ReadListed(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    throw Reworded(error, ErrorCode::kStaleRead, error.what());
  }
}

}  // namespace lochan

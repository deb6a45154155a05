#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "schema/data_type.h"

namespace parquet {
class RowGroupReader;
}

namespace lochan {

/// Decodes one column of a row group straight into its array, without the conversions of Arrow's general
/// reader.
class FlatColumn {
 public:
  /// Null unless the leaf is a top-level column whose stored values need no conversion to `type`. `group`
  /// must outlive the result. With `compact`, arrays may have the types that RowSource::AllowCompact()
  /// describes.
  static std::unique_ptr<FlatColumn> Open(parquet::RowGroupReader& group, int leaf, const DataType& type,
                                          bool compact);
  virtual ~FlatColumn() = default;

  virtual std::shared_ptr<arrow::Array> Next(std::int64_t rows) = 0;
};

}  // namespace lochan

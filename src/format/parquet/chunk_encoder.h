#pragma once

#include <arrow/type_fwd.h>
#include <parquet/column_page.h>
#include <parquet/properties.h>

#include <optional>
#include <vector>

namespace lochan {

/// One column of a row group, ready to be written.
struct EncodedChunk {
  std::optional<parquet::DictionaryPage> dictionary;  ///< Not yet compressed.
  std::vector<parquet::DataPageV1> pages;
  parquet::EncodedStatistics statistics;
};

/// Whether EncodeChunk() takes values of that type for the column: numbers of up to 64 bits, dates,
/// timestamps, and strings.
bool CanEncode(const parquet::ColumnDescriptor& column, const arrow::DataType& type);

/// Does the work of Arrow's column writer, several times as fast. Any number of threads can call it.
EncodedChunk EncodeChunk(const parquet::ColumnDescriptor& column, const arrow::Array& values,
                         const parquet::WriterProperties& properties);

/// Whether a dictionary would be wasted on the values, by a small sample.
bool IsMostlyDistinct(const arrow::Array& values);

}  // namespace lochan

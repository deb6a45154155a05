#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

namespace lochan {

/// Writes a Parquet file whose columns EncodeChunk() all takes. The headers, checksums, indexes and footer
/// are Arrow's.
class FlatWriter {
 public:
  static bool Takes(const parquet::SchemaDescriptor& stored, const arrow::Schema& given);

  FlatWriter(std::shared_ptr<arrow::io::OutputStream> stream,
             std::shared_ptr<const parquet::SchemaDescriptor> schema,
             std::shared_ptr<parquet::WriterProperties> properties);

  void WriteRowGroup(const arrow::ArrayVector& columns, std::int64_t rows);
  void Close(const std::shared_ptr<const arrow::KeyValueMetadata>& footer_entries);

 private:
  const std::shared_ptr<arrow::io::OutputStream> stream_;
  const std::shared_ptr<const parquet::SchemaDescriptor> schema_;
  const std::shared_ptr<parquet::WriterProperties> properties_;
  const std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  const std::unique_ptr<parquet::PageIndexBuilder> index_;
};

}  // namespace lochan

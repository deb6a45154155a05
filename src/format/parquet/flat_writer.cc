#include "format/parquet/flat_writer.h"

#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/parallel.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "base/arrow_status.h"
#include "format/parquet/chunk_encoder.h"

namespace lochan {
namespace {

// In a smaller row group, threads cost more than they save.
constexpr std::int64_t kLeastValuesForThreads = 1 << 18;

void ForEachColumn(const arrow::ArrayVector& columns, const std::function<void(int)>& work) {
  std::vector<std::exception_ptr> failures(columns.size());
  const bool uses_threads =
      columns.size() > 1 && columns[0]->length() * std::ssize(columns) >= kLeastValuesForThreads;
  // The largest go first, so that the threads end together.
  std::vector<int> order(columns.size());
  std::ranges::iota(order, 0);
  if (uses_threads)
    std::ranges::sort(order, std::greater(),
                      [&](int i) { return arrow::util::TotalBufferSize(*columns[i]); });
  Check(arrow::internal::OptionalParallelFor(uses_threads, static_cast<int>(columns.size()), [&](int turn) {
    const int i = order[turn];
    try {
      work(i);
    } catch (const std::exception&) {
      failures[i] = std::current_exception();
    }
    return arrow::Status::OK();
  }));
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

// A column's pages stay in memory until its writer is closed, so that all can be made at once.
struct BufferedChunk {
  parquet::ColumnChunkMetaDataBuilder* metadata = nullptr;
  std::unique_ptr<parquet::PageWriter> pages;
  std::int64_t uncompressed_bytes = 0;
  bool has_dictionary = false;

  void Add(const EncodedChunk& chunk) {
    has_dictionary = chunk.dictionary.has_value();
    if (chunk.dictionary) uncompressed_bytes += pages->WriteDictionaryPage(*chunk.dictionary);
    for (const parquet::DataPageV1& page : chunk.pages) uncompressed_bytes += pages->WriteDataPage(page);
    metadata->SetStatistics(chunk.statistics);
  }
};

}  // namespace

bool FlatWriter::Takes(const parquet::SchemaDescriptor& stored, const arrow::Schema& given) {
  if (stored.num_columns() != given.num_fields() || given.num_fields() == 0) return false;
  for (int i = 0; i < given.num_fields(); ++i) {
    if (!CanEncode(*stored.Column(i), *given.field(i)->type())) return false;
  }
  return true;
}

FlatWriter::FlatWriter(std::shared_ptr<arrow::io::OutputStream> stream,
                       std::shared_ptr<const parquet::SchemaDescriptor> schema,
                       std::shared_ptr<parquet::WriterProperties> properties)
    : stream_(std::move(stream)),
      schema_(std::move(schema)),
      properties_(std::move(properties)),
      footer_(parquet::FileMetaDataBuilder::Make(schema_.get(), properties_)),
      index_(parquet::PageIndexBuilder::Make(schema_.get())) {
  Check(stream_->Write(std::string_view("PAR1")));
}

void FlatWriter::WriteRowGroup(const arrow::ArrayVector& columns, std::int64_t rows) {
  if (rows == 0) return;
  parquet::RowGroupMetaDataBuilder& group = *footer_->AppendRowGroup();
  index_->AppendRowGroup();
  std::vector<BufferedChunk> chunks;
  for (int column = 0; column < schema_->num_columns(); ++column) {
    BufferedChunk& chunk = chunks.emplace_back(group.NextColumnChunk());
    const std::shared_ptr<parquet::schema::ColumnPath> path = schema_->Column(column)->path();
    const std::shared_ptr<parquet::CodecOptions> level = properties_->codec_options(path);
    chunk.pages = parquet::PageWriter::Open(
        stream_, properties_->compression(path), chunk.metadata, -1, -1, arrow::default_memory_pool(),
        /*buffered_row_group=*/true, nullptr, nullptr, properties_->page_checksum_enabled(),
        index_->GetColumnIndexBuilder(column), index_->GetOffsetIndexBuilder(column),
        level ? *level : parquet::CodecOptions());
  }
  ForEachColumn(columns,
                [&](int i) { chunks[i].Add(EncodeChunk(*schema_->Column(i), *columns[i], *properties_)); });

  std::int64_t uncompressed_bytes = 0;
  for (BufferedChunk& chunk : chunks) {
    std::exchange(chunk.pages, nullptr)->Close(chunk.has_dictionary, /*fallback=*/false);
    uncompressed_bytes += chunk.uncompressed_bytes;
  }
  group.set_num_rows(rows);
  group.Finish(uncompressed_bytes);
}

void FlatWriter::Close(const std::shared_ptr<const arrow::KeyValueMetadata>& footer_entries) {
  index_->Finish();
  const parquet::PageIndexBuilder::WriteResult places = index_->WriteTo(stream_.get());
  footer_->SetIndexLocations(parquet::IndexKind::kColumnIndex, places.column_index_locations);
  footer_->SetIndexLocations(parquet::IndexKind::kOffsetIndex, places.offset_index_locations);
  parquet::WriteFileMetaData(*footer_->Finish(footer_entries), stream_.get());
}

}  // namespace lochan

#include "format/parquet/page_checker.h"

#include <arrow/io/buffered.h>
#include <arrow/io/memory.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/schema.h>
#include <cstring>

#include "base/arrow_status.h"
#include "format/arrow_io.h"
#include "format/file_format.h"
#include "format/parquet/footer.h"

namespace lochan {

// Finds the column chunks in the footer. A reader first fetches the file's tail, which usually holds the
// whole footer; if `tail` does not, the footer is fetched here.
void PageChecker::FindChunks(std::string_view tail) {
  constexpr std::size_t kTrailer = 8;
  std::uint32_t length = UINT32_MAX;
  if (tail.size() > kTrailer) std::memcpy(&length, tail.data() + tail.size() - kTrailer, sizeof(length));
  InputFile file = file_;
  const std::shared_ptr<parquet::FileMetaData> footer =
      length + kTrailer <= tail.size() ? parquet::ReadMetaData(std::make_shared<arrow::io::BufferReader>(
                                             std::make_shared<arrow::Buffer>(tail)))
                                       : ReadFooter(file);

  std::map<std::int64_t, Chunk> chunks;
  for (int index = 0; index < footer->num_row_groups(); ++index) {
    const std::unique_ptr<parquet::RowGroupMetaData> group = footer->RowGroup(index);
    for (int column = 0; column < group->num_columns(); ++column) {
      const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group->ColumnChunk(column);
      if (chunk->num_values() > 0)
        chunks[RangeOf(*chunk).offset] = {RangeOf(*chunk).length, chunk->num_values()};
    }
  }
  unchecked_ = std::move(chunks);
}

void PageChecker::OnRead(std::int64_t offset, std::string_view bytes) try {
  const std::int64_t end = offset + std::ssize(bytes);
  std::unique_lock lock(mutex_);
  if (end == file_.size()) is_parquet_ = bytes.ends_with("PAR1");
  if (!is_parquet_) return;
  if (!unchecked_) FindChunks(end == file_.size() ? bytes : "");
  const std::map<std::int64_t, Chunk> due(unchecked_->lower_bound(offset), unchecked_->lower_bound(end));
  lock.unlock();

  parquet::ReaderProperties checks;
  checks.set_page_checksum_verification(true);
  // A checksum is of the compressed bytes, so neither the codec nor the column's type matters.
  const parquet::ColumnDescriptor any_column(parquet::schema::ByteArray("", parquet::Repetition::OPTIONAL), 1,
                                             0);
  for (const auto& [start, chunk] : due) {
    std::shared_ptr<arrow::io::InputStream> stream;
    if (start + chunk.length <= end) {
      stream = std::make_shared<arrow::io::BufferReader>(
          std::make_shared<arrow::Buffer>(bytes.substr(start - offset, chunk.length)));
    } else {
      // The chunk extends past `bytes`, so read it from the file.
      stream = Unwrap(arrow::io::BufferedInputStream::Create(
          std::min<std::int64_t>(chunk.length + 1, 4 << 20), arrow::default_memory_pool(),
          Unwrap(arrow::io::RandomAccessFile::GetStream(AsArrowFile(file_), start, chunk.length)),
          chunk.length));
    }
    const auto pages =
        parquet::PageReader::Open(stream, chunk.values, arrow::Compression::UNCOMPRESSED, checks, any_column);
    // Reading a page verifies its checksum.
    while (pages->NextPage()) {
    }
  }

  lock.lock();
  for (const auto& [start, chunk] : due) unchecked_->erase(start);
} catch (const std::exception&) {
  throw ReadError(file_.path(), "Replace the file.");
}

}  // namespace lochan

#include "format/parquet/pages.h"

#include <arrow/buffer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "format/arrow_io.h"
#include "format/decompress.h"
#include "format/parquet/footer.h"

namespace lochan {
namespace {

// Decompresses the pages of one column chunk. Arrow still parses their headers and verifies their checksums.
class UnpackingPageReader final : public parquet::PageReader {
 public:
  UnpackingPageReader(std::unique_ptr<parquet::PageReader> compressed, Packing packing)
      : compressed_(std::move(compressed)), packing_(packing) {}

  void set_max_page_header_size(std::uint32_t size) override { compressed_->set_max_page_header_size(size); }

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = compressed_->NextPage();
    if (!page) return nullptr;
    if (page->type() == parquet::PageType::DICTIONARY_PAGE) {
      const auto& dictionary = static_cast<const parquet::DictionaryPage&>(*page);
      return std::make_shared<parquet::DictionaryPage>(DecompressDictionary(dictionary),
                                                       dictionary.num_values(), dictionary.encoding(),
                                                       dictionary.is_sorted());
    }
    if (page->type() == parquet::PageType::DATA_PAGE) {
      const auto& data = static_cast<const parquet::DataPageV1&>(*page);
      DecompressData(data, 0);
      return std::make_shared<parquet::DataPageV1>(
          buffer_, data.num_values(), data.encoding(), data.definition_level_encoding(),
          data.repetition_level_encoding(), data.uncompressed_size());
    }
    if (page->type() != parquet::PageType::DATA_PAGE_V2) return page;
    const auto& data = static_cast<const parquet::DataPageV2&>(*page);
    if (!data.is_compressed()) return page;
    const std::int32_t definitions = data.definition_levels_byte_length();
    const std::int32_t repetitions = data.repetition_levels_byte_length();
    DecompressData(data, std::int64_t{definitions} + repetitions);
    return std::make_shared<parquet::DataPageV2>(buffer_, data.num_values(), data.num_nulls(),
                                                 data.num_rows(), data.encoding(), definitions, repetitions,
                                                 data.uncompressed_size());
  }

 private:
  // Arrow does not pass on the size that a dictionary's header gives.
  std::shared_ptr<arrow::Buffer> DecompressDictionary(const parquet::Page& page) {
    const std::string_view packed(*page.buffer());
    if (packing_ == Packing::kZstd && !packed.empty())
      return arrow::Buffer::FromString(Decompress(packing_, packed, INT32_MAX));
    Fill(page, 0, packed.empty() ? 0 : static_cast<std::int64_t>(SnappySize(packed)));
    return buffer_;
  }

  // A version 2 page starts with its levels, which are never compressed. If all its values are null, nothing
  // need follow them.
  void DecompressData(const parquet::DataPage& page, std::int64_t level_bytes) {
    if (level_bytes < 0 || level_bytes > page.size())
      Fail(ErrorCode::kCorrupt, "a page is shorter than its levels");
    const std::string_view packed = std::string_view(*page.buffer()).substr(level_bytes);
    const std::int64_t size = page.uncompressed_size() - level_bytes;
    if (size < 0 ||
        (packed.empty() ? size != 0
                        : packing_ == Packing::kSnappy && std::cmp_not_equal(size, SnappySize(packed))))
      Fail(ErrorCode::kCorrupt, "a page does not have the size that its header says");
    Fill(page, level_bytes, size);
  }

  // Puts the page's levels in `buffer_`, and after them the `size` bytes of its values.
  void Fill(const parquet::Page& page, std::int64_t level_bytes, std::int64_t size) {
    Check(buffer_->Resize(level_bytes + size, /*shrink_to_fit=*/false));
    std::copy_n(page.data(), level_bytes, buffer_->mutable_data());
    const std::string_view packed = std::string_view(*page.buffer()).substr(level_bytes);
    if (packed.empty()) return;
    const std::span<char> out(buffer_->mutable_data_as<char>() + level_bytes, size);
    if (packing_ == Packing::kZstd) {
      DecompressZstdInto(packed, out);
    } else {
      DecompressSnappyInto(packed, out);
    }
  }

  const std::unique_ptr<parquet::PageReader> compressed_;
  const Packing packing_;
  // A page is valid only until the next is read, so all share one buffer.
  const std::shared_ptr<arrow::ResizableBuffer> buffer_ = Unwrap(arrow::AllocateResizableBuffer(0));
};

class UnpackingRowGroup final : public parquet::RowGroupReader::Contents {
 public:
  UnpackingRowGroup(std::shared_ptr<parquet::RowGroupReader> group,
                    std::shared_ptr<arrow::io::RandomAccessFile> file,
                    const parquet::ReaderProperties& properties)
      : group_(std::move(group)), file_(std::move(file)), properties_(properties) {}

  const parquet::RowGroupMetaData* metadata() const override { return group_->metadata(); }
  const parquet::ReaderProperties* properties() const override { return &properties_; }

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override {
    const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = metadata()->ColumnChunk(leaf);
    const auto [offset, length] = RangeOf(*chunk);
    const bool is_in_file = offset >= 0 && length >= 0 && length <= Unwrap(file_->GetSize()) - offset;
    const bool is_zstd = chunk->compression() == arrow::Compression::ZSTD;
    // Arrow reports a chunk that is misplaced or encrypted.
    if ((!is_zstd && chunk->compression() != arrow::Compression::SNAPPY) || !is_in_file ||
        chunk->crypto_metadata())
      return group_->GetColumnPageReader(leaf);
    return std::make_unique<UnpackingPageReader>(
        parquet::PageReader::Open(properties_.GetStream(file_, offset, length), chunk->num_values(),
                                  arrow::Compression::UNCOMPRESSED, properties_,
                                  *metadata()->schema()->Column(leaf)),
        is_zstd ? Packing::kZstd : Packing::kSnappy);
  }

 private:
  const std::shared_ptr<parquet::RowGroupReader> group_;
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  parquet::ReaderProperties properties_;
};

class UnpackingFile final : public parquet::ParquetFileReader::Contents {
 public:
  UnpackingFile(std::shared_ptr<arrow::io::RandomAccessFile> file,
                const parquet::ReaderProperties& properties,
                const std::shared_ptr<parquet::FileMetaData>& footer)
      : file_(std::move(file)), properties_(properties), contents_(Open(file_, properties, footer)) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int index) override {
    return std::make_shared<parquet::RowGroupReader>(
        std::make_unique<UnpackingRowGroup>(contents_->GetRowGroup(index), file_, properties_));
  }

  void Close() override { contents_->Close(); }
  std::shared_ptr<parquet::FileMetaData> metadata() const override { return contents_->metadata(); }
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override {
    return contents_->GetPageIndexReader();
  }
  parquet::BloomFilterReader& GetBloomFilterReader() override { return contents_->GetBloomFilterReader(); }

 private:
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const parquet::ReaderProperties properties_;
  const std::unique_ptr<Contents> contents_;
};

// Old writers understated a chunk's length, or marked compressed pages as plain. Arrow's reader allows for
// both.
bool MisdescribesItsPages(const parquet::ApplicationVersion& writer) {
  return writer.VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION()) ||
         writer.VersionLt(parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
}

}  // namespace

std::unique_ptr<parquet::ParquetFileReader> OpenPages(const InputFile& file,
                                                      const std::shared_ptr<parquet::FileMetaData>& footer) {
  parquet::ReaderProperties checks;
  checks.set_page_checksum_verification(true);
  if (MisdescribesItsPages(footer->writer_version()))
    return parquet::ParquetFileReader::Open(AsArrowFile(file), checks, footer);
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<UnpackingFile>(AsArrowFile(file), checks, footer));
  return reader;
}

}  // namespace lochan

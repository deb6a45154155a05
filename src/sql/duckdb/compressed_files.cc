#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include "base/arrow_status.h"
#include "sql/duckdb/bridge.h"

// clang-format off
#include <duckdb/common/compressed_file_system.hpp>
// clang-format on

// DuckDB's own decompression takes a file that is cut short for a whole one. Arrow's does not.
namespace lochan {
namespace {

class RawStream final : public arrow::io::InputStream {
 public:
  explicit RawStream(duckdb::FileHandle& file) : file_(file) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }

  arrow::Result<std::int64_t> Read(std::int64_t length, void* out) override {
    const std::int64_t count = file_.Read(out, length);
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t length) override {
    std::string bytes(length, '\0');
    bytes.resize(*Read(length, bytes.data()));
    return arrow::Buffer::FromString(std::move(bytes));
  }

 private:
  duckdb::FileHandle& file_;
  std::int64_t position_ = 0;
};

struct UnpackedFile final : duckdb::FileHandle {
  UnpackedFile(duckdb::FileSystem& system, duckdb::unique_ptr<FileHandle> file,
               duckdb::FileCompressionType kind)
      : FileHandle(system, file->path, file->flags), file(std::move(file)), kind(std::move(kind)) {
    Start();
  }

  void Start() {
    const auto codec =
        kind == duckdb::FileCompressionType::GZIP ? arrow::Compression::GZIP : arrow::Compression::ZSTD;
    raw = std::make_shared<RawStream>(*file);
    text =
        Unwrap(arrow::io::CompressedInputStream::Make(Unwrap(arrow::util::Codec::Create(codec)).get(), raw));
  }

  void Close() override { file->Close(); }
  duckdb::idx_t GetProgress() override { return *raw->Tell(); }
  duckdb::FileCompressionType GetFileCompressionType() override { return kind; }

  duckdb::unique_ptr<FileHandle> file;
  duckdb::FileCompressionType kind;
  std::shared_ptr<RawStream> raw;
  std::shared_ptr<arrow::io::InputStream> text;
};

class Decompressor final : public duckdb::CompressedFileSystem {
 public:
  Decompressor(Bridge& bridge, duckdb::FileCompressionType kind) : bridge_(bridge), kind_(std::move(kind)) {}

  std::string GetName() const override { return "Decompressor"; }
  duckdb::FileCompressionType GetCompressionType() override { return kind_; }
  bool CanHandleFile(const std::string& path) override { return duckdb::IsFileCompressed(path, kind_); }

  duckdb::unique_ptr<duckdb::FileHandle> OpenCompressedFile(duckdb::QueryContext /*context*/,
                                                            duckdb::unique_ptr<duckdb::FileHandle> file,
                                                            bool /*write*/) override {
    return duckdb::make_uniq<UnpackedFile>(*this, std::move(file), kind_);
  }

  using FileSystem::Read;
  std::int64_t Read(duckdb::FileHandle& handle, void* out, std::int64_t length) override {
    const arrow::Result<std::int64_t> count = Of(handle).text->Read(length, out);
    return bridge_.Guard([&] {
      if (count.ok()) return *count;
      Fail(ErrorCode::kCorrupt, "Cannot read {}: {}. Get a whole copy of it.", handle.path,
           count.status().message());
    });
  }

  void Reset(duckdb::FileHandle& handle) override {
    Of(handle).file->Reset();
    Of(handle).Start();
  }

  std::int64_t GetFileSize(duckdb::FileHandle& handle) override {
    return static_cast<std::int64_t>(Of(handle).file->GetFileSize());
  }
  bool OnDiskFile(duckdb::FileHandle& handle) override { return Of(handle).file->OnDiskFile(); }

  // Only the base class's own file handles use these.
  duckdb::unique_ptr<duckdb::StreamWrapper> CreateStream() override { return nullptr; }
  duckdb::idx_t InBufferSize() override { return 0; }
  duckdb::idx_t OutBufferSize() override { return 0; }

 private:
  static UnpackedFile& Of(duckdb::FileHandle& handle) { return handle.Cast<UnpackedFile>(); }

  Bridge& bridge_;
  duckdb::FileCompressionType kind_;
};

}  // namespace

void AddDecompressors(duckdb::FileSystem& files, Bridge& bridge) {
  for (const auto& kind : {duckdb::FileCompressionType::GZIP, duckdb::FileCompressionType::ZSTD})
    files.RegisterCompressionFilesystem(duckdb::make_uniq<Decompressor>(bridge, kind));
}

}  // namespace lochan

#include "format/arrow_io.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <cstring>

#include "base/arrow_status.h"

namespace lochan {
namespace {

using BufferResult = arrow::Result<std::shared_ptr<arrow::Buffer>>;

class ArrowFile final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowFile(InputFile file) : file_(std::move(file)) {}

  using RandomAccessFile::ReadAt;

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> GetSize() override { return file_.size(); }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  BufferResult ReadAt(std::int64_t position, std::int64_t length, bool allow_short_read) override {
    std::shared_ptr<arrow::Buffer> buffer;
    if (allow_short_read) length = std::min(length, file_.size() - position);
    ARROW_RETURN_NOT_OK(Guarded([&] { buffer = file_.Read({position, length}); }));
    return buffer;
  }

  BufferResult Read(std::int64_t length) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, ReadAt(position_, length, true));
    position_ += buffer->size();
    return buffer;
  }

  arrow::Result<std::int64_t> Read(std::int64_t length, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const auto buffer, Read(length));
    std::memcpy(out, buffer->data(), buffer->size());
    return buffer->size();
  }

 private:
  InputFile file_;
  std::int64_t position_ = 0;
};

// Buffers the many small writes that a format makes.
class ArrowStream final : public arrow::io::OutputStream {
 public:
  explicit ArrowStream(StagedOutput& output) : output_(output) {}

  arrow::Status Close() override {
    closed_ = true;
    return Flush();
  }
  bool closed() const override { return closed_; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t length) override {
    constexpr std::int64_t kGather = 64 << 10;
    const std::string_view bytes(static_cast<const char*>(data), length);
    position_ += length;
    if (std::ssize(gathered_) + length > kGather) ARROW_RETURN_NOT_OK(Flush());
    if (length >= kGather) return Pass(bytes);
    gathered_ += bytes;
    return arrow::Status::OK();
  }

  arrow::Status Flush() override { return Pass(std::exchange(gathered_, {})); }

 private:
  // After a failure nothing more is sent, though a format's destructor may still try to finish its file.
  arrow::Status Pass(std::string_view bytes) {
    if (failure_.ok() && !bytes.empty()) failure_ = Guarded([&] { output_.Write(bytes); });
    return failure_;
  }

  StagedOutput& output_;
  std::string gathered_;
  arrow::Status failure_;
  std::int64_t position_ = 0;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> AsArrowFile(InputFile file) {
  return std::make_shared<ArrowFile>(std::move(file));
}

std::shared_ptr<arrow::io::OutputStream> AsArrowStream(StagedOutput& output) {
  return std::make_shared<ArrowStream>(output);
}

}  // namespace lochan

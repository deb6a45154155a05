#pragma once

#include <orc/OrcFile.hh>

#include <cstring>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "storage/input_file.h"

namespace lochan {

/// Adapts an InputFile to the ORC library's input stream.
class OrcInput final : public orc::InputStream {
 public:
  explicit OrcInput(InputFile file) : file_(std::move(file)) {}

  InputFile& file() { return file_; }
  std::uint64_t getLength() const override { return file_.size(); }
  std::uint64_t getNaturalReadSize() const override { return 256 << 10; }
  const std::string& getName() const override { return file_.path(); }

  void read(void* out, std::uint64_t length, std::uint64_t offset) override {
    const auto buffer = file_.Read({static_cast<std::int64_t>(offset), static_cast<std::int64_t>(length)});
    if (length > 0) std::memcpy(out, buffer->data(), length);
  }

 private:
  InputFile file_;
};

/// Leaves the file's tail loaded in `file`.
inline std::unique_ptr<orc::Reader> ReadOrcFooter(InputFile& file) {
  file.PreloadTail();
  try {
    return orc::createReader(std::make_unique<OrcInput>(file), orc::ReaderOptions());
  } catch (const std::runtime_error&) {
    Fail(ErrorCode::kCorrupt, "it is not an ORC file, or it was cut short");
  }
}

}  // namespace lochan

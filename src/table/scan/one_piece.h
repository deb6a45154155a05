#pragma once

#include "format/file_format.h"

namespace lochan {

/// Rows that cannot be split, as a file with one piece. If `sizes` is empty, the file has no piece.
class OnePiece final : public FileReader {
 public:
  OnePiece(std::vector<std::int64_t> sizes, std::function<std::unique_ptr<RowSource>()> read)
      : sizes_(std::move(sizes)), read_(std::move(read)) {}

  std::vector<std::int64_t> PieceSizes() const override { return sizes_; }
  std::unique_ptr<RowSource> Load(std::size_t /*piece*/) const override { return read_(); }

 private:
  std::vector<std::int64_t> sizes_;
  std::function<std::unique_ptr<RowSource>()> read_;
};

}  // namespace lochan

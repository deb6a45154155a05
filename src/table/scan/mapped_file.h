#pragma once

#include "format/file_format.h"

namespace lochan {

/// Wraps another file, and changes or filters the rows of each piece as they are read. Its pieces start
/// where the wrapped file's do.
class MappedFile final : public FileReader {
 public:
  /// Loads a piece of the other file, and wraps its rows. It must be thread-safe, and its result may outlive
  /// it.
  using Loader = std::function<std::unique_ptr<RowSource>(const FileReader& file, std::size_t piece)>;

  MappedFile(std::unique_ptr<FileReader> file, Loader load)
      : file_(std::move(file)), load_(std::move(load)) {}

  std::vector<std::int64_t> PieceSizes() const override { return file_->PieceSizes(); }
  std::int64_t FirstRow(std::size_t piece) const override { return file_->FirstRow(piece); }
  std::unique_ptr<RowSource> Load(std::size_t piece) const override { return load_(*file_, piece); }

 private:
  std::unique_ptr<FileReader> file_;
  Loader load_;
};

}  // namespace lochan

#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <mutex>

#include "base/tasks/executor.h"
#include "storage/input_file.h"
#include "storage/local/local_file.h"
#include "table/write/gather.h"

namespace lochan {

/// Keeps rows of one schema in a temporary file, made when the first arrive. Thread-safe.
class SpillFile {
 public:
  explicit SpillFile(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {}

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  /// The rows take `about` so many bytes.
  ByteRange Put(std::span<const RowRange> rows, std::int64_t about);
  RowRange Get(ByteRange range);
  /// Closes the file in the background, since freeing a large one takes a while. Call it last.
  void Close(Executor& executor);

  /// Puts many small groups of rows with few writes. For one thread.
  class Batch {
   public:
    explicit Batch(SpillFile& file) : file_(file) {}

    /// Adds the rows' range to `ranges`. It is valid after Flush(), which the destructor does not call. Until
    /// then, `ranges` must not move.
    void Put(std::span<const RowRange> rows, std::int64_t about, std::vector<ByteRange>& ranges);
    void Flush();

   private:
    SpillFile& file_;
    std::string bytes_;
    /// The ranges that still count from the start of `bytes_`, each as its list and its position.
    std::vector<std::pair<std::vector<ByteRange>*, std::size_t>> unplaced_;
  };

 private:
  LocalFile& file();

  std::shared_ptr<arrow::Schema> schema_;
  std::mutex mutex_;
  std::optional<LocalFile> file_;
  std::atomic<std::int64_t> size_ = 0;
};

}  // namespace lochan

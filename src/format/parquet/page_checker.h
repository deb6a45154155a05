#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>

#include "storage/input_file.h"

namespace lochan {

/// Verifies the page checksums of a Parquet file on behalf of a reader that ignores them, as that reader
/// fetches the pages.
class PageChecker {
 public:
  explicit PageChecker(InputFile file) : file_(std::move(file)) {}

  /// Checks each column chunk that starts in `bytes`, which were read at `offset`. It does nothing for a file
  /// of another format. Thread-safe.
  void OnRead(std::int64_t offset, std::string_view bytes);

 private:
  struct Chunk {
    std::int64_t length;
    std::int64_t values;
  };

  void FindChunks(std::string_view tail);

  const InputFile file_;
  bool is_parquet_ = file_.path().ends_with(".parquet");
  std::mutex mutex_;
  std::optional<std::map<std::int64_t, Chunk>> unchecked_;  ///< By offset.
};

}  // namespace lochan

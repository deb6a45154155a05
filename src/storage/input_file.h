#pragma once

#include <map>

#include "storage/storage.h"

namespace lochan {

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t length = 0;

  std::int64_t end() const { return offset + length; }
  bool operator==(const ByteRange&) const = default;
};

std::int64_t TotalLength(const std::vector<ByteRange>& ranges);

/// Sorts ranges and joins those that are at most `max_gap` apart, while the result stays within `max_length`.
std::vector<ByteRange> CoalesceRanges(std::vector<ByteRange> ranges, std::int64_t max_gap,
                                      std::int64_t max_length);

/// A listed file, with the byte ranges that have been prefetched. A copy shares those ranges; what the copy
/// prefetches later is its own, and is freed with the copy. Use each copy from one thread at a time.
class InputFile {
 public:
  InputFile(std::shared_ptr<Storage> storage, FileInfo info)
      : storage_(std::move(storage)), info_(std::move(info)) {}

  const std::string& path() const { return info_.path; }
  std::int64_t size() const { return info_.size; }

  /// Prefetches the ranges, joining nearby ones into one request.
  void Preload(std::vector<ByteRange> ranges);

  /// Prefetches the end of the file, where formats keep their footers; or the whole file, if it is small.
  void PreloadTail();
  std::int64_t tail_size() const;

  /// Makes a request only for bytes that were not fetched ahead. Refuses a range outside the file.
  std::shared_ptr<arrow::Buffer> Read(ByteRange range) const;

 private:
  std::shared_ptr<arrow::Buffer> Find(ByteRange range) const;
  void CheckRange(ByteRange range) const;

  std::shared_ptr<Storage> storage_;
  FileInfo info_;
  std::shared_ptr<arrow::Buffer> tail_;
  std::map<std::int64_t, std::shared_ptr<arrow::Buffer>> loaded_;
};

}  // namespace lochan

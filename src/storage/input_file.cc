#include "storage/input_file.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "base/errors.h"
#include "storage/stores.h"

namespace lochan {
namespace {

// A request to an object store takes as long as moving about a megabyte.
constexpr std::int64_t kRemoteGap = 1 << 20;
constexpr std::int64_t kLocalGap = 8 << 10;
constexpr std::int64_t kMaxRequest = 32 << 20;
constexpr std::int64_t kTail = 64 << 10;
constexpr std::int64_t kSmallRemoteFile = 256 << 10;

}  // namespace

std::int64_t TotalLength(const std::vector<ByteRange>& ranges) {
  std::int64_t total = 0;
  for (const ByteRange& range : ranges) total += range.length;
  return total;
}

std::vector<ByteRange> CoalesceRanges(std::vector<ByteRange> ranges, std::int64_t max_gap,
                                      std::int64_t max_length) {
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  std::vector<ByteRange> joined;
  for (const ByteRange& range : ranges) {
    if (range.length == 0) continue;
    ByteRange* last = joined.empty() ? nullptr : &joined.back();
    const bool overlaps = last != nullptr && range.offset < last->end();
    if (overlaps || (last != nullptr && range.offset - last->end() <= max_gap &&
                     range.end() - last->offset <= max_length)) {
      last->length = std::max(last->end(), range.end()) - last->offset;
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

void InputFile::Preload(std::vector<ByteRange> ranges) {
  for (const ByteRange& range : ranges) CheckRange(range);
  std::erase_if(ranges, [this](const ByteRange& range) { return Find(range) != nullptr; });
  for (const ByteRange& range : CoalesceRanges(
           std::move(ranges), AbilitiesOf(path()).is_remote ? kRemoteGap : kLocalGap, kMaxRequest)) {
    loaded_[range.offset] = storage_->Read(info_, range.offset, range.length);
  }
}

void InputFile::PreloadTail() {
  const std::int64_t length =
      AbilitiesOf(path()).is_remote && size() <= kSmallRemoteFile ? size() : std::min(size(), kTail);
  tail_ = Read({size() - length, length});
}

std::int64_t InputFile::tail_size() const { return tail_ ? tail_->size() : 0; }

std::shared_ptr<arrow::Buffer> InputFile::Read(ByteRange range) const {
  CheckRange(range);
  if (range.length == 0) return arrow::Buffer::FromString("");
  std::shared_ptr<arrow::Buffer> found = Find(range);
  return found ? found : storage_->Read(info_, range.offset, range.length);
}

std::shared_ptr<arrow::Buffer> InputFile::Find(ByteRange range) const {
  if (tail_ && range.offset >= size() - tail_->size()) {
    return arrow::SliceBuffer(tail_, range.offset - (size() - tail_->size()), range.length);
  }
  const auto after = loaded_.upper_bound(range.offset);
  if (after == loaded_.begin()) return nullptr;
  const auto& [offset, buffer] = *std::prev(after);
  return range.end() <= offset + buffer->size()
             ? arrow::SliceBuffer(buffer, range.offset - offset, range.length)
             : nullptr;
}

void InputFile::CheckRange(ByteRange range) const {
  if (range.offset < 0 || range.length < 0 || range.length > size() - range.offset) {
    Fail(ErrorCode::kCorrupt, "it refers to {} bytes at offset {}, but has only {}", range.length,
         range.offset, size());
  }
}

}  // namespace lochan

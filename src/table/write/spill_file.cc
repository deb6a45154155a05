#include "table/write/spill_file.h"

#include <arrow/api.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arrow_status.h"

namespace lochan {
namespace {

// Rows are stored as numbers and buffers in the order of their parts, each padded for the widest value.
// Arrow's own format takes longer to describe a batch of a hundred rows than to copy it.
constexpr std::int64_t kAlignment = 16;
constexpr std::int64_t kNoBuffer = -1;

struct Numbers {
  std::int64_t first = 0;
  std::int64_t second = 0;
};

std::uint8_t* Extend(std::string& out, std::int64_t size) {
  const std::size_t start = out.size();
  out.resize_and_overwrite(start + arrow::bit_util::RoundUp(size, kAlignment),
                           [](char*, std::size_t all) { return all; });
  return reinterpret_cast<std::uint8_t*>(out.data()) + start;
}

void Append(std::string& out, Numbers numbers) {
  std::memcpy(Extend(out, sizeof(numbers)), &numbers, sizeof(numbers));
}

void Append(std::string& out, const arrow::ArrayData& values) {
  Append(out, {values.length, values.offset});
  Append(out, {values.null_count, std::ssize(values.buffers)});
  for (const std::shared_ptr<arrow::Buffer>& buffer : values.buffers) {
    Append(out, {buffer ? buffer->size() : kNoBuffer});
    if (buffer) std::copy_n(buffer->data(), buffer->size(), Extend(out, buffer->size()));
  }
  for (const std::shared_ptr<arrow::ArrayData>& child : values.child_data) Append(out, *child);
}

void AppendFlat(std::string& out, std::span<const RowRange> rows, int column) {
  GatherFlatColumn(rows, column, [&](int buffer, std::int64_t size) {
    Append(out, {size, buffer});
    return Extend(out, size);
  });
  Append(out, {kNoBuffer});
}

class Parser {
 public:
  explicit Parser(std::shared_ptr<arrow::Buffer> bytes) : bytes_(std::move(bytes)) {}

  Numbers TakeNumbers() {
    Numbers numbers;
    std::memcpy(&numbers, bytes_->data() + Skip(sizeof(numbers)), sizeof(numbers));
    return numbers;
  }

  RowsView::Column TakeFlat() {
    RowsView::Column column;
    while (true) {
      const auto [size, buffer] = TakeNumbers();
      if (size == kNoBuffer) return column;
      column.buffers.at(buffer) = bytes_->data() + Skip(size);
    }
  }

  std::shared_ptr<arrow::ArrayData> TakeArray(const std::shared_ptr<arrow::DataType>& type) {
    const auto [length, offset] = TakeNumbers();
    const auto [nulls, count] = TakeNumbers();
    arrow::BufferVector buffers(count);
    for (std::shared_ptr<arrow::Buffer>& buffer : buffers) {
      if (const std::int64_t size = TakeNumbers().first; size != kNoBuffer)
        buffer = arrow::SliceBuffer(bytes_, Skip(size), size);
    }
    arrow::ArrayDataVector children;
    for (const std::shared_ptr<arrow::Field>& field : type->fields())
      children.push_back(TakeArray(field->type()));
    return arrow::ArrayData::Make(type, length, std::move(buffers), std::move(children), nulls, offset);
  }

 private:
  std::int64_t Skip(std::int64_t size) {
    return std::exchange(at_, at_ + arrow::bit_util::RoundUp(size, kAlignment));
  }

  std::shared_ptr<arrow::Buffer> bytes_;
  std::int64_t at_ = 0;
};

}  // namespace

LocalFile& SpillFile::file() {
  const std::scoped_lock lock(mutex_);
  if (!file_) file_ = LocalFile::Temporary();
  return *file_;
}

ByteRange SpillFile::Put(std::span<const RowRange> rows, std::int64_t about) {
  std::vector<ByteRange> ranges;
  Batch batch(*this);
  batch.Put(rows, about, ranges);
  batch.Flush();
  return ranges[0];
}

void SpillFile::Batch::Put(std::span<const RowRange> rows, std::int64_t about,
                           std::vector<ByteRange>& ranges) {
  constexpr std::int64_t kBytesOfWrite = 512 << 10;
  const arrow::Schema& schema = *file_.schema_;
  const std::int64_t start = std::ssize(bytes_);
  bytes_.reserve(start + about + about / 8 + 8 * kAlignment * schema.num_fields());
  Append(bytes_, {CountRows(rows)});
  for (int column = 0; column < schema.num_fields(); ++column) {
    if (IsFlat(*schema.field(column)->type())) {
      AppendFlat(bytes_, rows, column);
    } else {
      Append(bytes_, *GatherColumn(rows, column));
    }
  }
  unplaced_.emplace_back(&ranges, ranges.size());
  ranges.push_back({start, std::ssize(bytes_) - start});
  if (std::ssize(bytes_) >= kBytesOfWrite) Flush();
  if (std::cmp_greater(bytes_.capacity(), 4 * kBytesOfWrite)) bytes_.shrink_to_fit();
}

void SpillFile::Batch::Flush() {
  if (bytes_.empty()) return;
  const std::int64_t offset = file_.size_.fetch_add(std::ssize(bytes_));
  file_.file().WriteAt(offset, bytes_);
  for (const auto [ranges, position] : std::exchange(unplaced_, {})) (*ranges)[position].offset += offset;
  bytes_.clear();
}

RowRange SpillFile::Get(ByteRange range) {
  const std::shared_ptr<arrow::Buffer> bytes = file().ReadAt(range.offset, range.length);
  Parser parser(bytes);
  const std::int64_t rows = parser.TakeNumbers().first;
  RowsView view{.schema = schema_, .owner = bytes};
  view.columns.reserve(schema_->num_fields());
  for (const std::shared_ptr<arrow::Field>& field : schema_->fields()) {
    view.columns.push_back(IsFlat(*field->type())
                               ? parser.TakeFlat()
                               : RowsView::Column{.array = parser.TakeArray(field->type())});
  }
  return {std::make_shared<RowsView>(std::move(view)), 0, rows};
}

void SpillFile::Close(Executor& executor) {
  if (file_) executor.Submit([file = std::exchange(file_, {})] {});
}

}  // namespace lochan

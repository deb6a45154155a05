#include "table/scan/deleted_rows.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/arrow_status.h"
#include "base/encoding/little_endian.h"
#include "format/decompress.h"
#include "table/write/gather.h"

namespace lochan {
namespace {

constexpr std::string_view kMagic = "\xD1\xD3\x39\x64";

constexpr std::uint32_t kNarrowMagic = 1581511376;

std::string BigEndianBytes(std::size_t number) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(std::byteswap(static_cast<std::uint32_t>(number)));
  return {bytes.begin(), bytes.end()};
}

std::string WithLengthAndChecksum(const std::string& vector) {
  return BigEndianBytes(vector.size()) + vector + BigEndianBytes(Crc32(vector));
}

[[noreturn]] void Damaged() { Fail(ErrorCode::kCorrupt, "a deletion vector or bitmap in it is damaged"); }

template <typename Number>
Number TakeLittleEndian(std::string_view& bytes) {
  if (bytes.size() < sizeof(Number)) Damaged();
  const auto value = LittleEndian<Number>(bytes);
  bytes.remove_prefix(sizeof(value));
  return value;
}

// CRoaring's safe reading stays inside the bytes, but the bitmap must still be checked before it is used.
roaring::Roaring TakeBitmap(std::string_view& bytes) {
  const std::size_t size = roaring::api::roaring_bitmap_portable_deserialize_size(bytes.data(), bytes.size());
  roaring::api::roaring_bitmap_t* raw =
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed.
      size > 0 ? roaring::api::roaring_bitmap_portable_deserialize_safe(bytes.data(), size) : nullptr;
  if (raw == nullptr) Damaged();
  roaring::Roaring bitmap(raw);
  if (!roaring::api::roaring_bitmap_internal_validate(&bitmap.roaring, nullptr)) Damaged();
  bytes.remove_prefix(size);
  return bitmap;
}

std::string PortableBytes(roaring::Roaring bitmap) {
  bitmap.runOptimize();
  std::string bytes(bitmap.getSizeInBytes(), '\0');
  bitmap.write(bytes.data());
  return bytes;
}

// What stands between the length and the checksum.
std::string_view Checked(std::string_view blob) {
  if (blob.size() < 12 || BigEndian32(blob) != blob.size() - 8) Damaged();
  const std::string_view vector = blob.substr(4, blob.size() - 8);
  if (Crc32(vector) != BigEndian32(blob.substr(blob.size() - 4)))
    Fail(ErrorCode::kCorrupt, "a deletion vector in it fails its checksum");
  return vector;
}

}  // namespace

Positions ParseDeletionVector(std::string_view blob) {
  std::string_view vector = Checked(blob);
  if (!vector.starts_with(kMagic)) Damaged();
  vector.remove_prefix(kMagic.size());
  const std::string_view portable = vector;
  std::int64_t previous_key = -1;
  for (auto count = TakeLittleEndian<std::uint64_t>(vector); count > 0; --count) {
    const std::int64_t key = TakeLittleEndian<std::uint32_t>(vector);
    if (key <= previous_key) Damaged();
    previous_key = key;
    TakeBitmap(vector);
  }
  if (!vector.empty()) Damaged();
  return Positions::readSafe(portable.data(), portable.size());
}

std::string EncodeDeletionVector(Positions positions) {
  positions.runOptimize();
  std::string vector(kMagic.size() + positions.getSizeInBytes(), '\0');
  std::ranges::copy(kMagic, vector.begin());
  positions.write(vector.data() + kMagic.size());
  return WithLengthAndChecksum(vector);
}

std::string EncodeNarrowVector(const Positions& positions) {
  roaring::Roaring narrow;
  for (const std::uint64_t position : positions) narrow.add(static_cast<std::uint32_t>(position));
  return WithLengthAndChecksum(BigEndianBytes(kNarrowMagic) + PortableBytes(std::move(narrow)));
}

std::string UniteBitmaps(std::string_view a, std::string_view b) {
  return PortableBytes(TakeBitmap(a) | TakeBitmap(b));
}

Positions ParsePaimonVector(std::string_view bytes) {
  const std::string_view blob = bytes.substr(0, std::size_t{BigEndian32(bytes)} + 8);
  if (blob.size() < 8 || BigEndian32(blob.substr(4)) != kNarrowMagic) return ParseDeletionVector(blob);
  std::string_view bitmap = Checked(blob).substr(4);
  return Positions(TakeBitmap(bitmap));
}

void MarkDeleted(const Positions& deleted, std::uint64_t first, std::vector<bool>& live) {
  if (deleted.isEmpty()) return;
  auto next = deleted.begin();
  const auto end = deleted.end();
  if (!next.move_equalorlarger(first)) return;
  for (; next != end && *next - first < live.size(); ++next) live[*next - first] = false;
}

std::shared_ptr<arrow::RecordBatch> KeepLive(const std::shared_ptr<arrow::RecordBatch>& rows,
                                             const std::vector<bool>& live) {
  const auto count = std::ranges::count(live, true);
  if (count == rows->num_rows() || rows->num_columns() == 0) return rows->Slice(0, count);
  // Most changes take few rows from a batch. Copying the runs between them is then far faster than filtering.
  constexpr std::int64_t kShortestMeanRun = 16;
  const auto is_dictionary = [](const auto& column) { return column->dictionary != nullptr; };
  if ((rows->num_rows() - count) * kShortestMeanRun < count &&
      std::ranges::none_of(rows->column_data(), is_dictionary)) {
    const RowRange all = AllRowsOf(rows);
    std::vector<RowRange> runs;
    for (auto start = live.begin(); (start = std::find(start, live.end(), true)) != live.end();) {
      const auto end = std::find(start, live.end(), false);
      runs.push_back({all.view, start - live.begin(), end - start});
      start = end;
    }
    return runs.size() > 1 ? Gather(runs) : rows->Slice(runs[0].offset, runs[0].rows);
  }
  arrow::BooleanBuilder mask;
  Check(mask.AppendValues(live));
  return Unwrap(arrow::compute::Filter(rows, Unwrap(mask.Finish()))).record_batch();
}

}  // namespace lochan

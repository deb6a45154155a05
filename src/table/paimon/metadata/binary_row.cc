#include "table/paimon/metadata/binary_row.h"

#include <cstdlib>

#include "base/encoding/little_endian.h"
#include "base/encoding/murmur.h"
#include "base/errors.h"
#include "format/decompress.h"

namespace lochan::paimon {
namespace {

constexpr std::size_t kCountSize = 4;
constexpr std::int64_t kNanosPerMilli = 1'000'000;

// A row is a header, an 8-byte slot for each field, and a variable part. The header is one byte for the row
// kind and a null bit for each field, padded to a multiple of 8 bytes.
std::size_t HeaderSize(std::size_t fields) { return (fields + 71) / 64 * 8; }
bool IsWideDecimal(const DataType& type) { return type.kind == TypeKind::kDecimal && type.precision > 18; }
bool IsFineTimestamp(const DataType& type) { return type.is_timestamp() && type.precision > 3; }
std::int64_t UnitsPerMilli(const DataType& type) { return type.stored_digits() == 6 ? 1000 : kNanosPerMilli; }

// The width in bytes of a type that is held as an integer.
std::size_t WidthOf(const DataType& type) {
  using enum TypeKind;
  if (type.kind == kBoolean || type.kind == kTinyInt) return 1;
  if (type.kind == kSmallInt) return 2;
  return type.kind == kInt || type.kind == kDate || type.kind == kTime ? 4 : 8;
}

[[noreturn]] void Damaged() {
  Fail(ErrorCode::kCorrupt,
       "A manifest holds a partition, key or statistic that does not fit the table's schema.");
}

// Appends `bytes` to the variable part, padded to hold `reserved` bytes. Returns a slot with their offset in
// its high half.
std::uint64_t AddVariable(std::string& row, std::string_view bytes, std::size_t reserved) {
  const std::uint64_t offset = row.size() - kCountSize;
  row.append(bytes).append((reserved + 7) / 8 * 8 - bytes.size(), '\0');
  return offset << 32;
}

std::uint64_t SlotOf(const DataType& type, const Value& value, std::string& row) {
  if (IsWideDecimal(type)) {
    const std::string bytes = IsNull(value) ? "" : ToBigEndian(std::get<Int128>(value));
    return AddVariable(row, bytes, 16) | bytes.size();
  }
  if (IsFineTimestamp(type)) {
    const std::int64_t time = IsNull(value) ? 0 : std::get<std::int64_t>(value);
    const std::int64_t unit = UnitsPerMilli(type);
    const std::int64_t millis = FloorDivide(time, unit);
    const auto nanos = static_cast<std::uint64_t>((time % unit + unit) % unit * (kNanosPerMilli / unit));
    return AddVariable(row, {reinterpret_cast<const char*>(&millis), 8}, 8) | nanos;
  }
  if (IsNull(value)) return 0;
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (text->size() > 7) return AddVariable(row, *text, text->size()) | text->size();

    // Up to 7 bytes fit in the slot itself. Its last byte then has a flag and the length.
    std::uint64_t slot = (0x80 | text->size()) << 56;
    std::memcpy(&slot, text->data(), text->size());
    return slot;
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return type.kind == TypeKind::kFloat ? std::bit_cast<std::uint32_t>(static_cast<float>(*real))
                                         : std::bit_cast<std::uint64_t>(*real);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) return static_cast<std::uint64_t>(*unscaled);
  return static_cast<std::uint64_t>(std::get<std::int64_t>(value)) & (UINT64_MAX >> (64 - 8 * WidthOf(type)));
}

}  // namespace

std::string EncodeRow(const std::vector<Field>& fields, std::span<const Value> values) {
  const std::size_t slots = kCountSize + HeaderSize(fields.size());
  std::string row(slots + 8 * fields.size(), '\0');
  const std::uint32_t count = std::byteswap(static_cast<std::uint32_t>(fields.size()));
  std::memcpy(row.data(), &count, kCountSize);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (IsNull(values[i])) row[kCountSize + 1 + i / 8] |= static_cast<char>(1 << (i % 8));
    const std::uint64_t slot = SlotOf(fields[i].type, values[i], row);
    std::memcpy(row.data() + slots + 8 * i, &slot, 8);
  }
  return row;
}

std::size_t FieldCount(std::string_view row) {
  if (row.empty()) return 0;
  const std::size_t count = BigEndian32(row);
  if (count > 0 && row.size() < kCountSize + HeaderSize(count) + 8 * count) Damaged();
  return count;
}

Value DecodeField(std::string_view row, std::size_t position, const DataType& type) {
  const std::size_t count = FieldCount(row);
  if (position >= count) Damaged();
  row.remove_prefix(kCountSize);
  if ((row[1 + position / 8] >> (position % 8) & 1) != 0 || type.is_nested()) return {};
  const std::string_view bytes = row.substr(HeaderSize(count) + 8 * position, 8);
  const auto slot = LittleEndian<std::uint64_t>(bytes);
  const std::uint64_t low = slot & UINT32_MAX;
  const auto variable = [&](std::uint64_t length) {
    if ((slot >> 32) + length > row.size()) Damaged();
    return row.substr(slot >> 32, length);
  };
  if (type.is_text() || type.is_bytes())
    return std::string(slot >> 63 != 0 ? bytes.substr(0, slot >> 56 & 7) : variable(low));
  if (IsWideDecimal(type)) return FromBigEndian(variable(low));
  if (IsFineTimestamp(type)) {
    const Int128 time = Int128{LittleEndian<std::int64_t>(variable(8))} * UnitsPerMilli(type) +
                        low / (kNanosPerMilli / UnitsPerMilli(type));
    return time >= INT64_MIN && time <= INT64_MAX ? Value(static_cast<std::int64_t>(time)) : Value();
  }
  if (type.kind == TypeKind::kFloat) return double{LittleEndian<float>(bytes)};
  if (type.kind == TypeKind::kDouble) return LittleEndian<double>(bytes);
  if (type.kind == TypeKind::kDecimal) return Int128{static_cast<std::int64_t>(slot)};
  const std::size_t unused = 64 - 8 * WidthOf(type);
  return static_cast<std::int64_t>(slot << unused) >> unused;
}

std::vector<Value> DecodeRow(std::string_view row, const std::vector<Field>& fields) {
  std::vector<Value> values;
  values.reserve(fields.size());
  for (const Field& field : fields) values.push_back(DecodeField(row, values.size(), field.type));
  return values;
}

std::int32_t HashOf(std::string_view row) {
  return static_cast<std::int32_t>(Murmur3(row.substr(kCountSize), 42));
}

std::int32_t BucketOf(std::string_view row, std::int32_t buckets) { return std::abs(HashOf(row) % buckets); }

}  // namespace lochan::paimon

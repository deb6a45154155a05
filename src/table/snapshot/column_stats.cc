#include "table/snapshot/column_stats.h"

#include <arrow/array.h>

#include <cmath>
#include <cstring>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

// Adds the values of the rows that hold the extremes. Returns how many rows hold a NaN.
template <typename Get>
std::int64_t AddExtremes(const arrow::Array& values, ColumnStats& stats, const Get& get) {
  using Held = decltype(get(0));
  std::int64_t nans = 0;
  std::int64_t lowest = -1;
  std::int64_t highest = -1;
  Held min{};
  Held max{};
  const bool has_nulls = values.null_count() > 0;
  for (std::int64_t row = 0, rows = values.length(); row < rows; ++row) {
    if (has_nulls && values.IsNull(row)) continue;
    const Held value = get(row);
    if constexpr (std::is_floating_point_v<Held>) {
      if (std::isnan(value)) {
        ++nans;
        continue;
      }
    }
    if (lowest < 0 || value < min) std::tie(min, lowest) = std::pair(value, row);
    if (highest < 0 || max < value) std::tie(max, highest) = std::pair(value, row);
  }
  if (lowest >= 0) {
    stats.Add(ValueAt(values, lowest));
    stats.Add(ValueAt(values, highest));
  }
  return nans;
}

template <typename Number>
std::int64_t AddNumbers(const arrow::Array& values, ColumnStats& stats) {
  const char* bytes = values.data()->GetValues<char>(1, values.offset() * sizeof(Number));
  return AddExtremes(values, stats, [bytes](std::int64_t row) {
    Number value{};
    std::memcpy(&value, bytes + row * sizeof(Number), sizeof(Number));
    return value;
  });
}

// Text that compares by its first byte without a call, which decides most comparisons with an extreme.
struct QuickText {
  std::string_view text;

  bool operator<(const QuickText& other) const {
    if (text.empty() || other.text.empty()) return text.size() < other.text.size();
    if (text[0] != other.text[0])
      return static_cast<unsigned char>(text[0]) < static_cast<unsigned char>(other.text[0]);
    return text.size() == 1 ? other.text.size() > 1 : text < other.text;
  }
};

std::int64_t AddAny(const arrow::Array& values, ColumnStats& stats) {
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return AddExtremes(values, stats, [&](std::int64_t row) {
        return static_cast<const arrow::BooleanArray&>(values).Value(row);
      });
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return AddExtremes(values, stats, [&](std::int64_t row) {
        return QuickText{static_cast<const arrow::BinaryArray&>(values).GetView(row)};
      });
    case arrow::Type::FLOAT:
      return AddNumbers<float>(values, stats);
    case arrow::Type::DOUBLE:
      return AddNumbers<double>(values, stats);
    default:
      break;
  }
  switch (values.type()->byte_width()) {
    case 1:
      return AddNumbers<std::int8_t>(values, stats);
    case 2:
      return AddNumbers<std::int16_t>(values, stats);
    case 4:
      return AddNumbers<std::int32_t>(values, stats);
    case 8:
      return AddNumbers<std::int64_t>(values, stats);
    case 16:
      return AddNumbers<Int128>(values, stats);
    default:
      return 0;
  }
}

// The first `length` characters of `text`, or nothing if it has no more than that.
std::optional<std::string> Cut(const std::string& text, std::size_t length) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0xC0) != 0x80 && length-- == 0) return text.substr(0, i);
  }
  return std::nullopt;
}

// Text that sorts after every text that begins with `start`, or null if none is found. It increments the last
// byte; where that would give invalid UTF-8, it drops the last character and tries the one before.
Value Above(std::string start) {
  for (; !start.empty(); start.pop_back()) {
    const auto last = static_cast<unsigned char>(start.back());
    if (last != 0x7F && last != 0xBF) {
      ++start.back();
      return start;
    }
    while ((start.back() & 0xC0) == 0x80) start.pop_back();
  }
  return {};
}

// The same for bytes.
Value BytesAbove(std::string start) {
  while (start.ends_with('\xFF')) start.pop_back();
  if (start.empty()) return {};
  ++start.back();
  return start;
}

}  // namespace

StatsMode StatsMode::Parse(std::string_view text) {
  const std::string mode = Lower(Trim(text));
  if (mode == "full") return {};
  if (mode == "none" || mode == "counts") return {mode == "counts", false};
  constexpr std::string_view kStart = "truncate(";
  if (mode.starts_with(kStart) && mode.ends_with(')')) {
    const std::string digits = mode.substr(kStart.size(), mode.size() - kStart.size() - 1);
    const std::optional<std::size_t> length = ParseNumber<std::size_t>(digits);
    if (length > 0U) return {.length = *length};
  }
  Fail(ErrorCode::kInvalidArgument,
       "A mode of statistics cannot be {}. It takes none, counts, full or truncate(16).", Excerpt(text));
}

void ColumnStats::Add(const arrow::Array& values) {
  count_ += values.length();
  nulls_ += values.null_count();
  nans_ += AddAny(values, *this);
}

void ColumnStats::Add(const Value& value) {
  const auto* real = std::get_if<double>(&value);
  if (IsNull(value)) {
    ++nulls_;
  } else if (real != nullptr && std::isnan(*real)) {
    ++nans_;
  } else {
    if (IsNull(min_) || Compare(value, min_) < 0) min_ = value;
    if (Compare(value, max_) > 0) max_ = value;
  }
}

std::pair<Value, Value> ColumnStats::BoundsFor(const DataType& type, std::size_t length) const {
  std::pair bounds(min_, max_);
  auto& [lower, upper] = bounds;
  // Java orders -0.0 before 0.0, and either may be among the values.
  if (lower == Value(0.0)) lower = -0.0;
  if (upper == Value(0.0)) upper = 0.0;
  if (!std::holds_alternative<std::string>(lower)) return bounds;
  const auto& least = std::get<std::string>(min_);
  const auto& most = std::get<std::string>(max_);
  if (type.is_bytes())
    return {least.substr(0, length), most.size() > length ? BytesAbove(most.substr(0, length)) : max_};
  if (std::optional<std::string> start = Cut(least, length)) lower = std::move(*start);
  if (std::optional<std::string> start = Cut(most, length)) upper = Above(std::move(*start));
  return bounds;
}

}  // namespace lochan

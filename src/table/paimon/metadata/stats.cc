#include "table/paimon/metadata/stats.h"

#include <arrow/api.h>

#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "table/paimon/metadata/binary_row.h"

namespace lochan::paimon {
namespace {

// Adds the rows that hold the extremes, or a NaN.
template <typename Get>
void AddExtremes(const arrow::Array& values, ColumnStats& stats, const Get& get) {
  std::int64_t first = 0;
  while (values.IsNull(first)) ++first;
  std::int64_t lowest = first;
  std::int64_t highest = first;
  auto min = get(first);
  auto max = min;
  const bool has_nulls = values.null_count() > 0;
  for (std::int64_t row = first + 1; row < values.length(); ++row) {
    if (has_nulls && values.IsNull(row)) continue;
    const auto value = get(row);
    if constexpr (std::is_floating_point_v<decltype(min)>) {
      if (std::isnan(value)) return stats.Add(Value(double{value}));
    }
    if (value < min) std::tie(min, lowest) = std::pair(value, row);
    if (max < value) std::tie(max, highest) = std::pair(value, row);
  }
  stats.Add(ValueAt(values, lowest));
  stats.Add(ValueAt(values, highest));
}

template <typename Number>
void AddNumbers(const arrow::Array& values, ColumnStats& stats) {
  const char* bytes = values.data()->GetValues<char>(1, values.offset() * sizeof(Number));
  AddExtremes(values, stats, [bytes](std::int64_t row) {
    Number value{};
    std::memcpy(&value, bytes + row * sizeof(Number), sizeof(Number));
    return value;
  });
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
  Fail(ErrorCode::kInvalidArgument, "A stats-mode cannot be {}. It takes none, counts, full or truncate(16).",
       Excerpt(text));
}

void ColumnStats::Add(const arrow::Array& values) {
  nulls_ += values.null_count();
  if (values.null_count() == values.length()) return;
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return AddExtremes(values, *this, [&](auto row) {
        return static_cast<const arrow::BooleanArray&>(values).Value(row);
      });
    case arrow::Type::STRING:
      return AddExtremes(values, *this, [&](auto row) {
        return static_cast<const arrow::StringArray&>(values).GetView(row);
      });
    case arrow::Type::FLOAT:
      return AddNumbers<float>(values, *this);
    case arrow::Type::DOUBLE:
      return AddNumbers<double>(values, *this);
    default:
      break;
  }
  switch (values.type()->byte_width()) {
    case 1:
      return AddNumbers<std::int8_t>(values, *this);
    case 2:
      return AddNumbers<std::int16_t>(values, *this);
    case 4:
      return AddNumbers<std::int32_t>(values, *this);
    case 8:
      return AddNumbers<std::int64_t>(values, *this);
    case 16:
      return AddNumbers<Int128>(values, *this);
    default:
      unbounded_ = true;
  }
}

void ColumnStats::Add(const Value& value) {
  if (IsNull(value)) {
    ++nulls_;
    return;
  }
  const auto* real = std::get_if<double>(&value);
  unbounded_ = unbounded_ || (real != nullptr && std::isnan(*real));
  if (IsNull(min_) || Compare(value, min_) < 0) min_ = value;
  if (Compare(value, max_) > 0) max_ = value;
}

Stats ColumnStats::Encode(const std::vector<Field>& fields, std::span<const ColumnStats> columns,
                          std::span<const StatsMode> modes) {
  Stats stats;
  std::vector<Value> mins(fields.size());
  std::vector<Value> maxes(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const StatsMode mode = modes.empty() ? StatsMode() : modes[i];
    stats.null_counts.push_back(mode.counts ? std::optional(columns[i].nulls_) : std::nullopt);
    if (!mode.bounds || columns[i].unbounded_ || IsNull(columns[i].min_)) continue;
    mins[i] = columns[i].min_;
    maxes[i] = columns[i].max_;
    // Java orders -0.0 before 0.0, and either may be among the values.
    if (mins[i] == Value(0.0)) mins[i] = -0.0;
    if (maxes[i] == Value(0.0)) maxes[i] = 0.0;
    if (!fields[i].type.is_text()) continue;
    if (std::optional<std::string> start = Cut(std::get<std::string>(mins[i]), mode.length)) mins[i] = *start;
    if (std::optional<std::string> start = Cut(std::get<std::string>(maxes[i]), mode.length))
      maxes[i] = Above(std::move(*start));
    if (IsNull(maxes[i])) mins[i] = {};
  }
  stats.min = EncodeRow(fields, mins);
  stats.max = EncodeRow(fields, maxes);
  return stats;
}

Bounds BoundsOf(const Stats& stats, std::size_t position, const DataType& type,
                std::optional<std::int64_t> rows) {
  if (position >= FieldCount(stats.min) || position >= FieldCount(stats.max) || type.is_nested()) return {};
  const std::int64_t nulls =
      position < stats.null_counts.size() ? stats.null_counts[position].value_or(-1) : -1;
  Bounds bounds{DecodeField(stats.min, position, type), DecodeField(stats.max, position, type), nulls != 0,
                !rows || nulls != *rows, type.is_floating()};
  for (Value* bound : {&bounds.min, &bounds.max}) {
    if (const auto* real = std::get_if<double>(bound); real != nullptr && std::isnan(*real)) *bound = {};
  }
  return bounds;
}

}  // namespace lochan::paimon

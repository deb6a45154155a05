#include "input/cell_columns.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "format/text/json_values.h"
#include "input/plain_cells.h"

namespace lochan {
namespace {

template <typename Number>
constexpr auto kPowersOfTen = [] {
  std::array<Number, PlainDecimal::kMostDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

template <typename Builder>
constexpr bool kHoldsNumbers =
    !std::is_same_v<Builder, arrow::StringBuilder> && !std::is_same_v<Builder, arrow::Decimal128Builder>;

class ColumnAppender {
 public:
  ColumnAppender(const CellBlock& block, std::size_t position, const DataType& type, Conventions conventions,
                 bool is_json, arrow::ArrayBuilder& builder)
      : cells_(block.column(position)),
        plain_(type.is_text() ? std::span<const PlainCell>() : block.plain(position)),
        type_(type),
        conventions_(conventions),
        is_json_(is_json),
        builder_(builder) {}

  std::optional<BadCell> Run() const {
    using enum TypeKind;
    if (type_.is_text()) return AppendTexts();
    if (type_.kind == kBigInt) return AppendIntegers<arrow::Int64Builder>();
    if (type_.kind == kInt) return AppendIntegers<arrow::Int32Builder>();
    if (type_.kind == kDouble)
      return Append<arrow::DoubleBuilder>([this](std::size_t row) { return DoubleOf(row); });
    if (type_.kind == kDecimal)
      return Append<arrow::Decimal128Builder>([this](std::size_t row) { return DecimalOf(row); });
    if (type_.kind == kDate) {
      return Append<arrow::Date32Builder>([this](std::size_t row) {
        return plain_[row].is_day ? std::optional(plain_[row].day) : std::nullopt;
      });
    }
    if (type_.is_timestamp() && type_.stored_digits() == 6)
      return Append<arrow::TimestampBuilder>([this](std::size_t row) { return MicrosOf(cells_[row]); });
    for (std::size_t row = 0; row < cells_.size(); ++row) {
      if (std::optional<BadCell> bad = AppendAny(row)) return bad;
    }
    return std::nullopt;
  }

 private:
  // `plain_value` gives the value of a row whose cell has a plain spelling.
  template <typename Builder>
  std::optional<BadCell> Append(const auto& plain_value) const {
    auto& builder = static_cast<Builder&>(builder_);
    Check(builder.Reserve(std::ssize(cells_)));
    std::size_t row = 0;
    // Numbers are appended in one go, up to the first null or unusual cell.
    if constexpr (kHoldsNumbers<Builder>) {
      std::array<typename Builder::value_type, CellBlock::kMostRows> values;  // NOLINT(*-member-init)
      for (; row < cells_.size() && !cells_[row].is_null() && !cells_[row].is_nested(); ++row) {
        const auto value = plain_value(row);
        if (!value) break;
        values[row] = *value;
      }
      Check(builder.AppendValues(values.data(), static_cast<std::int64_t>(row)));
    }
    for (; row < cells_.size(); ++row) {
      const Cell& cell = cells_[row];
      if (cell.is_null()) {
        builder.UnsafeAppendNull();
      } else if (const auto value = cell.is_nested() ? std::nullopt : plain_value(row)) {
        builder.UnsafeAppend(*value);
      } else if (std::optional<BadCell> bad = AppendAny(row)) {
        return bad;
      }
    }
    return std::nullopt;
  }

  std::optional<BadCell> AppendAny(std::size_t row) const {
    const Cell& cell = cells_[row];
    const std::string_view text =
        cell.kind() == Cell::Kind::kString && !type_.is_text() ? Trim(cell.text()) : "text";
    const bool is_null = text.empty() || (!is_json_ && IsNullWord(text));
    std::string problem = cell.AsNode([&](const JsonNode& node) {
      return TryAppendJson(is_null ? nullptr : &node, type_, conventions_, builder_);
    });
    if (problem.empty()) return std::nullopt;
    return BadCell{row, std::move(problem)};
  }

  std::optional<BadCell> AppendTexts() const {
    auto& builder = static_cast<arrow::StringBuilder&>(builder_);
    std::int64_t bytes = 0;
    bool has_nested = false;
    for (const Cell& cell : cells_) {
      bytes += std::ssize(cell.text());
      has_nested = has_nested || cell.is_nested();
    }
    Check(builder.ReserveData(bytes));
    return Append<arrow::StringBuilder>(
        [&](std::size_t row) { return has_nested ? std::nullopt : std::optional(cells_[row].text()); });
  }

  template <typename Builder>
  std::optional<BadCell> AppendIntegers() const {
    using Integer = Builder::value_type;
    return Append<Builder>([this](std::size_t row) -> std::optional<Integer> {
      const PlainDecimal* number = NumberOf(row);
      if (number == nullptr || number->scale > 0 || !std::in_range<Integer>(number->unscaled()))
        return std::nullopt;
      return static_cast<Integer>(number->unscaled());
    });
  }

  // Where the decimal mark is a comma, a point separates thousands.
  const PlainDecimal* NumberOf(std::size_t row) const {
    const PlainCell& cell = plain_[row];
    return cell.is_number && (cell.number.scale == 0 || conventions_.decimal_mark != ',') ? &cell.number
                                                                                          : nullptr;
  }

  // A double holds 15 digits and these powers exactly, so the division rounds correctly.
  [[gnu::always_inline]] std::optional<double> DoubleOf(std::size_t row) const {
    const PlainDecimal* number = NumberOf(row);
    if (number == nullptr) return std::nullopt;
    if (number->whole + number->scale > 15) return ParseNumber<double>(cells_[row].text());
    const double size = static_cast<double>(number->digits) / kPowersOfTen<double>[number->scale];
    return number->is_negative ? -size : size;
  }

  std::optional<arrow::Decimal128> DecimalOf(std::size_t row) const {
    const PlainDecimal* number = NumberOf(row);
    if (number == nullptr || number->scale > type_.scale ||
        number->whole + type_.scale > std::min(type_.precision, PlainDecimal::kMostDigits))
      return std::nullopt;
    return number->unscaled() * kPowersOfTen<std::int64_t>[type_.scale - number->scale];
  }

  std::optional<std::int64_t> MicrosOf(const Cell& cell) const {
    const std::optional<PlainTimestamp> time = PlainTimestamp::Parse(cell.text());
    if (!time || time->is_utc != (type_.kind == TypeKind::kTimestampLtz) || type_.precision < 6)
      return std::nullopt;
    return time->micros;
  }

  const std::span<const Cell> cells_;
  const std::span<const PlainCell> plain_;
  const DataType& type_;
  const Conventions conventions_;
  const bool is_json_;
  arrow::ArrayBuilder& builder_;
};

}  // namespace

std::optional<BadCell> AppendCells(const CellBlock& block, std::size_t position, const DataType& type,
                                   Conventions conventions, bool is_json, arrow::ArrayBuilder& builder) {
  return ColumnAppender(block, position, type, conventions, is_json, builder).Run();
}

}  // namespace lochan

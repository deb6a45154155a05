#include "table/paimon/read/sort_keys.h"

#include <arrow/api.h>

#include <cmath>

#include "base/encoding/little_endian.h"
#include "base/errors.h"

namespace lochan::paimon {
namespace {

// Maps a fixed-width column's values to unsigned numbers of the same width that sort in the same order. A
// decimal becomes two numbers.
class OrderedBits {
 public:
  explicit OrderedBits(const arrow::Array& values)
      : values_(values),
        width_(std::max(1, values.type()->byte_width())),
        bytes_(values.data()->GetValues<char>(1, values.offset() * width_)) {}

  int width() const { return width_; }

  std::uint64_t At(std::int64_t row) const {
    switch (values_.type_id()) {
      case arrow::Type::BOOL:
        return static_cast<const arrow::BooleanArray&>(values_).Value(row) ? 1 : 0;
      case arrow::Type::FLOAT:
        return OfReal<std::uint32_t>(Load<float>(row));
      case arrow::Type::DOUBLE:
        return OfReal<std::uint64_t>(Load<double>(row));
      default:
        break;
    }
    // Flipping the sign bit makes signed numbers order as unsigned ones.
    return IntegerAt(row) ^ (std::uint64_t{1} << (8 * std::min(width_, 8) - 1));
  }

  void AppendTo(std::string& key, std::int64_t row) const {
    const auto append = [&](std::uint64_t bits, int count) {
      bits = std::byteswap(bits << (64 - 8 * count));
      key.append(reinterpret_cast<const char*>(&bits), count);
    };
    append(At(row), std::min(width_, 8));
    if (width_ > 8) append(Load<std::uint64_t>(2 * row), 8);
  }

 private:
  template <typename T>
  T Load(std::int64_t index) const {
    return LittleEndian<T>({bytes_ + index * sizeof(T), sizeof(T)});
  }

  // For a decimal, its high half.
  std::uint64_t IntegerAt(std::int64_t row) const {
    if (width_ == 8) return Load<std::uint64_t>(row);
    if (width_ == 4) return Load<std::uint32_t>(row);
    if (width_ == 2) return Load<std::uint16_t>(row);
    if (width_ == 1) return Load<std::uint8_t>(row);
    return Load<std::uint64_t>(2 * row + 1);
  }

  template <typename Bits, typename Real>
  static Bits OfReal(Real value) {
    constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
    if (std::isnan(value)) return ~Bits{0};
    const auto bits = std::bit_cast<Bits>(value == 0 ? Real{0} : value);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }

  const arrow::Array& values_;
  int width_;
  const char* bytes_;
};

// Text that is not the last column ends with two zero bytes, and its own zero bytes are escaped to sort after
// that terminator.
void AppendText(std::string& key, std::string_view text, bool last) {
  for (std::size_t zero = 0; !last && (zero = text.find('\0')) != std::string_view::npos;) {
    key.append(text.substr(0, zero + 1)).append(1, '\1');
    text.remove_prefix(zero + 1);
  }
  key.append(text).append(last ? 0 : 2, '\0');
}

}  // namespace

SortKeys::SortKeys(const arrow::ArrayVector& columns) : items_(columns[0]->length()) {
  std::vector<std::optional<OrderedBits>> fixed(columns.size());
  int width = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i]->null_count() > 0) Fail(ErrorCode::kCorrupt, "a primary key in it is null");
    if (!arrow::is_binary_like(columns[i]->type_id())) fixed[i].emplace(*columns[i]);
    width += fixed[i] ? fixed[i]->width() : 9;
  }
  for (std::uint32_t row = 0; row < items_.size(); ++row) items_[row].row = row;

  // Short keys fit in their items. Text counts as 9 bytes above, so it never does.
  if (width <= 8) {
    for (const std::optional<OrderedBits>& column : fixed) {
      const int shift = 8 * column->width() % 64;
      for (Item& item : items_) item.start = item.start << shift | column->At(item.row);
    }
    return;
  }

  ends_.reserve(items_.size() + 1);
  ends_.push_back(0);
  for (Item& item : items_) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (fixed[i]) {
        fixed[i]->AppendTo(bytes_, item.row);
      } else {
        const std::string_view text = static_cast<const arrow::BinaryArray&>(*columns[i]).GetView(item.row);
        AppendText(bytes_, text, i + 1 == columns.size());
      }
    }
    std::memcpy(&item.start, bytes_.data() + ends_.back(),
                std::min<std::size_t>(8, bytes_.size() - ends_.back()));
    item.start = std::byteswap(item.start);
    ends_.push_back(bytes_.size());
  }
}

}  // namespace lochan::paimon

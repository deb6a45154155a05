#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <vector>

namespace lochan::paimon {

/// The keys of some rows, in a form that is quick to sort. They sort as Compare() orders their values.
class SortKeys {
 public:
  /// A row, with the first bytes of its key, which mostly settle a comparison.
  struct Item {
    std::uint64_t start;
    std::uint32_t row;
  };

  /// Throws kCorrupt for a null.
  explicit SortKeys(const arrow::ArrayVector& columns);

  /// In the rows' order.
  std::vector<Item> TakeItems() { return std::move(items_); }

  bool Less(const Item& a, const Item& b) const {
    return a.start != b.start ? a.start < b.start : !ends_.empty() && Bytes(a) < Bytes(b);
  }
  bool Equal(const Item& a, const Item& b) const {
    return a.start == b.start && (ends_.empty() || Bytes(a) == Bytes(b));
  }

 private:
  std::string_view Bytes(const Item& item) const {
    return {bytes_.data() + ends_[item.row], ends_[item.row + 1] - ends_[item.row]};
  }

  std::vector<Item> items_;
  /// Both are empty if every key fits in its item.
  std::string bytes_;
  std::vector<std::size_t> ends_;
};

}  // namespace lochan::paimon

#pragma once

#include <algorithm>
#include <vector>

namespace lochan {

/// An evenly spread sample of at most `most` items. It starts with the last item.
template <typename Item>
std::vector<Item> SpreadOver(const std::vector<Item>& items, std::size_t most) {
  std::vector<Item> some;
  const std::size_t count = std::min(most, items.size());
  for (std::size_t i = 0; i < count; ++i)
    some.push_back(items[items.size() - 1 - (i == 0 ? 0 : i * (items.size() - 1) / (count - 1))]);
  return some;
}

}  // namespace lochan

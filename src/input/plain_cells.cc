#include "input/plain_cells.h"

#include <chrono>

namespace lochan {

constinit const decltype(kMonthStarts) kMonthStarts = [] {
  std::remove_const_t<decltype(kMonthStarts)> starts{};
  auto month = std::chrono::year(kFirstPlainYear) / std::chrono::January;
  for (std::int32_t& start : starts) {
    start = static_cast<std::int32_t>(std::chrono::sys_days(month / 1).time_since_epoch().count());
    month += std::chrono::months(1);
  }
  return starts;
}();

}  // namespace lochan

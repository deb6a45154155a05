#pragma once

#include "base/clock.h"
#include "table/table_handle.h"

namespace lochan {

/// How often and for how long a commit is tried again. The time counts from its construction.
class RetryLimit {
 public:
  /// Each kind has its own options for this. A timeout that is neither set nor has a default is none.
  struct Keys {
    const OptionInfo& retries;
    const OptionInfo& timeout;
    const OptionInfo& shortest_pause;
    const OptionInfo& longest_pause;
  };

  RetryLimit(const TableHandle& table, const Keys& keys) : table_(table), keys_(keys) {}

  /// Backs off before the next attempt. If the limit is reached, throws `last_failure` and names the option
  /// to raise.
  void PauseOrGiveUp(std::int64_t attempts, const Error& last_failure) const;

 private:
  const TableHandle& table_;
  Keys keys_;
  Stopwatch stopwatch_;
};

}  // namespace lochan

#include "table/snapshot/retry_limit.h"

#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/text.h"

namespace lochan {

void RetryLimit::PauseOrGiveUp(std::int64_t attempts, const Error& last_failure) const {
  const Options& options = table_.options();
  const auto duration = [&](const OptionInfo& option) {
    return std::chrono::milliseconds(options.Number(option));
  };
  const bool timed_out = (options.Has(keys_.timeout) || !keys_.timeout.default_value.empty()) &&
                         stopwatch_.elapsed() >= duration(keys_.timeout);
  if (timed_out || attempts > options.Number(keys_.retries)) {
    throw Reworded(
        last_failure, last_failure.code(),
        Format("{}\nThe commit was given up after {}. Try again, or raise '{}'.", last_failure.what(),
               Counted(attempts, "attempt"), (timed_out ? keys_.timeout : keys_.retries).key));
  }
  const BackoffPolicy backoff{duration(keys_.shortest_pause), duration(keys_.longest_pause)};
  table_.context().Sleep(backoff.AfterAttempt(attempts));
  table_.context().ThrowIfCancelled();
}

}  // namespace lochan

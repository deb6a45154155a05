#include "table/job/wait.h"

#include <set>

#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "options/option_list.h"
#include "storage/stores.h"
#include "table/abilities.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

using Partitions = std::set<Partition, PartitionLess>;

struct Poll {
  Partitions pending;
  bool saw_old_marker = false;
};

Poll PollMarkers(const WritableTable& table, Partitions pending, const WaitOptions& options) {
  Poll poll{std::move(pending)};
  for (const auto& [partition, time] :
       DoneMarkersOf(table).FindDone({poll.pending.begin(), poll.pending.end()})) {
    const bool is_old = options.newer_than_millis && time <= *options.newer_than_millis;
    poll.saw_old_marker = poll.saw_old_marker || is_old;
    if (!is_old) poll.pending.erase(partition);
  }
  return poll;
}

}  // namespace

void WaitForMarkers(const WritableTable& table, const std::vector<Partition>& partitions,
                    const WaitOptions& options) {
  using std::chrono::milliseconds;
  const Context& context = table.context();
  // A HEAD request cannot tell a missing bucket from a missing marker. A listing can.
  table.storage()->List({.prefix = JoinPath(table.location(), kMarkerName)});

  const Stopwatch stopwatch;
  const Partitions all(partitions.begin(), partitions.end());
  Poll poll{all};
  const BackoffPolicy backoff{milliseconds(75),
                              milliseconds(AbilitiesOf(table.location()).is_remote ? 5000 : 1000)};
  for (std::int64_t attempt = 1;; ++attempt) {
    const bool polls_all = poll.pending.size() == all.size();
    poll = PollMarkers(table, std::move(poll.pending), options);
    // A rerun may have deleted a marker that an earlier poll saw, so check all the partitions once more.
    if (poll.pending.empty() && !polls_all) poll = PollMarkers(table, all, options);
    if (poll.pending.empty()) return;
    context.Progress("partitions done", std::ssize(all) - std::ssize(poll.pending), std::ssize(all));
    const milliseconds left = options.timeout.value_or(milliseconds::max()) -
                              milliseconds(static_cast<std::int64_t>(stopwatch.seconds() * 1000));
    if (left <= milliseconds(0)) break;
    context.Sleep(std::min(backoff.AfterAttempt(attempt), left));
    context.ThrowIfCancelled();
  }

  std::vector<std::string> names;
  for (const Partition& values : poll.pending) names.push_back(table.Describe(values));
  const double waited = stopwatch.seconds();
  const std::string timed_out = options.timeout == milliseconds(0)
                                    ? ""
                                    : Format("Timed out after {:.{}f} s. ", waited, waited < 1 ? 1 : 0);
  std::string hint;
  if (poll.saw_old_marker) {
    hint = " A marker is there, but is not new enough.";
  } else if (!table.schema().options.Flag(option::kEndInputToDone)) {
    hint = Format(" The table does not set '{}', so its writes mark no new partition.",
                  option::kEndInputToDone.key);
  }
  Fail(ErrorCode::kTimedOut, "{}Not done in {}: {}.{}", timed_out, table.name(), JoinSome(names), hint);
}

}  // namespace lochan

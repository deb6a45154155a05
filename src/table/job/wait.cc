#include "table/job/wait.h"

#include <set>

#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "options/option_list.h"
#include "storage/stores.h"
#include "table/abilities.h"
#include "table/partition_spec.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

using Partitions = std::set<Partition, PartitionLess>;

// Looks at the markers, each time that it is asked to.
class MarkerWatch {
 public:
  MarkerWatch(Awaited awaited, const WaitOptions& options)
      : awaited_(std::move(awaited)),
        table_(*awaited_.table),
        options_(options),
        all_(awaited_.partitions.begin(), awaited_.partitions.end()),
        pending_(all_) {
    // A HEAD request cannot tell a missing bucket from a missing marker. A listing can.
    table_.storage()->List({.prefix = JoinPath(table_.location(), kMarkerName)});
  }

  bool is_remote() const { return AbilitiesOf(table_.location()).is_remote; }

  bool AreAllDone() {
    const bool polls_all = pending_.size() == all_.size();
    pending_ = NotDoneAmong(pending_);
    // A rerun may have deleted a marker that an earlier poll saw, so check all the partitions once more.
    if (pending_.empty() && !polls_all) {
      pending_ = all_;
      pending_ = NotDoneAmong(all_);
    }
    table_.context().Progress("partitions done", std::ssize(all_) - std::ssize(pending_), std::ssize(all_));
    return pending_.empty();
  }

  std::string DescribePending() const {
    std::vector<std::string> names;
    for (const Partition& values : pending_) {
      names.push_back(options_.count ? Format("{} more of the {} partitions wanted under {}",
                                              *options_.count - counts_.at(values), *options_.count,
                                              values.empty() ? table_.name() : table_.names().Display(values))
                                     : table_.Describe(values));
    }
    std::string hint;
    if (saw_old_marker_) {
      hint = " A marker is there, but is not new enough.";
    } else if (!table_.schema().options.Flag(option::kEndInputToDone)) {
      hint = Format(" The table does not set '{}', so its writes mark no new partition.",
                    option::kEndInputToDone.key);
    }
    return Format("Not done in {}: {}.{}", table_.name(), JoinSome(names), hint);
  }

 private:
  Partitions DoneAmong(const std::vector<Partition>& partitions) {
    Partitions done;
    if (partitions.empty()) return done;
    for (const auto& [partition, time] : DoneMarkersOf(table_).FindDone(partitions)) {
      const bool is_old = options_.newer_than_millis && time <= *options_.newer_than_millis;
      saw_old_marker_ = saw_old_marker_ || is_old;
      if (!is_old) done.insert(partition);
    }
    return done;
  }

  Partitions NotDoneAmong(Partitions wanted) {
    saw_old_marker_ = false;
    if (!options_.count) {
      for (const Partition& done : DoneAmong({wanted.begin(), wanted.end()})) wanted.erase(done);
      return wanted;
    }
    DoneMarkersOf(table_);  // It refuses a table without markers, even while that has no partitions.
    std::erase_if(wanted, [&](const Partition& leading) {
      return (counts_[leading] = std::ssize(DoneAmong(PartitionsUnder(table_, leading)))) >= *options_.count;
    });
    return wanted;
  }

  const Awaited awaited_;
  const WritableTable& table_;
  const WaitOptions& options_;
  const Partitions all_;
  Partitions pending_;
  std::map<Partition, std::int64_t, PartitionLess> counts_;  // How many are done under each, with a count.
  bool saw_old_marker_ = false;
};

}  // namespace

void WaitForMarkers(const Context& context, const std::function<Awaited()>& open,
                    const WaitOptions& options) {
  using std::chrono::milliseconds;
  if (options.count && *options.count < 1)
    Fail(ErrorCode::kInvalidArgument, "The count to wait for must be at least 1.");
  const Stopwatch stopwatch;
  std::optional<MarkerWatch> watch;
  bool has_looked = false;
  for (std::int64_t attempt = 1;; ++attempt) {
    std::optional<Error> outage;
    try {
      if (!watch) watch.emplace(open(), options);
      if (watch->AreAllDone()) return;
      has_looked = true;
    } catch (const Error& error) {
      // Until a look has worked, a failure that is not known to pass may be a wrong address.
      if (error.code() != ErrorCode::kIo || (!has_looked && !IsTransient(error))) throw;
      outage = error;
    }
    const milliseconds left = options.timeout.value_or(milliseconds::max()) -
                              milliseconds(static_cast<std::int64_t>(stopwatch.seconds() * 1000));
    if (left <= milliseconds(0) && outage) throw Error(*outage);
    if (left <= milliseconds(0)) break;
    if (outage) context.Warn(Format("{} Still waiting.", outage->what()));
    const BackoffPolicy backoff{milliseconds(75), milliseconds(!watch || watch->is_remote() ? 5000 : 1000)};
    context.Sleep(std::min(backoff.AfterAttempt(attempt), left));
    context.ThrowIfCancelled();
  }
  const double waited = stopwatch.seconds();
  Fail(ErrorCode::kTimedOut, "{}{}",
       options.timeout == milliseconds(0) ? ""
                                          : Format("Timed out after {:.{}f} s. ", waited, waited < 1 ? 1 : 0),
       watch.value().DescribePending());
}

}  // namespace lochan

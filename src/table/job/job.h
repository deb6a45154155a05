#pragma once

#include <future>
#include <thread>

#include "base/clock.h"
#include "table/job/recovery.h"
#include "table/table_handle.h"

namespace lochan {

/// A process at work on a table. While it lives it keeps a heartbeat, the file `_lochan/jobs/<id>`, by which
/// others tell whether to wait for it or to clean up after it. No guarantee rests on their judging that
/// rightly.
class Job {
 public:
  /// The first beat is written in the background. `table` must outlive the job.
  explicit Job(const TableHandle& table) : Job(table, table.NewJobId()) {}
  Job(const TableHandle& table, std::string id);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  /// Deletes the heartbeat; or, after LeaveTraces(), keeps it and says in it that the job has ended.
  ~Job();

  /// A UUID of version 8 with a fixed fourth group, which sets lochan's files apart from those that other
  /// tools name alike.
  static std::string NewId();
  const std::string& id() const { return id_; }

  /// Returns once the heartbeat is stored, or throws why it is not. Thread-safe.
  void WaitUntilKnown() const { known_.get(); }

  std::chrono::milliseconds age() const { return std::chrono::milliseconds(NowMillis() - begun_millis_); }

  /// The longest time between two beats so far, or since the last.
  std::chrono::milliseconds longest_silence() const;
  std::chrono::milliseconds lease() const { return lease_; }

  /// Milliseconds since 1970 by the store's clock, which stamps the heartbeats.
  std::int64_t StoreTime() const;

  /// Says that some staged files may be left, for `lochan recover` to find. Thread-safe.
  void LeaveTraces() { leaves_traces_ = true; }

 private:
  void Beat(const std::stop_token& stop, std::promise<void> known);
  std::string Text(bool ended) const;

  const TableHandle& table_;
  const std::string id_;
  const std::chrono::milliseconds lease_;
  const std::int64_t begun_millis_ = NowMillis();
  std::atomic<std::int64_t> last_beat_millis_ = NowMillis();
  std::atomic<std::int64_t> longest_gap_millis_ = 0;
  std::atomic<bool> leaves_traces_ = false;
  mutable std::optional<std::int64_t> clock_offset_;
  std::shared_future<void> known_;
  std::jthread beating_;
};

/// Starts a job that has no one process. Its one beat lasts for `lease`.
void StartSharedJob(const TableHandle& table, const std::string& id, std::chrono::milliseconds lease);

/// What to search for the files that jobs stage for `root`, and a job's directory in that on local disk.
std::string StagingPlaceOf(const std::string& root);
std::string StagingDirectoryIn(const std::string& place, std::string_view job);

/// The part of a job's id that the names of its files contain.
inline std::string_view MarkOfJob(std::string_view id) { return id.substr(0, 23); }

/// Another id with the same mark, so that no two attempts at a task name their files alike.
std::string NewIdWithMarkOf(std::string_view id);

/// The mark in a file's name, or nothing if no job of lochan's made it.
std::string_view FindJobMark(std::string_view name);

bool IsJobId(std::string_view text);

/// The jobs that have a heartbeat, live or not.
std::vector<std::string> ListJobs(const TableHandle& table);
std::string HeartbeatPath(const TableHandle& table, std::string_view job);

/// While this file is there, no job with that job's mark commits to the snapshot table in `location`.
std::string RevocationPath(std::string_view location, std::string_view job);

/// Where the jobs that are making or dropping the table in `location` say so, each in a file named by its id.
inline std::string ClaimsPrefix(std::string_view location) { return JoinPath(location, "_lochan/claims/"); }

/// Tells dead jobs from live ones. A job is dead if it has ended, if its process was on this machine and is
/// gone, or if it has been silent for its lease.
class JobLiveness {
 public:
  /// Silence is measured by the store's clock. Only with `own` is that so on a network file system too.
  /// `patience` overrides the jobs' leases.
  JobLiveness(const TableHandle& table, const Job* own,
              std::optional<std::chrono::milliseconds> patience = {})
      : table_(table), own_(own), patience_(patience) {}

  struct Status {
    bool dead = false;
    std::string who;  ///< `process 12 on host-a`
  };

  Status Check(const std::string& job);

  /// Who has one of the table's other jobs that may be alive, if any is.
  std::optional<std::string> FindLiveJob();

 private:
  const TableHandle& table_;
  const Job* own_;
  std::optional<std::chrono::milliseconds> patience_;
  /// How long each heartbeat has been seen unchanged, which holds whatever the clocks say.
  std::map<std::pair<std::string, std::int64_t>, Stopwatch> watched_;
};

/// Paces the looks at what another job is doing to a table.
class CommitWaiter {
 public:
  explicit CommitWaiter(const TableHandle& table) : table_(table) {}

  /// Sleeps a little longer each time, and soon says who is waited for. Throws at `commit-wait-timeout`.
  void Pause(std::string_view who);

 private:
  const TableHandle& table_;
  Stopwatch stopwatch_;
  std::int64_t looks_ = 0;
  bool told_ = false;
};

}  // namespace lochan

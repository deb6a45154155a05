#pragma once

#include <future>
#include <thread>

#include "base/clock.h"
#include "table/job/recovery.h"
#include "table/table_handle.h"

namespace lochan {

/// A process at work on a table. While it lives it keeps a heartbeat, the file `_lochan/jobs/<id>`, from
/// which other jobs tell whether to wait for it or to clean up after it. No guarantee depends on their being
/// right.
class Job {
 public:
  /// The first beat is written in the background. `table` must outlive the job.
  explicit Job(const TableHandle& table) : Job(table, table.NewJobId()) {}
  Job(const TableHandle& table, std::string id);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  /// Deletes the heartbeat; or, after KeepHeartbeat(), keeps it and says in it that the job has ended.
  ~Job();

  /// A UUID of version 8 with a fixed fourth group, which sets lochan's files apart from those that other
  /// tools name alike.
  static std::string NewId();
  const std::string& id() const { return id_; }

  /// Returns once the first heartbeat is stored, or throws the error that prevented that. Thread-safe.
  void AwaitFirstHeartbeat() const { known_.get(); }

  std::chrono::milliseconds age() const { return std::chrono::milliseconds(NowMillis() - begun_millis_); }

  /// The longest time between two beats so far, or since the last.
  std::chrono::milliseconds longest_silence() const;
  std::chrono::milliseconds lease() const { return lease_; }

  /// Milliseconds since 1970 by the store's clock, which stamps the heartbeats.
  std::int64_t StoreTime() const;

  /// Says that some staged files may be left, for `lochan recover` to find. Thread-safe.
  void KeepHeartbeat() { keeps_heartbeat_ = true; }

 private:
  void Beat(const std::stop_token& stop, std::promise<void> known);
  std::string Text(bool ended) const;

  const TableHandle& table_;
  const std::string id_;
  const std::chrono::milliseconds lease_;
  const std::int64_t begun_millis_ = NowMillis();
  std::atomic<std::int64_t> last_beat_millis_ = NowMillis();
  std::atomic<std::int64_t> longest_gap_millis_ = 0;
  std::atomic<bool> keeps_heartbeat_ = false;
  mutable std::optional<std::int64_t> clock_offset_;
  std::shared_future<void> known_;
  std::jthread beating_;
};

/// Starts a job that many processes share. Its heartbeat is written once, and is valid for `lease`.
void StartSharedJob(const TableHandle& table, const std::string& id, std::chrono::milliseconds lease);

/// The first gives the directory to search for the files that jobs stage for `root`. The second gives one
/// job's staging directory in that place, on local disk.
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

/// The directory of the claims on `location`: one file, named by its id, for each job that is creating or
/// dropping the table there. See DirectoryClaim.
inline std::string ClaimsPrefix(std::string_view location) { return JoinPath(location, "_lochan/claims/"); }

/// Tells dead jobs from live ones. A job is dead if it has ended, if its process was on this machine and is
/// gone, or if it has been silent for its lease.
class JobLiveness {
 public:
  /// Silence is measured by the store's clock. On a network file system that needs `own`, whose heartbeat
  /// shows the server's time. `lease_override` replaces the lease that each job has declared.
  JobLiveness(const TableHandle& table, const Job* own,
              std::optional<std::chrono::milliseconds> lease_override = {})
      : table_(table), own_(own), lease_override_(lease_override) {}

  struct Status {
    bool dead = false;
    std::string who;  ///< `process 12 on host-a`
  };

  Status Check(const std::string& job);

  /// Describes, as Status::who, one of the table's other jobs that may be alive. Nothing if there is none.
  std::optional<std::string> FindLiveJob();

 private:
  const TableHandle& table_;
  const Job* own_;
  std::optional<std::chrono::milliseconds> lease_override_;
  /// How long each heartbeat has been seen unchanged. This measure does not depend on clocks agreeing.
  std::map<std::pair<std::string, std::int64_t>, Stopwatch> watched_;
};

/// The backoff between polls, for a job that waits for another job's work on a table.
class CommitWaiter {
 public:
  explicit CommitWaiter(const TableHandle& table) : table_(table) {}

  /// Sleeps a little longer each time. After a second it warns, once, that it waits for `who`. Throws at
  /// `commit-wait-timeout`.
  void Pause(std::string_view who);

 private:
  const TableHandle& table_;
  Stopwatch stopwatch_;
  std::int64_t polls_ = 0;
  bool warned_ = false;
};

}  // namespace lochan

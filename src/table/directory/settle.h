#pragma once

#include "table/directory/finish.h"

namespace lochan {

/// Paces the looks at another job's open commit.
class Vigil {
 public:
  explicit Vigil(const DirectoryTable& table) : table_(table) {}

  /// Sleeps a little longer each time, and soon says who is waited for. Throws at `commit-wait-timeout`.
  void Pause(std::string_view who);

 private:
  const DirectoryTable& table_;
  Stopwatch stopwatch_;
  std::int64_t pause_millis_ = 2;
  bool told_ = false;
};

/// Waits until no commit is open, and returns the listing that showed it. A commit whose job is dead is taken
/// over: aborted if it was undecided, and else finished or, if it cannot be, marked as stuck. The caller
/// holds `lock`.
LogState Settle(const CommitLog& log, const Job& job, Lock& lock, const Recovery& request);

/// For a writer, which tells what it recovered as warnings.
Recovery WarnOfRecovery(const DirectoryTable& table);
/// The same as Settle(), with a job and a lock of its own.
void SettleOnTheWay(const DirectoryTable& table);

/// Says that a stuck commit is in the way, why, and what to do.
[[noreturn]] void FailStuck(const DirectoryTable& table, std::int64_t number, std::string_view why,
                            const std::vector<DirectoryChange>& in_the_way);

}  // namespace lochan

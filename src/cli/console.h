#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "base/clock.h"
#include "lochan/lake.h"

namespace lochan {

/// Says that the outcome is unknown, and exits with code 3 without any clean-up. Safe in a signal handler.
[[noreturn]] void EndAtOnce();

/// Standard error: warnings, summaries, failures and, on a terminal, a progress line for long statements.
/// It also ends the process, if a statement that was interrupted twice does not stop.
class Console final : public Listener {
 public:
  /// With `logs_json`, each message is a line with one JSON object, and there is no progress line.
  Console(const Cancellation& cancellation, bool logs_json);

  void OnWarning(std::string_view message) override;
  void OnProgress(std::string_view activity, std::int64_t done, std::int64_t total) override;

  /// Progress is shown between these two.
  void StartStatement();
  void StopProgress();

  void Say(std::string_view line);
  void Report(const Result& result);
  void Report(const Error& error);

 private:
  void Tick();
  void WatchCancellation();
  void Erase();
  void Log(std::string_view level, std::string_view message) const;

  const Cancellation& cancellation_;
  const bool logs_json_;
  const bool terminal_;
  std::mutex mutex_;
  std::set<std::string, std::less<>> warned_;
  std::optional<Stopwatch> running_;
  std::string activity_;
  std::int64_t done_ = 0;
  std::int64_t total_ = 0;
  bool line_shown_ = false;
  int requests_seen_ = 0;
  std::optional<Stopwatch> stopping_;  ///< Since the last request to stop, until it is found to be slow.
  std::jthread ticker_;
};

}  // namespace lochan

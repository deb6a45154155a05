#include "cli/console.h"

#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <tuple>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "cli/json_reports.h"
#include "table/change/row_counts.h"

namespace lochan {
namespace {

void Print(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

// `note` is the statement's own sentence, if it has one.
std::string Describe(const WriteSummary& write, const std::string& note) {
  if (write.landed_before)
    return Format("This write to {} has already landed, so it was not repeated.", write.table);
  std::string text = Format("Wrote {} in {} ({}) to ", Counted(write.rows, "row"),
                            Counted(write.files, "file"), FormatBytes(write.bytes));
  if (!write.partitions.empty()) text += Counted(std::ssize(write.partitions), "partition") + " of ";
  text += write.table;

  std::string deleted = Counted(write.deleted_files, "file");
  if (write.deleted_rows > 0) deleted = Format("{} in {}", Counted(*write.deleted_rows, "row"), deleted);
  if (write.deleted_files > 0) text += ", replacing " + deleted;
  if (write.marked_partitions > 0)
    text += Format(", and marked {} done",
                   write.partitions.empty() ? "it" : std::to_string(write.marked_partitions));

  // A write that only deleted gets another sentence.
  if (write.files == 0)
    text = Format("Wrote no rows to {}, and deleted {}{}", write.table, deleted,
                  write.marked_partitions > 0 ? "; marked done" : "");
  if (write.updated_rows) {
    text = DescribeChange({*write.inserted_rows, *write.updated_rows, write.deleted_rows}, write.table,
                          Tense::kPast);
    const std::string old_files = Counted(write.deleted_files, "file");
    if (write.deleted_files > 0)
      text += write.files > 0 ? Format(", replacing {} by {}", old_files, write.files)
                              : ", removing " + old_files;
  }

  if (!note.empty() && !write.version) return note;
  if (!note.empty()) text = note.substr(0, note.size() - 1);

  if (write.snapshot_id) text += Format(", as snapshot {}", *write.snapshot_id);
  if (write.attempts > 1) text += Format(", at attempt {}", write.attempts);
  if (write.version) text += Format(". This made version {}", *write.version);
  std::vector<std::string> phases;
  phases.reserve(write.phases.size());
  for (const WriteSummary::Phase& phase : write.phases)
    phases.push_back(Format("{} {:.{}f} s", phase.name, phase.seconds, write.snapshot_id ? 4 : 2));
  return Format("{}.\n  {}", text, Join(phases, ", "));
}

}  // namespace

void EndAtOnce() {
  constexpr std::string_view kText =
      "error: Ended without waiting. If a write was under way its outcome is unknown, and nothing is lost: "
      "run `lochan recover`.\n";
  // Write only if that cannot block, since the reader of standard error may have stopped reading.
  if (pollfd output{STDERR_FILENO, POLLOUT, 0}; poll(&output, 1, 0) == 1)
    std::ignore = write(STDERR_FILENO, kText.data(), kText.size());
  _exit(3);
}

Console::Console(const Cancellation& cancellation, bool logs_json)
    : cancellation_(cancellation),
      logs_json_(logs_json),
      terminal_(!logs_json && isatty(STDERR_FILENO) != 0),
      ticker_([this](const std::stop_token& stop) {
        std::condition_variable_any never;
        std::unique_lock lock(mutex_);
        while (!never.wait_for(lock, stop, std::chrono::milliseconds(200),
                               [&] { return stop.stop_requested(); }))
          Tick();
      }) {}

void Console::OnWarning(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  if (!warned_.emplace(message).second) return;
  constexpr std::size_t kMostShown = 50;
  Erase();
  if (warned_.size() <= kMostShown) Log("warning", message);
  if (warned_.size() == kMostShown + 1) Log("warning", "There are more warnings, which are not shown.");
}

void Console::OnProgress(std::string_view activity, std::int64_t done, std::int64_t total) {
  const std::scoped_lock lock(mutex_);
  activity_ = activity;
  done_ = done;
  total_ = total;
}

void Console::StartStatement() {
  const std::scoped_lock lock(mutex_);
  warned_.clear();
  running_.emplace();
  activity_.clear();
  requests_seen_ = 0;
  stopping_.reset();
}

void Console::StopProgress() {
  const std::scoped_lock lock(mutex_);
  running_.reset();
  Erase();
}

void Console::Say(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  Erase();
  Log("info", line);
}

void Console::Log(std::string_view level, std::string_view message) const {
  Print(logs_json_ ? LogLine(level, message)
                   : Format("{}{}\n", level == "warning" ? "warning: " : "", EscapeControls(message)));
}

void Console::Report(const Result& result) {
  if (result.write) {
    Say(Describe(*result.write, result.note));
  } else if (!result.note.empty()) {
    Say(result.note);
  }
}

void Console::Report(const Error& error) {
  constexpr std::size_t kMostShown = 5;
  StopProgress();
  if (logs_json_) return Print(LogLine(error));
  Say(Format("error: {}", error.what()));
  const std::vector<std::string>& others = error.attached();
  // Show the first few and the last. Failures to clean up come last, and matter more than yet another
  // timeout.
  for (std::size_t i = 0; i < others.size(); ++i) {
    if (i + 1 < kMostShown || i + 1 == others.size()) Say("  also: " + others[i]);
    if (i + 1 == kMostShown && others.size() > kMostShown)
      Say(Format("  also: {} more failures", others.size() - kMostShown));
  }
}

// Called with the mutex held.
void Console::Tick() {
  if (!running_) return;
  WatchCancellation();
  if (!terminal_ || running_->seconds() < 1) return;
  std::string line = Format("\r\033[K{:.0f} s", running_->seconds());
  if (!activity_.empty()) line += Format("  {}: {}", activity_, done_);
  if (!activity_.empty() && total_ > 0) line += Format(" of {} ({}%)", total_, 100 * done_ / total_);
  Print(line);
  line_shown_ = true;
}

// Reports on a cancellation, and ends the process if a repeated one takes too long. Stopping can be slow: a
// request that was sent cannot be recalled, and a silent store holds it until its timeout.
void Console::WatchCancellation() {
  constexpr double kPatienceSeconds = 5;
  const int requests = cancellation_.requests();
  if (requests > requests_seen_) {
    Erase();
    if (requests_seen_ == 0)
      Log("info", "Stopping. A commit that is decided is finished first; interrupt again to stop it too.");
    requests_seen_ = requests;
    stopping_.emplace();
  }
  if (!stopping_ || stopping_->seconds() < kPatienceSeconds) return;
  stopping_.reset();
  Erase();
  if (requests > 1) EndAtOnce();
  Log("info", "Still stopping. Interrupt again to give up waiting; `lochan recover` then tidies up.");
}

void Console::Erase() {
  if (std::exchange(line_shown_, false)) Print("\r\033[K");
}

}  // namespace lochan

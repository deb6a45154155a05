#include "table/directory/settle.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/catalog_options.h"
#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "table/directory/inspect.h"

namespace lochan {
namespace {

using enum LogEntry::Decision;

class Takeover {
 public:
  Takeover(const CommitLog& log, const CommitRecord& record, Tenure tenure, const Job& job, Lock& lock,
           const Recovery& request)
      : log_(log),
        table_(log.table()),
        record_(record),
        tenure_(tenure),
        job_(job),
        lock_(lock),
        request_(request) {}

  // Only a commit's own writer ever says go.
  void Run(const std::string& who) {
    const LogEntry::Decision decision = log_.Decide(tenure_.number, kAbort);
    const LogState state = log_.List();
    if (!tenure_.IsCurrent(state)) return;
    what_ = std::format("commit {} to {}, which {} left open", tenure_.number,
                        DescribeChanges(table_, record_.changes), who);
    decision == kGo ? Finish(state) : Abort(state);
  }

 private:
  void Abort(const LogState& state) const {
    Completion completion(log_, record_, tenure_, job_, lock_);
    completion.RestoreMarkers();
    std::vector<const StagedFile*> files;
    for (const DirectoryChange& change : record_.changes) {
      for (const StagedFile& file : change.new_files) files.push_back(&file);
    }
    if (record_.staged_by == record_.job) DiscardStaged(table_, files);
    completion.Close(state, CommitLog::Outcome::kAborted);
    request_.report("abort", what_ + "; it had changed no rows");
  }

  void Finish(const LogState& state) const {
    const bool published = state.open()->published;
    const Inspection found = published ? Inspection{record_} : Inspect(table_, record_);
    if (!found.Obstacle().empty()) return GiveUp(found.Obstacle());
    Completion completion(log_, found.rest, tenure_, job_, lock_);
    try {
      std::vector<WriteSummary::Phase> phases;
      if (!published) SyncWhatWasDone();
      if (!published && !completion.Apply(phases)) return;
    } catch (const Error& error) {
      // These do not pass by themselves, and must not hold up the writers of other partitions.
      using enum ErrorCode;
      if (!std::ranges::contains(std::array{kPermissionDenied, kNotFound, kCorrupt}, error.code())) throw;
      return GiveUp(error.what());
    }
    try {
      if (!completion.Mark()) return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kPermissionDenied) throw;
      table_.context().Warn(
          std::format("{} Mark those partitions with CALL sys.mark_partition_done.", error.what()));
    }
    completion.Close(state, CommitLog::Outcome::kPublished);
    request_.report("finish", what_ + "; its rows are published");
  }

  // The dead job may have deleted and renamed files without syncing their directories.
  void SyncWhatWasDone() const {
    std::set<std::string_view> directories;
    for (const DirectoryChange& change : record_.changes) {
      directories.insert(change.path);
      for (const FileInfo& file : change.old_files) directories.insert(ParentOf(file.path));
    }
    for (const std::string_view directory : directories)
      table_.storage()->SyncDirectory(std::string(directory));
  }

  // What looks like another tool's doing may be that of a later commit.
  void GiveUp(const std::string& why) const {
    if (!tenure_.IsCurrent(log_.List())) return;
    log_.MarkStuck(tenure_.number, why);
    request_.report("stop", std::format("at {}: {}", what_, why));
  }

  const CommitLog& log_;
  const DirectoryTable& table_;
  const CommitRecord& record_;
  const Tenure tenure_;
  const Job& job_;
  Lock& lock_;
  const Recovery& request_;
  std::string what_;
};

}  // namespace

void Vigil::Pause(std::string_view who) {
  const std::int64_t limit = table_.options().Number(option::kCommitWaitTimeout);
  if (stopwatch_.seconds() * 1000 >= static_cast<double>(limit)) {
    Fail(ErrorCode::kLockUnavailable,
         "{} has been in a commit for {:.0f} s, now by {}. Try again later, or raise '{}'.", table_.name(),
         stopwatch_.seconds(), who, option::kCommitWaitTimeout.key);
  }
  if (stopwatch_.seconds() >= 1 && !std::exchange(told_, true))
    table_.context().Warn(std::format("Waiting for {} to finish its commit to {}.", who, table_.name()));
  pause_millis_ = std::min<std::int64_t>(pause_millis_ * 3 / 2, IsObjectPath(table_.location()) ? 1000 : 50);
  table_.context().Sleep(std::chrono::milliseconds(pause_millis_ / 2 + RandomBits() % pause_millis_));
  table_.context().ThrowIfCancelled();
}

LogState Settle(const CommitLog& log, const Job& job, Lock& lock, const Recovery& request) {
  Coroner coroner(log.table(), &job, request.older_than);
  Vigil vigil(log.table());
  while (true) {
    LogState state = log.List();
    const LogEntry* open = state.open();
    if (open == nullptr) return state;
    const std::optional<std::string> owner = log.OwnerOf(*open);
    const std::shared_ptr<const CommitRecord> record = log.Read(open->number);
    const Coroner::Verdict verdict = owner ? coroner.Examine(*owner) : Coroner::Verdict{false, "another job"};
    if (!record || (!verdict.dead && owner != job.id())) {
      vigil.Pause(verdict.who);
      continue;
    }
    // A job that has closed its commit and gone looks dead too.
    if (!Tenure{open->number, open->takeovers}.IsCurrent(log.List())) continue;
    const Tenure tenure{open->number, open->takeovers + 1};
    const CommitRecord checked = log.Remainder(*open);
    job.WaitUntilKnown();
    if (!log.TakeOver(tenure, job.id())) continue;
    try {
      Takeover(log, checked, tenure, job, lock, request).Run(verdict.who);
    } catch (const Error& error) {
      throw Reworded(
          error, error.code() == ErrorCode::kCommitUnknown ? ErrorCode::kIo : error.code(),
          std::format("{}\nThe earlier commit {} to {} is still open, and nothing of it is lost. Run "
                      "`lochan recover {}` when the cause has passed.",
                      error.what(), tenure.number, log.table().name(), log.table().name()));
    }
  }
}

Recovery WarnOfRecovery(const DirectoryTable& table) {
  return {.report = [&table](std::string_view action, const std::string& what) {
    table.context().Warn(std::format("Had to {} {}{}", action, what, what.ends_with('.') ? "" : "."));
  }};
}

void SettleOnTheWay(const DirectoryTable& table) {
  const Job job(table);
  const std::unique_ptr<Lock> lock = table.NewLock(job.id());
  lock->Run([&] { Settle(CommitLog(table), job, *lock, WarnOfRecovery(table)); });
}

void FailStuck(const DirectoryTable& table, std::int64_t number, std::string_view why,
               const std::vector<DirectoryChange>& in_the_way) {
  Fail(ErrorCode::kCorrupt,
       "Commit {0} to {1} cannot be finished, and holds {2}. {3}\nOverwrite what it holds; or remove the "
       "cause and "
       "run `lochan recover {1}`; or give it up with `lochan recover {1} --abandon`.",
       number, table.name(), DescribeChanges(table, in_the_way), why);
}

}  // namespace lochan

#include "table/directory/commit/settle.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/commit/inspect.h"
#include "table/directory/history/kept_files.h"

namespace lochan {
namespace {

using enum LogEntry::Decision;

// Ends a dead job's commit, which this job has just taken over.
class Takeover {
 public:
  Takeover(const CommitLog& log, const CommitRecord& record, CommitOwnership ownership, const Job& job,
           Lock& lock, const Recovery& request)
      : log_(log),
        table_(log.table()),
        record_(record),
        ownership_(ownership),
        job_(job),
        lock_(lock),
        request_(request) {}

  // Only a commit's own writer may decide "go", so an undecided commit is aborted. The exception is a commit
  // that creates its table, if the catalog has that table.
  void Run(const LogEntry& open, const std::string& who) {
    what_ = Format("commit {} to {}, which {} left open", ownership_.number,
                   DescribeChanges(table_, record_.changes), who);
    const bool has_created = !record_.creates.empty() && record_.creates == table_.definition().id;
    // Changed files without a decision mean that the decision was lost, and an abort would leave half a
    // commit. But a stalled writer may have woken and decided since the listing, so the log is listed again.
    if (open.decision == kNone && !has_created && record_.covers.empty() && ShowsDecision(table_, record_)) {
      const LogState state = log_.List();
      if (ownership_.IsCurrent(state) && state.open()->decision == kNone)
        return GiveUp("It has begun to change files, but its decision is missing from the log.");
    }

    const LogEntry::Decision decision = log_.Decide(ownership_.number, has_created ? kGo : kAbort);
    const LogState state = log_.List();
    if (!ownership_.IsCurrent(state)) return;
    if (decision == kGo) {
      Finish(state);
    } else {
      Abort();
    }
  }

 private:
  void Abort() const {
    Completion completion(log_, record_, ownership_, job_, lock_);
    completion.RestoreMarkers();
    std::vector<const StagedFile*> files;
    for (const DirectoryChange& change : record_.changes) {
      for (const StagedFile& file : change.new_files) files.push_back(&file);
    }
    if (record_.staged_by == record_.job) DiscardStaged(table_, files);
    if (record_.staged_by == record_.job && record_.keeping != CommitRecord::Keeping::kNotAtAll)
      DeleteKeptFiles(table_, record_, Held::kDelete);
    completion.Close(CommitLog::Outcome::kAborted);
    request_.report("abort", what_ + "; it had changed no rows");
  }

  void Finish(const LogState& state) const {
    const bool published = state.open()->published;
    const Inspection found = published ? Inspection{record_} : Inspect(table_, record_);
    if (!found.Obstacle().empty()) return GiveUp(found.Obstacle());
    Completion completion(log_, found.rest, ownership_, job_, lock_);
    try {
      std::vector<WriteSummary::Phase> phases;
      if (!published) {
        SyncWhatWasDone();
        if (!completion.Apply(phases)) return;
      }
    } catch (const Error& error) {
      if (!IsPermanent(error)) throw;
      return GiveUp(error.what());
    }
    try {
      if (!completion.Mark()) return;
    } catch (const Error& error) {
      if (!IsPermanent(error)) throw;
      table_.context().Warn(
          Format("{} Mark those partitions with CALL sys.mark_partition_done.", error.what()));
    }

    completion.Close(CommitLog::Outcome::kPublished);
    log_.NoteFinished(ownership_.number);
    request_.report("finish", what_ + "; its rows are published");
  }

  // A permanent failure makes the commit stuck, so that it does not block the writers of other partitions. An
  // I/O error may or may not be permanent; the user says that it is by passing --abandon.
  bool IsPermanent(const Error& error) const {
    using enum ErrorCode;
    if (error.code() == kIo) return request_.abandon && !IsTransient(error);
    return std::ranges::contains(
        std::array{kPermissionDenied, kNotFound, kCorrupt, kUnsupported, kInvalidArgument, kAlreadyExists},
        error.code());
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

  // Marks the commit as stuck, but only if this job still owns it. Otherwise, what looked like another tool's
  // files may be those of a later commit.
  void GiveUp(const std::string& why) const {
    if (!ownership_.IsCurrent(log_.List())) return;
    log_.MarkStuck(ownership_.number, why);
    request_.report("stop", Format("at {}: {}", what_, why));
  }

  const CommitLog& log_;
  const DirectoryTable& table_;
  const CommitRecord& record_;
  const CommitOwnership ownership_;
  const Job& job_;
  Lock& lock_;
  const Recovery& request_;
  std::string what_;
};

}  // namespace

LogState Settle(const CommitLog& log, const Job& job, Lock& lock, const Recovery& request) {
  JobLiveness liveness(log.table(), &job, request.older_than);
  CommitWaiter waiter(log.table());
  while (true) {
    LogState state = log.List();
    const LogEntry* open = state.open();
    if (open == nullptr) return state;
    const std::optional<std::string> owner = log.OwnerOf(*open);
    const std::shared_ptr<const CommitRecord> record = log.Read(open->number);
    const JobLiveness::Status status =
        owner ? liveness.Check(*owner) : JobLiveness::Status{false, "another job"};
    const bool has_live_owner = !status.dead && owner != job.id();
    if (record && has_live_owner && request.abandon) FailAlive(log.table(), open->number, status.who);
    if (!record || has_live_owner) {
      waiter.Pause(status.who);
      continue;
    }

    // A job that has closed its commit and exited looks dead too, so check that the commit is still open.
    if (!CommitOwnership{open->number, open->takeovers}.IsCurrent(log.List())) continue;
    const CommitOwnership ownership{open->number, open->takeovers + 1};
    const CommitRecord checked = log.Remainder(*open);
    // Another job's creation may be aborted only if its table is not in the catalog.
    if (!checked.creates.empty()) log.table().CheckDefinition();
    job.AwaitFirstHeartbeat();

    if (!log.TakeOver(ownership, job.id())) continue;
    try {
      Takeover(log, checked, ownership, job, lock, request).Run(*open, status.who);
    } catch (const Error& error) {
      throw Reworded(error, error.code() == ErrorCode::kCommitUnknown ? ErrorCode::kIo : error.code(),
                     Format("{}\nThe earlier commit {} to {} is still open, and nothing of it is lost. Run "
                            "`lochan recover {}` when the cause has passed.",
                            error.what(), ownership.number, log.table().name(), log.table().name()));
    }
  }
}

Recovery WarnOfRecovery(const DirectoryTable& table) {
  return {.report = [&table](std::string_view action, const std::string& what) {
    table.context().Warn(Format("Had to {} {}{}", action, what, what.ends_with('.') ? "" : "."));
  }};
}

void SettleWithOwnJob(const DirectoryTable& table) {
  const Job job(table);
  const std::unique_ptr<Lock> lock = table.NewLock(job.id());
  lock->Run([&] { Settle(CommitLog(table), job, *lock, WarnOfRecovery(table)); });
}

void DirectoryTable::AwaitCommit() const {
  // A live writer is waited for without a heartbeat or the lock, so that this needs no right to write.
  const CommitLog log(*this);
  JobLiveness liveness(*this, nullptr);
  const LogState first = log.List();
  if (first.open() == nullptr) return;
  CommitWaiter waiter(*this);
  while (true) {
    const LogState state = log.List();
    if (state.open() == nullptr || state.newest() != first.newest()) return;
    const JobLiveness::Status status = liveness.Check(log.OwnerOf(*state.open()).value_or("unknown"));
    if (status.dead) return SettleWithOwnJob(*this);
    waiter.Pause(status.who);
  }
}

void FailAlive(const DirectoryTable& table, std::int64_t number, std::string_view who) {
  Fail(ErrorCode::kConflict,
       "Commit {} to {} was not abandoned: {} may be alive, and could still delete files. Stop that job or "
       "wait for it; if it is gone, add --older-than.",
       number, table.name(), who);
}

void FailStuck(const DirectoryTable& table, std::int64_t number, std::string_view why,
               const std::vector<DirectoryChange>& in_the_way) {
  Fail(ErrorCode::kCorrupt,
       "Commit {0} to {1} cannot be finished, and holds {2}. {3}\nOverwrite what it holds; or remove the "
       "cause and run {4}; or give it up with `lochan recover {5} --abandon`.",
       number, table.name(), DescribeChanges(table, in_the_way), why, table.RecoverCommand(),
       table.has_definition() ? table.name() : "TABLE");
}

}  // namespace lochan

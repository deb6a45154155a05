#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/commit/commit.h"
#include "table/directory/commit/inspect.h"
#include "table/directory/commit/settle.h"
#include "table/directory/commit/undo_stuck.h"
#include "table/directory/history/expiry.h"
#include "table/job/sweep.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

using enum DirectoryChange::Data;

// Salvage() for a change of rows that has begun. Any of its new files may hold the last copy of rows of any
// partition, so all that are left are published. If one is lost, the old files that are left stay too.
void SalvageRewrite(const DirectoryTable& table, const std::vector<Inspection::Finding>& findings,
                    bool any_lost, CommitRecord& record, std::vector<std::string>& losses) {
  for (std::size_t i = 0; i < record.changes.size(); ++i) {
    DirectoryChange& change = record.changes[i];
    const auto& [begun, lost, foreign] = findings[i];
    if (!any_lost && foreign.empty()) continue;
    change.marks = false;
    if (change.statistics) change.statistics.emplace();
    std::erase_if(change.new_files,
                  [&](const StagedFile& file) { return std::ranges::contains(lost, file.path); });
    const std::string name = table.Describe(change.values);
    if (any_lost) {
      change.data = kAdded;
      change.old_files.clear();
      change.staying.clear();
      losses.push_back(Format(
          "{} keeps the old and the new files that are left, so it may lack rows or have some twice", name));
    } else {
      change.staying.insert(change.staying.end(), foreign.begin(), foreign.end());
      losses.push_back(Format(
          "{} has the changed rows beside what the other tool wrote; check it for rows that are there twice",
          name));
    }
  }
}

// Rewrites the record of a commit that is being abandoned, so that no row is destroyed that has no other
// copy. If the commit has changed no file yet, the old rows stay. Otherwise each partition is finished if it
// can be, and else left unmarked with the files that it has. `losses` describes those partitions.
void Salvage(const DirectoryTable& table, const std::vector<Inspection::Finding>& findings,
             CommitRecord& record, std::vector<std::string>& losses) {
  const bool begun = std::ranges::any_of(findings, &Inspection::Finding::begun);
  const bool any_lost =
      std::ranges::any_of(findings, [](const auto& finding) { return !finding.lost.empty(); });
  record.commit_id.clear();
  if (begun && record.rewrites()) return SalvageRewrite(table, findings, any_lost, record, losses);
  for (std::size_t i = 0; i < record.changes.size(); ++i) {
    DirectoryChange& change = record.changes[i];
    const auto& [own_begun, lost, foreign] = findings[i];
    // Even a partition that was only to be emptied may hold the last copy of rows that were lost.
    const bool has_new_rows = change.new_files.size() > lost.size();
    if (begun && lost.empty() && foreign.empty() && (has_new_rows || !any_lost)) continue;

    const std::string name = table.Describe(change.values);
    change.marks = false;
    if (own_begun && foreign.empty() && has_new_rows) {
      losses.push_back(Format("{} has lost the rows of {}, and is incomplete", name, JoinSome(lost, 3)));
      if (change.statistics) change.statistics.emplace();
      std::erase_if(change.new_files,
                    [&](const StagedFile& file) { return std::ranges::contains(lost, file.path); });
      continue;
    }
    std::string_view outcome = "keeps its old rows";
    if (!foreign.empty()) {
      outcome = "is left as the other tool changed it";
    } else if (own_begun) {
      outcome = "has lost old rows, and keeps any that were not yet deleted";
    }
    losses.push_back(Format("{} {}, without the {} that the commit wrote for it", name, outcome,
                            Counted(std::ssize(change.new_files), "file")));
    const bool statistics_unknown = own_begun && change.statistics;
    change = {change.values, change.name, change.path, change.custom_location, kAdded};
    if (statistics_unknown) change.statistics.emplace();
  }
}

// `lochan recover`: settles the open commit, resumes or abandons the stuck ones, and sweeps up after dead
// jobs.
class DirectoryRecovery {
 public:
  DirectoryRecovery(const DirectoryTable& table, const Recovery& request)
      : table_(table), request_(request), log_(table) {}

  void Run() {
    const LogState state = log_.List();
    const bool may_give_up = request_.abandon && !request_.dry_run && !state.Unfinished().empty();
    if (may_give_up) HoldCopies(state);
    if (request_.abandon) AbandonUnreadable(state);
    if (request_.dry_run) {
      ReportDryRun(state);
    } else {
      SettleOpenCommit();
    }

    std::optional<Error> failure;
    const LogState settled = log_.List();
    for (const LogEntry* stuck : settled.stuck()) {
      try {
        Resolve(*stuck);
      } catch (const Error& error) {
        if (request_.abandon && error.code() == ErrorCode::kCommitUnknown && !IsTransient(error) &&
            !table_.context().cancelled()) {
          CloseAsItIs(error);
        } else if (failure) {
          failure->Attach(error);
        } else {
          failure = error;
        }
      }
    }

    SweepDeadJobs();
    for (const std::string& directory : held_) {
      if (!table_.storage()->List({.prefix = directory + "/", .links_as_files = true}).files.empty())
        request_.report("abandon",
                        Format("copies of replaced files stay in {}, until you delete them", directory));
    }
    if (failure) throw Error(*failure);
  }

 private:
  // What a commit has kept may be the last copy of its rows once it is given up. A damaged record does not
  // name its job, so then the copies of every job that has a heartbeat are held.
  void HoldCopies(const LogState& state) {
    std::vector<std::string> jobs;
    try {
      for (const LogEntry* entry : state.Unfinished()) jobs.push_back(log_.Remainder(*entry).staged_by);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt) throw;
      jobs = ListJobs(table_);
    }
    for (const std::string& job : jobs) {
      if (std::optional<std::string> directory = IsJobId(job) ? HoldKeptFiles(table_, job) : std::nullopt)
        held_.push_back(std::move(*directory));
    }
  }

  // Closes the unfinished commits whose record or decision is damaged, without touching their files.
  void AbandonUnreadable(const LogState& state) {
    for (const LogEntry* entry : state.Unfinished()) {
      try {
        log_.Remainder(*entry);
        if (entry->decision == LogEntry::Decision::kGo && !request_.dry_run)
          log_.Decide(entry->number, entry->decision);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kCorrupt) throw;
        // A damaged record does not name its writer, so any live job may be that writer.
        if (const auto who = JobLiveness(table_, job_ ? &*job_ : nullptr, request_.older_than).FindLiveJob())
          FailAlive(table_, entry->number, *who);
        if (!request_.dry_run) {
          log_.MarkStuck(entry->number, error.what());
          log_.Close(entry->number, "", CommitLog::Outcome::kGivenUp);
        }
        unreadable_.push_back(entry->number);
        request_.report("abandon",
                        Format("commit {}, whose record is damaged, and delete nothing; {}", entry->number,
                               entry->decision == LogEntry::Decision::kGo
                                   ? "the partitions that it was changing may be incomplete"
                                   : "it had changed no rows"));
      }
    }
  }

  // The last resort, for when the commit that resumed a stuck one has failed too. Publishes what it can in
  // directories that have no old file left, deletes nothing, and closes both commits.
  void CloseAsItIs(const Error& cause) {
    const LogState state = log_.List();
    const LogEntry* own = state.open();
    if (own == nullptr || log_.OwnerOf(*own) != job().id()) throw Error(cause);
    const CommitRecord rest = Inspect(table_, log_.Remainder(*own)).rest;
    std::vector<std::string> losses;
    for (const DirectoryChange& change : rest.changes) {
      std::int64_t unpublished = 0;
      for (const StagedFile& file : change.new_files) {
        if (!change.old_files.empty() || !TryToPublish(file)) ++unpublished;
      }
      if (unpublished == 0 && change.old_files.empty()) continue;
      losses.push_back(Format("{} is incomplete: it keeps {}, and lacks {}", table_.Describe(change.values),
                              Counted(std::ssize(change.old_files), "old file"),
                              Counted(unpublished, "new file")));
    }

    log_.MarkStuck(own->number, cause.what());
    for (const auto& [number, names] : rest.covers)
      log_.Close(number, rest.job, CommitLog::Outcome::kGivenUp);
    log_.Close(own->number, rest.job, CommitLog::Outcome::kGivenUp);
    request_.report("abandon", Format("commit {} to {} as it is, unmarked{}: {}", own->number,
                                      DescribeChanges(table_, rest.changes),
                                      table_.registry() != nullptr ? " and perhaps unregistered" : "",
                                      Split(cause.what(), '\n')[0]));
    for (const std::string& loss : losses) request_.report("abandon", loss);
  }

  bool TryToPublish(const StagedFile& file) const {
    try {
      table_.storage()->Publish(file);
      return true;
    } catch (const Error& error) {
      if (IsTransient(error)) throw;
      return false;
    }
  }

  // The job starts on first use, so that a table which needs no recovery is not written to, and may be
  // read-only.
  Job& job() { return job_ ? *job_ : job_.emplace(table_); }

  void SettleOpenCommit() {
    if (log_.List().open() == nullptr) return;
    const std::unique_ptr<Lock> lock = table_.NewLock(job().id());
    CheckWritersCanBeKeptApart(*table_.storage(), table_.location());
    lock->Run([&] { Settle(log_, job(), *lock, request_); });
  }

  void ReportDryRun(const LogState& state) {
    const LogEntry* open = state.open();
    if (open == nullptr || std::ranges::contains(unreadable_, open->number)) return;
    const CommitRecord record = log_.Remainder(*open);
    const JobLiveness::Status status =
        JobLiveness(table_, nullptr, request_.older_than).Check(log_.OwnerOf(*open).value_or(record.job));
    const std::string what =
        Format("commit {} to {}, by {}", open->number, DescribeChanges(table_, record.changes), status.who);
    if (!status.dead) return request_.report("wait", Format("for {}, which may be alive", what));
    const bool has_created = !record.creates.empty() && record.creates == table_.definition().id;
    if (open->decision == LogEntry::Decision::kAbort ||
        (open->decision == LogEntry::Decision::kNone && !has_created && !ShowsDecision(table_, record)))
      return request_.report("abort", what + "; it has changed no rows");
    if (open->published || Inspect(table_, record).Obstacle().empty()) return request_.report("finish", what);
    Resolve(*open);
  }

  // A writer that has only stalled would go on to delete the old files that abandoning its commit keeps. So
  // this refuses if the writer may be alive, and otherwise revokes it.
  void Revoke(std::int64_t number, const std::string& writer) {
    const JobLiveness::Status status =
        JobLiveness(table_, job_ ? &*job_ : nullptr, request_.older_than).Check(writer);
    if (!status.dead) FailAlive(table_, number, status.who);
    if (!request_.dry_run) log_.Revoke(writer);
  }

  CommitRecord MakeUndo(const LogEntry& entry, const Inspection& found) {
    const CommitRecord stuck = log_.Remainder(entry);
    Revoke(entry.number, stuck.job);
    if (request_.dry_run) return {};
    CommitRecord undo = StageUndo(table_, job(), entry.number, stuck, found);
    undo.covers[entry.number];
    for (const DirectoryChange& change : undo.changes) undo.covers[entry.number].push_back(change.name);
    return undo;
  }

  // Finishes or abandons a stuck commit. That is done by a new commit, so that it cannot race with an
  // overwrite of the same partitions.
  void Resolve(const LogEntry& stuck) {
    if (std::ranges::contains(unreadable_, stuck.number)) return;
    std::vector<std::string> losses;
    std::string what;
    std::optional<CommitRecord> undone;  // The commit, if its old files are put back.
    const auto make_record = [&](const LogEntry& entry) {
      const Inspection found = Inspect(table_, log_.Remainder(entry));
      what = Format("commit {} to {}", entry.number, DescribeChanges(table_, found.rest.changes));
      losses.clear();
      undone.reset();
      // The obstacle may also be one that no listing shows, such as a missing permission.
      const bool begun = std::ranges::any_of(found.findings, &Inspection::Finding::begun);
      const bool gives_up = !found.Obstacle().empty() || (request_.abandon && !begun);
      if (gives_up && CanUndo(table_, entry.number, log_.Remainder(entry), found)) {
        undone = log_.Remainder(entry);
        what += found.Obstacle().empty() ? "; its old rows stay"
                                         : "; its uploads are gone, so the old rows are put back";
        return MakeUndo(entry, found);
      }
      if (gives_up && !request_.abandon)
        FailStuck(table_, entry.number, found.Obstacle(), found.rest.changes);

      CommitRecord record = log_.Remainder(entry);
      if (gives_up) {
        Revoke(entry.number, record.job);
        Salvage(table_, found.findings, record, losses);
        // Its own copies are held. Those files of the old rows that it may yet remove are kept as before.
        if (record.keeping == CommitRecord::Keeping::kUntilClosed)
          record.keeping = CommitRecord::Keeping::kNotAtAll;
        if (!begun) record.redefinition = UndoOfRedefinition(table_, entry.number, record);
      }

      record.creates.clear();
      record.covers = {{entry.number, {}}};
      for (std::size_t i = 0; i < record.changes.size(); ++i) {
        DirectoryChange& change = record.changes[i];
        record.covers[entry.number].push_back(change.name);
        if (change.data >= kRewritten) change.old_files = found.rest.changes[i].old_files;
        change.old_marker_millis.reset();
      }
      return record;
    };
    if (request_.dry_run) {
      make_record(stuck);
    } else {
      const auto plan = [&](const CommitLog& /*log*/, const LogState& state) -> std::optional<CommitRecord> {
        for (const LogEntry* entry : state.stuck()) {
          if (entry->number == stuck.number) return make_record(*entry);
        }
        return std::nullopt;
      };
      WriteSummary summary;
      if (!Commit(table_, job(), plan, summary, &request_)) return;
      if (undone) DeleteKeptFiles(table_, *undone, Held::kDelete);
    }
    if (undone) return request_.report("abort", what);
    request_.report(losses.empty() ? "finish" : "abandon", what);
    for (const std::string& loss : losses) request_.report("abandon", loss);
  }

  void SweepDeadJobs() {
    Sweep sweep(
        table_, table_.StagingPlaces(), [this] { return request_.dry_run ? nullptr : &job(); }, request_);
    if (!request_.dry_run && !sweep.dead_jobs().empty())
      RevokeJobs(log_, job(), sweep.dead_jobs(), &request_);
    // What a damaged record's job staged may be the only copy of its rows.
    if (!unreadable_.empty()) return;
    const LogState state = log_.List();
    for (const LogEntry* entry : state.Unfinished()) sweep.Spare(log_.Remainder(*entry).staged_by);
    if (!request_.dry_run) DeleteCopiesOfUnpublishedJobs(table_, sweep.dead_jobs());
    sweep.Run();
  }

  const DirectoryTable& table_;
  const Recovery& request_;
  const CommitLog log_;
  std::optional<Job> job_;
  std::vector<std::int64_t> unreadable_;
  std::vector<std::string> held_;  // The directories of HoldCopies().
};

}  // namespace

void DirectoryTable::Recover(const Recovery& request) const { DirectoryRecovery(*this, request).Run(); }

}  // namespace lochan

#include "table/directory/commit/commit.h"

#include <algorithm>
#include <future>
#include <set>

#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/tasks/task_window.h"
#include "options/catalog_options.h"
#include "options/history_options.h"
#include "storage/bulk.h"
#include "storage/local/local_file.h"
#include "storage/stores.h"
#include "table/directory/commit/lost_markers.h"
#include "table/directory/commit/settle.h"
#include "table/directory/history/expiry.h"
#include "table/files/listing_rule.h"
#include "table/write/marker_rule.h"
#include "table/write/receipts.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

using enum DirectoryChange::Data;
using enum LogEntry::Decision;

// A job that was silent for longer may not commit: it may have been revoked, and revocations are pruned after
// a week.
constexpr std::chrono::hours kLongestSilence(24);

// Runs a step of a decided commit, and retries it with backoff for as long as its failure is transient.
void RetryWhileTransient(const DirectoryTable& table, const std::function<void()>& step) {
  const Options& options = table.options();
  const Context context = table.context().IgnoringFirstCancel();
  std::optional<Stopwatch> failing;
  for (int attempt = 1;; ++attempt) {
    try {
      return step();
    } catch (const Error& error) {
      if (!failing) failing.emplace();
      const bool timed_out = options.Has(option::kCommitRetryTimeout) &&
                             failing->elapsed().count() >= options.Number(option::kCommitRetryTimeout);
      if (!IsTransient(error) || timed_out) throw;
      if (attempt == 1) {
        context.Warn(
            Format("{}\nThe commit to {} is decided, so this job is waiting to finish it. If it is stopped, "
                   "`lochan recover` does that.",
                   error.what(), table.name()));
      }
      if (!context.Sleep(kRequestBackoff.AfterAttempt(attempt + 2)) || context.cancelled()) throw;
    }
  }
}

// The writer's side of the protocol. RunLocked() has the outline.
class DirectoryCommit {
 public:
  DirectoryCommit(const DirectoryTable& table, Job& job, WriteSummary& summary, const Recovery* request)
      : table_(table),
        job_(job),
        summary_(summary),
        request_(request != nullptr ? *request : WarnOfRecovery(table)),
        is_recovery_(request != nullptr),
        log_(table),
        lock_(table.NewLock(job.id())) {}

  std::optional<CommitRecord> Run(const PlanCommit& plan) && {
    std::exception_ptr failure;
    try {
      RunLocked(plan);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    if (unmarked_late_) RestoreLostMarkers(table_, ownership_.number, *record_);
    if (failure) std::rethrow_exception(failure);
    if (record_) summary_.version = ownership_.number;
    AwaitTidying();
    return std::move(record_);
  }

 private:
  // A recovery writes no rows, and may itself have just finished a change of the columns.
  void CheckDefinition() const {
    const std::optional<TableDefinition> now =
        is_recovery_ && table_.services().look_up ? table_.services().look_up() : std::nullopt;
    const bool is_redefined = now && now->id == table_.definition().id &&
                              now->location == table_.location() &&
                              now->schema.options.Number(option::kColumnsVersion) >
                                  table_.schema().options.Number(option::kColumnsVersion);
    if (!is_redefined) table_.CheckDefinition();
  }

  void RunLocked(const PlanCommit& plan) {
    job_.AwaitFirstHeartbeat();
    CheckWritersCanBeKeptApart(*table_.storage(), table_.location());
    // From now on the heartbeat keeps the table from being dropped. But it may have been dropped already, and
    // the log may belong to a new table in the same directory.
    CheckDefinition();
    lock_->Run([&] {
      do {
        if (!Record(plan)) return;
      } while (!Decide());  // The point of no return.
      try {
        if (!Complete()) AwaitNewOwner();
      } catch (const std::exception&) {
        throw Unfinished(CurrentError());
      }
    });
  }

  void AwaitTidying() {
    try {
      if (tidying_.valid()) tidying_.get();
    } catch (const std::exception& problem) {
      if (!table_.context().cancelled())
        table_.context().Warn(Format("{} A later commit prunes the log and the history.", problem.what()));
    }
  }

  // Rows of a version that has expired must not come back, since it may have been erased.
  void CheckPastIsKept() const {
    const std::scoped_lock lock(table_.pin().mutex);
    if (table_.pin().oldest_read) CheckNotExpired(table_, state_, *table_.pin().oldest_read);
  }

  // Plans the commit and adds its record to the log. Returns false if there is nothing to do. The number is
  // chosen before the files are listed, so a record that wins number N was planned on what commit N - 1 left.
  bool Record(const PlanCommit& plan) {
    for (bool added = false; !added;) {
      Timed(summary_.phases, "log", [&] { state_ = Settle(log_, job_, *lock_, request_); });
      if (state_.revoked.contains(job_.id()) || job_.longest_silence() > kLongestSilence) throw Revoked();
      log_.RefuseAbortedCreation(state_);
      ownership_ = {state_.newest() + 1};

      Timed(summary_.phases, "list", [&] { record_ = plan(log_, state_); });
      if (!record_) return false;
      CheckPastIsKept();
      record_->job = job_.id();
      record_->table_id = table_.definition().id;
      record_->time_millis = NowMillis();
      if (record_->staged_by.empty()) record_->staged_by = job_.id();
      resumes_ = !record_->covers.empty();
      if (!resumes_ && state_.revoked.contains(record_->staged_by)) throw Revoked();

      CoverStuckCommits();
      PrepareLocalDisk();
      table_.context().ThrowIfCancelled();
      Timed(summary_.phases, "log", [&] { added = log_.Add(ownership_.number, *record_); });
    }
    return true;
  }

  // A stuck commit's partitions may be incomplete. This commit takes over those that it replaces or drops,
  // and fails if it would change one in any other way.
  void CoverStuckCommits() {
    std::map<Partition, DirectoryChange::Data, PartitionLess> own;
    std::map<std::string, DirectoryChange*> by_path;
    for (DirectoryChange& change : record_->changes) {
      own[change.values] = std::max(own[change.values], change.data);
      by_path[change.path] = &change;
    }
    for (const LogEntry* stuck : state_.stuck()) {
      if (record_->covers.contains(stuck->number)) continue;
      std::vector<DirectoryChange> in_the_way;
      for (const DirectoryChange& held : log_.Remainder(*stuck).changes) {
        const auto found = own.find(held.values);
        if (found == own.end()) continue;
        if (found->second < kReplaced) {
          in_the_way.push_back(held);
          continue;
        }
        record_->covers[stuck->number].push_back(held.name);
        if (by_path.contains(held.path)) DeleteIfPublishedLate(held, *by_path[held.path]);
      }
      if (!in_the_way.empty()) FailStuck(table_, stuck->number, log_.WhyStuck(stuck->number), in_the_way);
    }
  }

  // The stuck commit's writer may wake and publish its files after the listing, so they count as old files
  // too. They get no time, which marks them as files that may not exist.
  static void DeleteIfPublishedLate(const DirectoryChange& held, DirectoryChange& change) {
    if (change.data == kDropped && change.custom_location) return;
    std::set<std::string> listed;
    for (const FileInfo& file : change.old_files) listed.insert(file.path);
    for (const StagedFile& file : held.new_files) {
      if (!listed.contains(file.path)) change.old_files.push_back({file.path, file.size});
    }
  }

  // Checks that each local directory can be changed, while the old files are still there. Also syncs the
  // staging directories, so that a power cut cannot keep the record and lose the files that it names.
  void PrepareLocalDisk() const {
    std::set<std::string_view> changed;
    std::set<std::string_view> staging;
    for (const DirectoryChange& change : record_->changes) {
      if (!AbilitiesOf(change.path).has_directories || (change.data == kDropped && change.custom_location))
        continue;
      changed.insert(change.path);
      for (const FileInfo& file : change.old_files) changed.insert(ParentOf(file.path));
      for (const StagedFile& file : change.new_files) staging.insert(ParentOf(file.handle));
    }
    for (const std::string_view directory : changed) CheckCanWriteIn(std::string(directory));
    for (const DirectoryChange& change : record_->changes) {
      if (!change.new_files.empty() && AbilitiesOf(change.path).stages_in_files)
        CheckSameFileSystem(std::string(ParentOf(change.new_files[0].handle)), change.path);
      if (record_->keeping != CommitRecord::Keeping::kNotAtAll && AbilitiesOf(change.path).has_atomic_rename)
        CheckCanMoveAside(change);
    }
    for (const std::string_view directory : staging) table_.storage()->SyncDirectory(std::string(directory));
  }

  void CheckCanMoveAside(const DirectoryChange& change) const {
    std::set<std::string_view> checked;
    for (const FileInfo* file : change.RemovedDataFiles()) {
      if (!checked.insert(ParentOf(file->path)).second) continue;
      const std::string kept(ParentOf(PlaceOf(table_, ownership_.number, *record_, change, *file).path));
      CheckCanWriteIn(kept);
      CheckSameFileSystem(kept, std::string(ParentOf(file->path)));
    }
  }

  // Stores the statement's text. Expiry finds the commit by that file, so it is written even if there is no
  // text.
  void StoreStatement() const {
    if (record_->operation.empty() || RetentionMillisOf(table_) == 0) return;
    table_.storage()->Write(CommitHistory(table_, {}).StatementPath(ownership_.number, record_->staged_by),
                            resumes_ ? "" : table_.services().note.statement);
  }

  // Fails if a staged file is gone. A lifecycle rule removes only uploads that are at least a day old, so a
  // young job checks just its first upload. A commit that resumes a stuck one has inspected its files
  // already.
  void CheckStagedFiles() const {
    if (resumes_) return;
    std::vector<const StagedFile*> files;
    for (const DirectoryChange& change : record_->changes) {
      for (const StagedFile& file : change.new_files) files.push_back(&file);
    }
    if (files.empty()) return;
    if (!AbilitiesOf(files[0]->path).stages_in_files) {
      const bool young = record_->staged_by == job_.id() && job_.age() < std::chrono::hours(1);
      if (young) {
        files.resize(1);
      } else {
        LeaveOutListed(files);
      }
    }
    ForEach(table_.context(), table_.Width(option::kPublishThreads), files.size(), [&](std::size_t i) {
      if (table_.storage()->IsStaged(*files[i])) return;
      Fail(ErrorCode::kNotFound,
           "What was staged for {} is gone. A lifecycle rule or a clean-up may have removed it. Run the "
           "statement again.",
           files[i]->path);
    });
  }

  // Removes the files that a listing of uploads shows, since one request covers 1,000 of them. The listing
  // can be incomplete or forbidden, so the caller checks the remaining files one by one.
  void LeaveOutListed(std::vector<const StagedFile*>& files) const {
    std::set<std::string> listed;
    try {
      for (StagedFile& file : table_.storage()->ListStaged(table_.location()))
        listed.insert(std::move(file.handle));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kPermissionDenied) throw;
    }
    std::erase_if(files, [&](const StagedFile* file) { return listed.contains(file->handle); });
  }

  // Deletes a file that does not exist, to find out before the decision if the store lacks batch deletes or
  // the user lacks the right to delete.
  void TryDeleting() const {
    const auto deletes_objects = [](const DirectoryChange& change) {
      return !change.old_files.empty() && AbilitiesOf(change.path).is_remote && !change.custom_location;
    };
    if (!resumes_ && std::ranges::any_of(record_->changes, deletes_objects))
      DeleteFiles(*table_.storage(), {JoinPath(table_.location(), "_lochan/delete-probe")}, table_.context(),
                  1);
  }

  // The table's `_metadata` file, if this commit outdates it. That file lists the Parquet files, so a reader
  // that trusted it would miss the new files, or fail on the deleted ones.
  std::optional<FileInfo> FindSummary() const {
    const auto changes_files = [](const DirectoryChange& change) { return change.data != kUntouched; };
    if (!table_.definition().external || table_.format()->name() != "parquet" ||
        std::ranges::none_of(record_->changes, changes_files))
      return std::nullopt;
    return table_.storage()->Stat(JoinPath(table_.location(), kSummaryName));
  }

  // The last checks before the decision, run in parallel. Returns false if the commit's number was free only
  // because it had been pruned. ALTER TABLE changes the definition and then looks for an open commit, so
  // either it waits for this commit, or its change is seen here.
  bool Confirm() {
    std::future<void> checking = std::async(std::launch::async, [this] { CheckStagedFiles(); });
    std::future<void> deleting = std::async(std::launch::async, [this] { TryDeleting(); });
    std::future<LogState> listing = std::async(std::launch::async, [this] { return log_.List(); });
    std::future<std::optional<FileInfo>> finding =
        std::async(std::launch::async, [this] { return FindSummary(); });
    std::future<void> describing = std::async(std::launch::async, [this] { StoreStatement(); });
    std::future<void> marking = std::async(std::launch::async, [this, is_marked = state_.has_format_mark] {
      if (!is_marked) log_.MarkFormat();
    });
    CheckDefinition();
    state_ = listing.get();
    if (!ownership_.IsCurrent(state_)) {
      if (state_.Holds(ownership_.number)) throw Aborted();
      return false;
    }
    checking.get();
    deleting.get();
    describing.get();
    marking.get();
    stale_summary_ = finding.get();
    return true;
  }

  // Deletes the outdated markers, even those that the listing did not show: one may have been written since.
  void Unmark() {
    std::vector<std::string> paths;
    for (const DirectoryChange& change : record_->changes) {
      if (change.unmarks) paths.push_back(JoinPath(change.path, kMarkerName));
    }
    if (stale_summary_) paths.push_back(stale_summary_->path);
    if (paths.empty()) return;
    Timed(summary_.phases, "unmark", [&] {
      const std::size_t width = table_.Width(option::kCleanupThreads);
      unmarked_ = true;
      DeleteFiles(*table_.storage(), paths, table_.context(), width);
      for (const DirectoryChange& change : record_->changes) {
        if (change.old_marker_millis) table_.storage()->SyncDirectory(change.path);
      }
    });
  }

  // Confirms the commit, deletes its markers and decides "go". Returns false if the commit needs another
  // number. After a failure it aborts the commit and throws.
  bool Decide() {
    bool sent_go = false;
    try {
      bool confirmed = false;
      Timed(summary_.phases, "log", [&] { confirmed = Confirm(); });
      if (!confirmed) return false;
      Unmark();
      table_.context().ThrowIfCancelled();
      lock_->EnsureValid();
      if (table_.services().create && !record_->creates.empty()) {
        table_.services().create();
      } else {
        sent_go = true;
        Timed(summary_.phases, "log", [&] { decision_ = log_.Decide(ownership_.number, kGo); });
        if (decision_ != kGo) throw Aborted();
      }
    } catch (const std::exception&) {
      const Error cause = CurrentError();
      // If the table may be in the catalog, an abort could leave it there without its rows.
      if (!record_->creates.empty() && cause.code() == ErrorCode::kCommitUnknown) throw Unfinished(cause);
      Abort(cause, sent_go && decision_ != kAbort);
    }
    return true;
  }

  // Aborts the commit and throws `cause`. `may_be_go` says that a "go" was sent and its reply lost. If that
  // "go" turns out to be stored, this returns instead, and the commit goes on. A "go" that is still in flight
  // loses to the abort.
  void Abort(Error cause, bool may_be_go) {
    try {
      decision_ = log_.Decide(ownership_.number, kAbort);
      if (decision_ == kGo && may_be_go) return;
      // This job sent no "go", so it is that of another job with the same number, which pruning had freed.
      if (decision_ == kGo) throw Aborted();
      state_ = log_.List();
      // If the commit has been pruned, the abort proves nothing: a "go" may have been pruned with it.
      may_be_go = may_be_go && (decision_ == kNone || !state_.Holds(ownership_.number));
      Completion completion(log_, *record_, ownership_, job_, *lock_);
      unmarked_late_ = unmarked_ && !ownership_.IsCurrent(state_);
      if (unmarked_ && !unmarked_late_) completion.RestoreMarkers();
      if (ownership_.IsCurrent(state_)) completion.Close(CommitLog::Outcome::kAborted);
    } catch (const Error& failure) {
      cause.Attach(failure);
      if (unmarked_ && !may_be_go)
        cause.Attach(
            {cause.code(),
             Format("Markers may be missing until `lochan recover {}` or the next write.", table_.name())});
    }

    if (!may_be_go)
      throw Reworded(cause, cause.code() == ErrorCode::kCommitUnknown ? ErrorCode::kIo : cause.code(),
                     cause.what());
    job_.KeepHeartbeat();
    throw Reworded(cause, ErrorCode::kCommitUnknown,
                   Format("{}\nIt is unknown whether the commit to {} was decided. Nothing is lost: `lochan "
                          "recover {}` finishes or undoes it, and says which. {}",
                          cause.what(), table_.name(), table_.name(), Advice()));
  }

  // Returns false if the commit has passed to another job.
  bool Complete() {
    // A commit that creates its table was decided by the catalog's entry. The log has yet to show that.
    if (decision_ != kGo)
      RetryWhileTransient(table_, [&] { decision_ = log_.Decide(ownership_.number, kGo); });
    if (decision_ != kGo) throw Aborted();
    // On local disk the tidying is quick, and is left until the lock is released.
    tidying_ = std::async(LaunchFor(table_.location()), [this, state = state_, own = ownership_.number] {
      TidyHistory(CommitHistory(table_, state), own);
    });
    Completion completion(log_, *record_, ownership_, job_, *lock_);
    bool applied = false;
    RetryWhileTransient(table_, [&] { applied = Apply(completion); });
    if (!applied) return false;

    // From here on the rows are published. A failure is only a warning, or a scheduler would append them
    // again.
    try {
      std::optional<std::int64_t> marked = 0;
      if (std::ranges::any_of(record_->changes, &DirectoryChange::marks))
        Timed(summary_.phases, "mark",
              [&] { RetryWhileTransient(table_, [&] { marked = completion.Mark(); }); });
      unmarked_late_ = !marked;
      summary_.marked_partitions = marked.value_or(0);
      if (marked)
        Timed(summary_.phases, "log", [&] {
          RetryWhileTransient(table_, [&] { completion.Close(CommitLog::Outcome::kPublished); });
        });
    } catch (const Error& error) {
      LeaveOpen(error);
    }
    return true;
  }

  // Returns false if the commit has passed to another job.
  bool Apply(Completion& completion) {
    Timed(summary_.phases, "log", [&] { state_ = log_.List(); });
    try {
      return ownership_.IsCurrent(state_) && completion.Apply(summary_.phases);
    } catch (const Error& error) {
      // A missing file is no error if another job has taken over: that job has published these files, and a
      // later commit may have replaced them.
      if (error.code() == ErrorCode::kNotFound && !ownership_.IsCurrent(log_.List())) return false;
      throw;
    }
  }

  // Warns that marking or closing failed after the rows were published. A commit that only writes markers has
  // achieved nothing, so it fails instead.
  void LeaveOpen(const Error& cause) const {
    if (std::ranges::all_of(record_->changes,
                            [](const DirectoryChange& change) { return change.data == kUntouched; }))
      throw Error(cause);
    std::string_view waiting = "`lochan wait` fails";
    try {
      log_.MarkPublished(ownership_.number);
    } catch (const Error&) {
      waiting = "readers may be refused";
    }
    table_.context().Warn(
        Format("{}\nThe rows are published, so do not write them again. But the commit is still open, and {} "
               "until `lochan recover {}` or the next write closes it.",
               cause.what(), waiting, table_.name()));
  }

  // Waits for the job that took this commit over. Throws unless that job published it.
  void AwaitNewOwner() const {
    Settle(log_, job_, *lock_, request_);
    const std::optional<CommitLog::Outcome> outcome = log_.OutcomeOf(ownership_.number, job_.id());
    if (outcome == CommitLog::Outcome::kPublished) {
      table_.context().Warn("This job stalled, and another finished its commit.");
      return;
    }
    // This job's "go" may have been stored only because an earlier abort had been pruned.
    if (outcome == CommitLog::Outcome::kAborted) throw Aborted();
    Fail(ErrorCode::kIo, "This job stalled, and its commit passed to another that has not finished it.");
  }

  static Error Revoked() {
    return {
        ErrorCode::kConflict,
        "This job was aborted, or was silent so long that `lochan recover` took it for dead. Run it again."};
  }

  static Error Aborted() {
    return {ErrorCode::kConflict,
            "This job stalled, and another took it for dead and aborted its commit. Run it again."};
  }

  // The error for a failure after the decision. The staged files are kept for recovery.
  Error Unfinished(const Error& cause) const {
    if (cause.code() == ErrorCode::kConflict) return cause;
    job_.KeepHeartbeat();
    return Reworded(
        cause, ErrorCode::kCommitUnknown,
        Format("{0}\nThe commit to {1} is decided but may be unfinished, so its outcome is unknown for now. "
               "Nothing is lost: `lochan recover {1}` or the next write finishes it. {2}",
               cause.what(), table_.name(), Advice()));
  }

  std::string_view Advice() const {
    if (!record_->commit_id.empty()) return "It is safe to run again with the same --commit-id.";
    if (record_->only_adds()) return "Do not append the rows again before that.";
    if (record_->rewrites()) return "Do not run the statement again, or it changes the rows twice.";
    return "Running the statement again is safe too, unless it reads what it replaces.";
  }

  const DirectoryTable& table_;
  Job& job_;
  WriteSummary& summary_;
  const Recovery request_;
  const bool is_recovery_;
  const CommitLog log_;
  const std::unique_ptr<Lock> lock_;
  LogState state_;
  CommitOwnership ownership_;
  std::optional<CommitRecord> record_;
  std::optional<FileInfo> stale_summary_;
  bool resumes_ = false;        // This commit resumes a stuck one.
  bool unmarked_ = false;       // The deletion of markers has begun.
  bool unmarked_late_ = false;  // This job stalled, and may have deleted markers that another job wrote.
  LogEntry::Decision decision_ = kNone;
  std::future<void> tidying_;
};

}  // namespace

std::optional<CommitRecord> Commit(const DirectoryTable& table, Job& job, const PlanCommit& plan,
                                   WriteSummary& summary, const Recovery* request) {
  return DirectoryCommit(table, job, summary, request).Run(plan);
}

bool HasReceipt(const DirectoryTable& table) {
  if (table.commit_id().empty()) return false;
  const std::optional<std::string> receipt =
      table.storage()->ReadAll(ReceiptPath(table.location(), table.commit_id()));
  if (receipt) CheckIsSameWrite(table, *receipt);
  return receipt.has_value();
}

// The empty commit is a fence. A writer lists the log before it takes a number, so a revoked job cannot take
// any later number without seeing its revocation.
void RevokeJobs(const CommitLog& log, Job& own, const std::vector<std::string>& jobs,
                const Recovery* request) {
  for (const std::string& job : jobs) log.Revoke(job);
  WriteSummary summary;
  Commit(
      log.table(), own, [](const CommitLog&, const LogState&) { return CommitRecord(); }, summary, request);
}

}  // namespace lochan

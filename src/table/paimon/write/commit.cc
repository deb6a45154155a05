#include "table/paimon/write/commit.h"

#include <algorithm>
#include <future>
#include <unordered_set>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "table/paimon/features.h"
#include "table/paimon/write/conflicts.h"
#include "table/paimon/write/receipts.h"
#include "storage/stores.h"

namespace lochan::paimon {
namespace {

// A revocation is kept for a week.
constexpr std::chrono::hours kLongestSilence(24);

const PaimonTable* Writable(const PaimonTable& table) {
  CheckReadable(table.schema(), table.name());
  CheckWritable(table.stored_schema(), table.name());
  return &table;
}

std::int64_t RowChange(const Entries& entries) {
  std::int64_t rows = 0;
  for (const Entry* entry : entries) rows += entry->deletes ? -entry->rows : entry->rows;
  return rows;
}

std::vector<Entry> Deleting(const Entries& files) {
  std::vector<Entry> deletes;
  for (const Entry* file : files) deletes.push_back(file->AsDelete());
  return deletes;
}

Entries Without(Entries files, const Entries& others) {
  std::unordered_set<std::string> identities;
  for (const Entry* other : others) identities.insert(other->Identity());
  std::erase_if(files, [&](const Entry* file) { return identities.contains(file->Identity()); });
  return files;
}

// A snapshot without its lists, and the manifests for those.
struct Draft {
  Snapshot snapshot;
  std::vector<Manifest> base;
  std::vector<Manifest> delta;
  std::int64_t deleted_files = 0;
  Entries replaced;

  void Add(const std::vector<Manifest>& manifests, std::int64_t rows) {
    delta.insert(delta.end(), manifests.begin(), manifests.end());
    *snapshot.delta_rows += rows;
    *snapshot.total_rows += rows;
    for (const Manifest& manifest : manifests) deleted_files += manifest.deleted_files;
  }
};

std::vector<PartitionDelta> DeltasOf(const PaimonTable& table, const std::vector<Manifest>& manifests) {
  std::map<std::string_view, PartitionDelta> by_partition;
  for (const Entry* file : table.manifests().Read(manifests)) {
    const auto [entry, is_new] = by_partition.try_emplace(file->bucket.partition);
    PartitionDelta& delta = entry->second;
    if (is_new && !table.key_columns().empty())
      delta.name = table.layout().PartitionName(table.layout().PartitionOf(file->bucket));
    const int sign = file->deletes ? -1 : 1;
    delta.rows += sign * file->rows;
    delta.bytes += sign * file->size;
    delta.files += sign;
    delta.newest_file_millis = std::max(delta.newest_file_millis, file->creation_millis.value_or(0));
    delta.total_buckets = file->total_buckets;
  }
  std::vector<PartitionDelta> deltas;
  for (auto& [partition, delta] : by_partition) deltas.push_back(std::move(delta));
  return deltas;
}

}  // namespace

// One commit, over all its attempts.
class Committer::Run {
 public:
  // Completes a draft that so far changes nothing. Returns false if there is nothing to publish.
  using Prepare = std::function<bool(const Head& head, Draft& draft)>;

  Run(Committer& committer, std::string_view kind)
      : committer_(committer), table_(committer.table_), kind_(kind), writer_(table_, committer.job_) {}

  ManifestWriter& writer() { return writer_; }

  void Fix(const std::vector<Entry>& entries) {
    fixed_rows_ = RowChange(PointersTo(entries));
    fixed_ = writer_.Write(PointersTo(entries));
  }

  // `fixed` is the part of the change that does not depend on the head. It is written once, outside the lock.
  Committed Publish(const std::vector<Entry>& fixed, const Prepare& prepare) {
    try {
      Fix(fixed);
      if (kind_ == Snapshot::kAppend && !fixed.empty()) writer_.PrepareDelta(fixed_);
      committer_.job_.WaitUntilKnown();
      // From here the heartbeat keeps the table from being dropped. Only an external one can lose its name.
      if (!table_.definition().external) table_.CheckDefinition();
      while (!Attempt(prepare)) WaitOrGiveUp();
    } catch (const std::exception&) {
      const Error cause = CurrentError();
      if (!LandedAfterAll(cause)) {
        writer_.DeleteAllBut(nullptr);
        throw Error(cause);
      }
    }
    writer_.DeleteAllBut(result_.snapshot ? &*result_.snapshot : nullptr);
    return std::move(result_);
  }

 private:
  // Returns whether the commit is over.
  bool Attempt(const Prepare& prepare) {
    ++result_.attempts;
    bool over = false;
    try {
      committer_.commit_->RunWithLock([&] { over = AttemptWithLock(prepare); });
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kLockUnavailable) throw;
      setback_ = error;
    }
    return over;
  }

  bool AttemptWithLock(const Prepare& prepare) {
    table_.context().ThrowIfCancelled();
    const Head head = table_.history().Latest();
    if (FindOwn(head)) return true;
    // Expiry writes a snapshot's receipt before it deletes it, so the receipt is looked for last.
    result_.landed_before = kind_ != Snapshot::kCompact && !table_.commit_id().empty() && head &&
                            (FindCommit(table_, unsearched_, *head) || HasReceipt(table_));
    if (result_.landed_before) return true;
    if (head) unsearched_ = head->id + 1;
    std::future<void> checking =
        std::async(LaunchFor(table_.location()),
                   [this] { CheckNotRevoked(); });
    if (table_.definition().external) table_.CheckDefinition();
    Draft draft = Continuing(head);
    checking.get();
    if (kind_ != Snapshot::kCompact) CheckReadsAreCurrent(table_, head);
    if (!prepare(head, draft)) return true;
    draft.Add(fixed_, fixed_rows_);
    writer_.WriteLists(draft.base, draft.delta, draft.snapshot);
    result_.deleted_files = draft.deleted_files;
    result_.replaced = std::move(draft.replaced);
    if (committer_.last_step_) committer_.last_step_(draft.snapshot, result_.replaced);
    const SnapshotChange snapshot_change{head ? head->uuid : "",
                                         [&] { return DeltasOf(table_, draft.delta); }};
    try {
      if (committer_.commit_->Commit(draft.snapshot, snapshot_change)) {  // The step that makes it visible.
        result_.snapshot = std::move(draft.snapshot);
        return true;
      }
      setback_ = Error(ErrorCode::kConflict, "Other writers kept getting in first.");
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kLockUnavailable) throw;
      in_doubt_.push_back(std::move(draft.snapshot));
      untraceable_ = error.code() == ErrorCode::kCommitUnknown;
      if (untraceable_ || error.code() == ErrorCode::kPermissionDenied) throw;
      setback_ = error;
    }
    return false;
  }

  // Recovery revokes a job and then takes the next snapshot's id. So this is asked after the head has been
  // read.
  void CheckNotRevoked() const {
    const Job& job = committer_.job_;
    if (job.longest_silence() < kLongestSilence &&
        !table_.storage()->Stat(RevocationPath(table_.location(), job.id())))
      return;
    Fail(ErrorCode::kConflict,
         "This job was aborted, or was silent so long that `lochan recover` took it for dead. Run it again.");
  }

  // Looks for the publications that failed. One stays in doubt until its id is seen to be another's; but on
  // local disk, a call that has returned cannot land later.
  bool FindOwn(const Head& head) {
    for (auto tried = in_doubt_.begin(); tried != in_doubt_.end();) {
      const bool reached = head && head->id >= tried->id;
      const std::optional<Snapshot> found = !reached                ? std::nullopt
                                            : head->id == tried->id ? head
                                                                    : table_.history().Find(tried->id);
      if (reached && !found) {
        untraceable_ = true;
        Fail(ErrorCode::kCommitUnknown, "Snapshot {} expired before it could be looked at.", tried->id);
      }
      if (found && found->commit_user == tried->commit_user && found->commit_kind == tried->commit_kind &&
          found->delta.name == tried->delta.name && !table_.history().WithdrawIfIdExpired(*found)) {
        result_.snapshot = found;
        return true;
      }
      tried = found || !committer_.commit_->may_land_late() ? in_doubt_.erase(tried) : tried + 1;
    }
    return false;
  }

  // After the last attempt. Throws if the outcome is still unknown.
  bool LandedAfterAll(const Error& cause) {
    try {
      if (!in_doubt_.empty() && !untraceable_ && FindOwn(table_.history().Latest())) return true;
    } catch (const Error& error) {
      table_.context().Warn(error.what());
    }
    if (in_doubt_.empty()) return false;
    committer_.job_.LeaveTraces();
    throw Reworded(
        cause, ErrorCode::kCommitUnknown,
        Format("{}\nIt is unknown whether the commit to {} was published, so its files are kept. Before "
               "writing again, look for the commit_user {} in its $snapshots.",
               cause.what(), table_.name(), QuoteString(committer_.user_)));
  }

  Draft Continuing(const Head& head) {
    Draft draft{{.id = head ? head->id + 1 : 1,
                 .uuid = RandomUuid(),
                 .schema_id = NewestCompatibleSchema(table_),
                 .commit_user = committer_.user_,
                 .commit_kind = std::string(kind_),
                 .time_millis = NowMillis(),
                 .total_rows = 0,
                 .delta_rows = 0,
                 .fingerprint = kind_ == Snapshot::kCompact ? "" : table_.Fingerprint()}};
    if (!head) return draft;
    Snapshot& next = draft.snapshot;
    next.time_millis = std::max(next.time_millis, head->time_millis);
    next.total_rows = head->total_rows ? *head->total_rows : RowChange(table_.manifests().Live(*head));
    next.index_manifest = head->index_manifest;
    next.watermark = head->watermark;
    next.next_row_id = head->next_row_id;
    if (head->schema_id == next.schema_id) next.statistics = head->statistics;
    draft.base = table_.manifests().Of(*head);
    return draft;
  }

  void WaitOrGiveUp() const {
    const Options& options = table_.options();
    const bool timed_out =
        options.Has(option::kCommitTimeout) &&
        stopwatch_.seconds() * 1000 >= static_cast<double>(options.Number(option::kCommitTimeout));
    if (timed_out || result_.attempts > options.Number(option::kCommitRetries)) {
      throw Reworded(*setback_, setback_->code(),
                     Format("{}\nThe commit was given up after {}. Try again, or raise '{}'.",
                            setback_->what(), Counted(result_.attempts, "attempt"),
                            (timed_out ? option::kCommitTimeout : option::kCommitRetries).key));
    }
    const auto wait = static_cast<std::int64_t>(std::min(
        Int128{options.Number(option::kMinRetryWait)} << std::min<std::int64_t>(result_.attempts - 1, 40),
        Int128{options.Number(option::kMaxRetryWait)}));
    table_.context().Sleep(std::chrono::milliseconds(wait + RandomBits() % (wait / 5 + 1)));
    table_.context().ThrowIfCancelled();
  }

  Committer& committer_;
  const PaimonTable& table_;
  const std::string_view kind_;
  const Stopwatch stopwatch_;
  ManifestWriter writer_;
  std::vector<Manifest> fixed_;
  std::int64_t fixed_rows_ = 0;
  std::optional<Error> setback_;
  std::vector<Snapshot> in_doubt_;
  bool untraceable_ = false;
  std::int64_t unsearched_ = 1;  // The first snapshot that has not been checked for the commit id.
  Committed result_;
};

std::string RevocationPath(std::string_view location, std::string_view job) {
  return Format("{}/_lochan/revoked/{}", location, MarkOfJob(job));
}

Committer::Committer(const PaimonTable& table, const std::string& shared_job)
    : table_(*Writable(table)),
      job_(table, shared_job.empty() ? table.NewJobId() : NewIdWithMarkOf(shared_job)),
      user_(table.commit_id().empty() ? job_.id() : UserOfCommitId(table)) {
  commit_ = table.NewCommit(user_);
}

Committed Committer::Append(const std::vector<Entry>& files, const std::function<bool(const Head&)>& revise) {
  if (files.empty()) return {};
  Run run(*this, Snapshot::kAppend);
  return run.Publish(files, [&](const Head& head, Draft& draft) {
    if (revise && revise(head)) run.Fix(files);
    draft.base = run.writer().Merge(std::move(draft.base));
    return true;
  });
}

Committed Committer::AppendMerged(const std::function<std::vector<Entry>(const Head&)>& merge) {
  Run run(*this, Snapshot::kAppend);
  return run.Publish({}, [&](const Head& head, Draft& draft) {
    const std::vector<Entry> changes = merge(head);
    // Other engines take an append to delete no file.
    if (std::ranges::any_of(changes, &Entry::deletes)) {
      CheckHasNoIndex(table_, *head);
      draft.snapshot.commit_kind = Snapshot::kOverwrite;
    }
    draft.base = AddsWhatWasDeleted(table_, draft.base, changes) ? run.writer().MergeAll(draft.base)
                                                                 : run.writer().Merge(std::move(draft.base));
    draft.Add(run.writer().Write(PointersTo(changes)), RowChange(PointersTo(changes)));
    return true;
  });
}

void Committer::Fence() {
  Run(*this, Snapshot::kCompact).Publish({}, [](const Head& /*head*/, Draft& /*draft*/) { return true; });
}

Committed Committer::Overwrite(const std::vector<Entry>& files,
                               const std::vector<PartitionPattern>& partitions) {
  Run run(*this, Snapshot::kOverwrite);
  return run.Publish(files, [&](const Head& head, Draft& draft) {
    draft.replaced = table_.Files(head, partitions);
    const std::vector<Entry> deletes = Deleting(draft.replaced);
    if (deletes.empty() && files.empty()) return false;
    if (!deletes.empty()) CheckHasNoIndex(table_, *head);
    draft.base = run.writer().Merge(std::move(draft.base));
    draft.Add(run.writer().Write(PointersTo(deletes)), RowChange(PointersTo(deletes)));
    return true;
  });
}

Committed Committer::Compact(const std::vector<Entry>& changes) {
  if (changes.empty()) return {};
  Run run(*this, Snapshot::kCompact);
  return run.Publish(changes, [&](const Head& head, Draft& draft) {
    CheckCompaction(table_, head, changes);
    // Other engines let a delete hide even a later add, and a rollback can have undone the same move before.
    draft.base = AddsWhatWasDeleted(table_, draft.base, changes) ? run.writer().MergeAll(draft.base)
                                                                 : run.writer().Merge(std::move(draft.base));
    return true;
  });
}

Committed Committer::ReplaceManifests(const Snapshot& head, const std::vector<Manifest>& base,
                                      const std::vector<Manifest>& delta, std::int64_t total_rows) {
  return Run(*this, Snapshot::kOverwrite).Publish({}, [&](const Head& now, Draft& draft) {
    draft.base = base;
    draft.delta = delta;
    draft.snapshot.total_rows = total_rows;
    return now && now->id == head.id;
  });
}

Committed Committer::RollBackAsLatest(const Snapshot& target,
                                      const std::function<void(std::int64_t, Entries&)>& keep) {
  Run run(*this, Snapshot::kOverwrite);
  return run.Publish({}, [&](const Head& head, Draft& draft) {
    const Entries now = table_.Files(head);
    const Entries then = table_.Files(target);
    draft.replaced = Without(now, then);
    Entries restored = Without(then, now);
    if (draft.replaced.empty() && restored.empty() && draft.snapshot.index_manifest == target.index_manifest)
      return false;
    keep(draft.snapshot.id, restored);
    const std::vector<Entry> deletes = Deleting(draft.replaced);
    Entries changes = PointersTo(deletes);
    std::ranges::copy(restored, std::back_inserter(changes));
    draft.base = run.writer().MergeAll(draft.base);  // As in Compact(), no old delete may meet these adds.
    draft.Add(run.writer().Write(changes), RowChange(changes));
    draft.snapshot.index_manifest = target.index_manifest;
    draft.snapshot.watermark = target.watermark;
    draft.snapshot.statistics = target.schema_id == draft.snapshot.schema_id ? target.statistics : "";
    return true;
  });
}

Committed Committer::CompactManifests() {
  Run run(*this, Snapshot::kCompact);
  return run.Publish({}, [&](const Head& /*head*/, Draft& draft) {
    const std::vector<Manifest> before = std::exchange(draft.base, run.writer().MergeAll(draft.base));
    return !std::ranges::equal(before, draft.base, {}, &Manifest::name, &Manifest::name);
  });
}

}  // namespace lochan::paimon

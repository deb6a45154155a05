#pragma once

#include "table/paimon/metadata/manifest_writer.h"
#include "table/paimon/write/index_edit.h"

namespace lochan::paimon {

/// What a commit did.
struct Committed {
  std::optional<Snapshot> snapshot;  ///< Nothing if there was nothing to change.
  bool landed_before = false;        ///< Another run with the same commit id has already committed.
  std::int64_t attempts = 0;
  std::int64_t deleted_files = 0;
  Entries replaced;  ///< The files whose rows the commit removed.
};

/// What a commit has beside its data files.
struct Extras {
  std::vector<Entry> changelog;
  /// Optional. It runs in each attempt, once the index has lost what belonged to the files that go.
  std::function<void(IndexEdit&)> edit_index;
};

/// What a compaction does to the files of the snapshot that it read.
struct Rewritten {
  std::vector<Entry> files;  ///< Those to delete, then those to add.
  std::vector<Entry> changelog;
  DeletedRows deleted_rows;  ///< The old rows, in files that stay, of keys that have new ones.
};

/// Makes a table's snapshots, for one writer. Use it from one thread at a time.
///
/// Each call is a CommitLoop, whose attempts check for conflicts and write manifests.
///
/// Every call throws Error with code
///   kCommitUnknown  the snapshot may be visible, so every file that it names must be kept.
///   any other       the snapshot is not visible, and never will be. kConflict: another commit is in the way.
class Committer {
 public:
  /// The committer starts its own job, whose id has the mark of `shared_job` if that is given. The commit
  /// user in its snapshots is the table's commit id, or else the id of its job.
  explicit Committer(const PaimonTable& table, const std::string& shared_job = "");

  Job& job() { return job_; }
  const std::string& user() const { return user_; }

  /// What its snapshots say of the statement. A compaction says it only after NoteCompactions(), since one
  /// that follows a write is not what the statement asked for.
  Snapshot::Note& note() { return note_; }
  Committer& NoteCompactions() {
    notes_compactions_ = true;
    return *this;
  }

  /// `step` runs in each attempt that is about to publish, with the lock held. It throws to stop the commit.
  using LastStep = std::function<void(const Snapshot& next, const Entries& replaced)>;
  void BeforePublishing(LastStep step) { last_step_ = std::move(step); }

  /// The latest snapshot. Nothing before the first commit.
  using Head = std::optional<Snapshot>;

  /// Adds `files`. In each attempt, `revise` may change `files` to suit the head, and returns whether it did.
  Committed Append(const std::vector<Entry>& files, const std::function<bool(const Head&)>& revise = nullptr,
                   const Extras& extras = {});

  /// Adds rows by merging them with the head's files. `merge` gives the files to delete, and then those to
  /// add.
  Committed AppendMerged(const std::function<std::vector<Entry>(const Head&)>& merge, const Extras& extras);
  /// Replaces all the files that the partitions hold at the time of the commit.
  Committed Overwrite(const std::vector<Entry>& files, const std::vector<PartitionPattern>& partitions,
                      const Extras& extras = {});
  /// Replaces the files of the head that `choose` gives. With a primary key, those must be whole partitions.
  Committed Replace(const std::vector<Entry>& files, const std::function<Entries(const Head&)>& choose,
                    const Extras& extras = {});

  Committed Compact(const Head& read, const Rewritten& changes);

  /// Replaces the manifests of `head` with `base` and `delta`. Does nothing if `head` is no longer the latest
  /// snapshot.
  Committed ReplaceManifests(const Snapshot& head, const std::vector<Manifest>& base,
                             const std::vector<Manifest>& delta, std::int64_t total_rows);
  /// Adds a snapshot with the files of the older snapshot `target`, in the partitions that `choose` gives if
  /// it is set. `keep` gets the new snapshot's id and the files that are restored. It may replace those
  /// entries with copies, which must outlive this call. Unless a tag `guards` the target, its index files are
  /// copied.
  Committed RollBackAsLatest(const Snapshot& target, bool guards, const PartitionChooser& choose,
                             const std::function<void(std::int64_t, Entries&)>& keep);

  /// Adds a snapshot that changes nothing. That uses up the next id, so a request to publish that is still in
  /// flight can no longer land.
  void Fence();
  /// Merges all manifests. Commits nothing if the merge leaves them as they are.
  Committed CompactManifests();
  /// Adds a snapshot that names nothing of a file that is gone: no manifest with its bounds, and no
  /// statistics.
  Committed PurgeManifests();

 private:
  class Run;

  const PaimonTable& table_;
  std::unique_ptr<SnapshotCommit> commit_;
  Job job_;
  std::string user_;
  LastStep last_step_;
  Snapshot::Note note_;
  bool notes_compactions_ = false;
};

}  // namespace lochan::paimon

#pragma once

#include "table/paimon/metadata/manifest_writer.h"

namespace lochan::paimon {

/// What a commit did.
struct Committed {
  std::optional<Snapshot> snapshot;  ///< Nothing if there was nothing to change.
  bool landed_before = false;        ///< Another run with the same commit id has made it.
  std::int64_t attempts = 0;
  std::int64_t deleted_files = 0;
  Entries replaced;  ///< The files whose rows it took away.
};

/// Makes a table's snapshots, for one writer. Use it from one thread at a time.
///
/// Each call is a CommitLoop, whose attempts check for conflicts and write manifests.
///
/// Every call throws Error with code
///   kCommitUnknown  the snapshot may be visible, so every file that it names must be kept.
///   any other       it is not, and never will be. kConflict says that another commit is in its way.
class Committer {
 public:
  /// It has a job of its own, with the mark of `shared_job` if that is given. In snapshots it goes by the
  /// table's commit id, or else by that job's id.
  explicit Committer(const PaimonTable& table, const std::string& shared_job = "");

  Job& job() { return job_; }
  const std::string& user() const { return user_; }

  /// `step` runs in each attempt that would publish, with the lock held. It throws to stop the commit.
  using LastStep = std::function<void(const Snapshot& next, const Entries& replaced)>;
  void BeforePublishing(LastStep step) { last_step_ = std::move(step); }

  /// `revise` may change `files` to suit the head, and says whether it has.
  using Head = std::optional<Snapshot>;
  Committed Append(const std::vector<Entry>& files, const std::function<bool(const Head&)>& revise = nullptr);

  /// Adds rows by merging them with the head's files. `merge` gives the files to delete, and then those to
  /// add.
  Committed AppendMerged(const std::function<std::vector<Entry>(const Head&)>& merge);
  /// Replaces whatever the partitions hold by then.
  Committed Overwrite(const std::vector<Entry>& files, const std::vector<PartitionPattern>& partitions);
  /// `changes` delete files, and then add others with the same rows.
  Committed Compact(const std::vector<Entry>& changes);

  /// Puts other manifests in the place of those of `head`. Does nothing if that is no longer the head.
  Committed ReplaceManifests(const Snapshot& head, const std::vector<Manifest>& base,
                             const std::vector<Manifest>& delta, std::int64_t total_rows);
  /// Adds a snapshot with the files of an older one. `keep` gets the new snapshot's id and the files that
  /// come back. It may put copies in their place, which must last as long as the call.
  Committed RollBackAsLatest(const Snapshot& target, const std::function<void(std::int64_t, Entries&)>& keep);

  /// Adds a snapshot that changes nothing, so that no publication that was on its way can still land.
  void Fence();
  /// Merges all manifests, if that changes any.
  Committed CompactManifests();

 private:
  class Run;

  const PaimonTable& table_;
  std::unique_ptr<SnapshotCommit> commit_;
  Job job_;
  std::string user_;
  LastStep last_step_;
};

}  // namespace lochan::paimon

#pragma once

#include <set>

#include "table/paimon/paimon_table.h"
#include "table/scan/deleted_rows.h"
#include "table/snapshot/job_files.h"

namespace lochan::paimon {

/// Rows to delete, by the bucket and the name of their files.
using DeletedRows = std::map<Bucket, std::map<std::string, Positions>>;

/// Turns the index files of the head into those of the next snapshot, in one attempt to commit.
class IndexEdit {
 public:
  /// New index files go to `output`.
  IndexEdit(const PaimonTable& table, const std::optional<Snapshot>& head, JobFiles& output)
      : table_(table), before_(table.manifests().IndexFiles(head)), files_(before_), output_(output) {}

  const std::vector<IndexFile>& files() const { return files_; }
  bool has_changed() const { return files_ != before_; }

  /// `partitions` are binary rows.
  void DropPartitions(const std::set<std::string>& partitions);
  /// Gives the partitions the index files that they have in `snapshot`.
  void TakePartitions(const std::set<std::string>& partitions, const Snapshot& snapshot);
  /// Each replaces its bucket's hashes.
  void PutHashes(const std::map<Bucket, IndexFile>& files);
  /// Drops the vectors of the files that are `gone`, and adds to those of others.
  void ChangeVectors(const Entries& gone, const DeletedRows& deleted);
  /// Moves vectors to the copies of their files. `copies` has the new names by the old. The index files that
  /// change are stored anew, and with `copies_all` so is each that the head lacks.
  void FollowCopies(const std::map<std::string, std::string>& copies, bool copies_all);

  /// Refuses a table with an index that lochan cannot keep up to date.
  void CheckIsKnown() const;

 private:
  IndexFile StoreVectors(const Bucket& bucket, const std::map<std::string, Positions>& vectors) const;

  const PaimonTable& table_;
  const std::vector<IndexFile>& before_;
  std::vector<IndexFile> files_;
  JobFiles& output_;
};

}  // namespace lochan::paimon

#pragma once

#include <set>
#include "table/job/job.h"

namespace lochan {

/// The steps of `VACUUM ... RETAIN 0 HOURS` that all kinds share. It gathers what keeps a deleted row from
/// being erased, so that the statement can do the rest and then say so.
class Erasure {
 public:
  /// Calls NoteLiveJobs().
  explicit Erasure(const TableHandle& table) : table_(table) { NoteLiveJobs(); }

  /// Waits briefly for the table's running jobs, which may hold copies of rows. Call it again once no new job
  /// can read an old version, and never while the caller has a job.
  void NoteLiveJobs();

  /// `what` names something that may still hold deleted rows, and how to be rid of it.
  void Remains(std::string what) { remains_.insert(std::move(what)); }

  /// Removes the table's partition directories that hold no file, since their names are values of deleted
  /// rows. Those in `spared` stay.
  void RemoveEmptyPartitionDirectories(const std::set<std::string>& spared = {}) const;

  /// Deletes the old versions that a bucket has below the directories. `spare` is called after they are
  /// listed, and takes out those that must stay.
  void DeleteOldVersions(const std::vector<std::string>& directories,
                         const std::function<void(std::vector<FileInfo>&)>& spare = nullptr);

  /// Throws if anything remains.
  void Finish() const;

 private:
  const TableHandle& table_;
  std::set<std::string> remains_;
};

}  // namespace lochan

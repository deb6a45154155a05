#pragma once

#include "table/job/job.h"

namespace lochan {

/// The steps of `VACUUM ... RETAIN 0 HOURS` that all kinds share. It gathers what keeps a deleted row from
/// being erased, so that the statement can do the rest and then say so.
class Erasure {
 public:
  /// Waits briefly for the table's running jobs, which may hold copies of rows. Call it before starting a
  /// job.
  explicit Erasure(const TableHandle& table);

  /// `what` names something that may still hold deleted rows, and how to be rid of it.
  void Remains(std::string what) { remains_.push_back(std::move(what)); }

  /// Deletes the old versions that a bucket has below the directories. `spare` is called after they are
  /// listed, and takes out those that must stay.
  void DeleteOldVersions(const std::vector<std::string>& directories,
                         const std::function<void(std::vector<FileInfo>&)>& spare = nullptr);

  /// Throws if anything remains.
  void Finish() const;

 private:
  const TableHandle& table_;
  std::vector<std::string> remains_;
};

}  // namespace lochan

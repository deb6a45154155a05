#pragma once

#include <optional>

#include "table/job/job.h"
#include "table/lifecycle/table_host.h"

namespace lochan {

/// Exclusive use of a directory while it holds the files of a table that is not in its catalog: until a
/// snapshot table's creation has ended, and once a drop has begun. So the catalog has a table whole or not at
/// all.
///
/// A job writes `_lochan/claims/<job>`, and holds the claim if it then finds no other live job's. If it dies,
/// the next holder deletes the files of the table that the claim describes, unless the catalog has that
/// table.
class DirectoryClaim {
 public:
  enum class Purpose : std::uint8_t { kCreate, kDrop, kClear };

  /// Waits for other holders, and clears what dead ones have left.
  DirectoryClaim(const TableHost& host, TableDefinition table, Purpose purpose);
  DirectoryClaim(const DirectoryClaim&) = delete;
  DirectoryClaim& operator=(const DirectoryClaim&) = delete;
  ~DirectoryClaim();

  const std::string& job() const { return job_->id(); }

  /// Throws kConflict if another job is at work on the table, and does not end in a moment.
  void RefuseWriters() const;

  /// Throws kConflict if this job has stalled, and another has taken the directory.
  void EnsureHeld() const;

  /// Says that the table may be out of the catalog with files left, so that the claim stays until
  /// DeleteFiles() or Release().
  void Hold() { is_held_ = true; }
  void Release() { is_held_ = false; }

  /// Deletes the files of the table, which the catalog must not have. Returns the files that it kept because
  /// they are not the table's.
  std::vector<std::string> DeleteFiles();

 private:
  void Take(Purpose purpose);
  void ClearAfter(const std::string& dead_job);
  void SweepStaged(const TableDefinition& table);
  std::vector<std::string> DeleteDropped(const TableDefinition& table);
  void DeleteCreated(const TableDefinition& table, const std::string& creator);
  void Delete(const std::vector<std::string>& paths) const;

  const TableHost host_;
  const TableDefinition table_;
  const Purpose purpose_;
  const TableHandle directory_;
  std::optional<Job> job_;
  bool is_held_ = false;
  bool has_deleted_ = false;
};

/// Waits for a creation or a drop that is under way in `location`, or clears what a dead one has left.
/// Returns whether there was one.
bool ClearRemains(const TableHost& host, const std::string& location);

}  // namespace lochan

#pragma once

#include "table/writable_table.h"

namespace lochan {

/// A write that many workers stage and one process commits. No process need live from its start to its end.
///
/// Its job has one heartbeat with a long lease, which is there until the write is committed, aborted or
/// swept. Each attempt at a task adds a heartbeat of its own, and names its files with the job's mark. So the
/// files of failed attempts can be found, though nobody reported them.
///
/// Every `table` below must have been opened with a commit id: the user's, or else the job's id.
struct SharedWrite {
  std::string job;
  WriteMode mode;
  std::int64_t begun_millis = 0;

  /// Refuses at once what the commit would refuse.
  void Begin(const WritableTable& table);

  struct Part {
    std::string job;
    std::int32_t task = 0;
    std::optional<std::string> files;  ///< Nothing if the write had landed, so that no row was staged.
    std::uint64_t row_digest = 0;      ///< As DigestRows(), if the user gave a commit id.
  };

  /// Throws kConflict once the write has been aborted.
  Part Stage(const WritableTable& table, std::int32_t task, RowSource& rows) const;

  /// Publishes the parts, and discards all else of the job. Throws as WritableTable::Write() does. After a
  /// failure or a crash it can be called again, and it lands at most once. `check` may refuse a write that
  /// has not landed.
  WriteSummary Commit(const WritableTable& table, std::vector<Part> parts,
                      const std::function<void()>& check) const;

  /// Safe at any time: it leaves alone what is published, and what an unfinished commit needs.
  void Abort(const WritableTable& table) const;
};

/// Throws kConflict if the write has been aborted or swept.
void RequireOpen(const WritableTable& table, const std::string& job);

}  // namespace lochan

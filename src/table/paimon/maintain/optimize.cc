#include "table/paimon/maintain/optimize.h"

#include "base/errors.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/write/modes.h"
#include "table/paimon/write/stage.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

// Runs a compaction. If another job has taken its files, the statement may run again.
WriteSummary Optimizing(const PaimonTable& table, const std::function<Committed(Committer&)>& compact) {
  WriteSummary summary{table.name()};
  Committer committer(table);
  Committed committed;
  try {
    Timed(summary.phases, "compact", [&] { committed = compact(committer.NoteCompactions()); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kConflict) table.services().pins->outdated = true;
    throw;
  }
  if (!committed.snapshot) return summary;

  summary.version = summary.snapshot_id = committed.snapshot->id;
  summary.attempts = committed.attempts;
  summary.deleted_files = committed.deleted_files;
  return summary;
}

void CountNewFiles(const PaimonTable& table, const std::vector<Entry>& changes, WriteSummary& summary) {
  for (const Entry& file : changes) {
    if (file.deletes) continue;
    summary.rows += file.rows;
    summary.bytes += file.size;
    ++summary.files;
  }
  for (const Partition& values : table.PartitionsOf(PointersTo(changes))) {
    if (!values.empty()) summary.partitions.push_back(table.names().Display(values));
  }
}

}  // namespace

WriteSummary WriteSorted(const PaimonTable& table, const WriteMode& mode, RowSource& rows) {
  CheckMode(table, mode);
  // Files of a newer schema may have columns that a rewrite with this table's schema would drop.
  const std::optional<Snapshot> read = table.Pinned();
  if (read && read->schema_id > table.stored_schema().id) table.FailOutdated("altered");
  std::vector<Entry> changes;
  WriteSummary summary = Optimizing(table, [&](Committer& committer) {
    DataFiles output(table, committer.job());
    try {
      for (const Entry* file : FindRewritten(table, read, mode).removed) changes.push_back(file->AsDelete());
      for (Entry& file : Stage(table, {}, rows, output).files)
        changes.emplace_back(std::move(file)).source = 1;
      return committer.Compact(read, {changes});
    } catch (const std::exception&) {
      if (CurrentError().code() != ErrorCode::kCommitUnknown) output.DeleteAll();
      throw;
    }
  });
  CountNewFiles(table, changes, summary);
  return summary;
}

std::optional<WriteSummary> PaimonTable::Compact(const std::vector<PartitionPattern>& patterns) const {
  if (services().dry_run) return WriteSummary{name()};
  std::vector<Entry> changes;
  WriteSummary summary = Optimizing(*this, [&](Committer& committer) {
    return paimon::Compact(*this, committer, patterns, Compaction::kFull, &changes);
  });
  CountNewFiles(*this, changes, summary);
  return summary;
}

}  // namespace lochan::paimon

// Commits a SnapshotUpdate: checks it against each new head, and has its snapshot built on that.

#include "base/errors.h"
#include "table/iceberg/write/conflicts.h"
#include "table/iceberg/write/receipts.h"
#include "table/iceberg/write/snapshot_update.h"
#include "table/write/write_steps.h"

namespace lochan::iceberg {
namespace {

// Every later commit writes each kept snapshot's summary again, so a long statement is cut short.
std::string Shortened(const std::string& statement) {
  std::size_t size = 1000;
  if (statement.size() <= size) return statement;
  while ((statement[size] & 0xC0) == 0x80) --size;
  return statement.substr(0, size) + " ...";
}

void AddNotes(Committer& committer, SnapshotUpdate& update) {
  const IcebergTable& table = committer.table();
  const CommitNote& note = table.services().note;
  update.notes.insert({{summary_key::kJob, committer.job().id()},
                       {summary_key::kOperation, note.operation},
                       {summary_key::kUser, note.user},
                       {summary_key::kStatement, Shortened(note.statement)},
                       {summary_key::kCommitId, CommitIdOf(table)},
                       {summary_key::kFingerprint, table.Fingerprint()}});
  std::erase_if(update.notes, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace

WriteSummary CommitSnapshot(Committer& committer, SnapshotUpdate& update) {
  const IcebergTable& table = committer.table();
  AddNotes(committer, update);
  WriteSummary summary{table.name()};
  const auto change = [&](const LocatedTable& head) -> std::optional<Updates> {
    summary.landed_before = (!head.file().empty() && HasCommitLanded(table, head.metadata())) ||
                            (update.check && !update.check(head));
    if (summary.landed_before) return std::nullopt;
    std::optional<LocatedTable> changed;
    if (!update.first.empty())
      changed.emplace(Metadata::Of(Updated(*head.metadata().document, update.first, NowMillis())),
                      head.file());
    const LocatedTable& base = changed ? *changed : head;
    CheckDefinitionFits(update.written_for != nullptr ? *update.written_for : table, base.metadata(), update);
    CheckSnapshotsSince(table, base, update);
    std::optional<Updates> built = BuildSnapshot(committer, base, table.ref(), update);
    if (!built) return std::nullopt;
    Updates updates = update.first;
    std::ranges::move(*built, std::back_inserter(updates));
    return updates;
  };
  std::shared_ptr<const LocatedTable> committed;
  Timed(summary.phases, "commit", [&] { committed = committer.Commit(change); });
  if (!committed) return summary;

  // An earlier attempt than the last may be the one that landed.
  const Snapshot& snapshot = *committed->metadata().HeadOf(table.ref());
  summary.version = summary.snapshot_id = snapshot.id;
  summary.attempts = committer.attempts();
  summary.deleted_files = snapshot.Count("deleted-data-files").value_or(0);
  summary.deleted_rows = snapshot.Count("removed-delete-files")
                             ? std::nullopt
                             : std::optional(snapshot.Count("deleted-records").value_or(0));
  try {
    // Another engine that expires the snapshot would leave no receipt.
    if (!table.services().create) WriteReceiptFor(table, snapshot);
  } catch (const Error& error) {
    table.context().Warn(
        Format("{}\nThe rows are published, so do not write them again. Only the step 'receipt' failed.",
               error.what()));
  }
  return summary;
}

}  // namespace lochan::iceberg

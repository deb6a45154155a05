#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "table/history/erasure.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/maintain/compaction_choice.h"
#include "table/paimon/maintain/expire.h"
#include "table/paimon/maintain/recover.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/write/conflicts.h"
#include "table/paimon/write/markers.h"
#include "table/paimon/write/replace.h"

namespace lochan::paimon {
namespace {

// Adds a snapshot whose files and manifests hold nothing of a deleted row or a dropped column. In a table
// with a key, such a row stays in an older file until a compaction merges that with the delete.
Snapshot RewriteWithoutDeletedRows(const PaimonTable& table) {
  Committer committer(table);
  committer.NoteCompactions();
  try {
    const auto is_to_erase = [&](const Entry* file) {
      return HasValuesToErase(*file, table, Compaction::kErasing);
    };
    const Entries files = table.Files(table.Current());
    if (table.layout().has_key() || table.layout().has_vectors || std::ranges::any_of(files, is_to_erase)) {
      const PartitionSet before = table.PartitionsOf(files);
      paimon::Compact(table, committer, {PartitionPattern()}, Compaction::kErasing);
      UnmarkEmptied(table, before);
    }
    return committer.PurgeManifests().snapshot.value();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kConflict) table.services().pins->outdated = true;
    throw;
  }
}

void NoteWhatHoldsOldSnapshots(const PaimonTable& table, std::int64_t first_clean, Erasure& erasure) {
  const History& history = table.history();
  for (const auto& [name, tagged] : history.Tags()) {
    if (tagged.id < first_clean && !(name.starts_with(kStartOfBranch) &&
                                     history.OfBranch(name.substr(kStartOfBranch.size()))->NewestSchemaId()))
      erasure.Remains(Format("the tag {}; delete it with CALL sys.delete_tag", Excerpt(name)));
  }
  for (const std::string& branch : history.Branches())
    erasure.Remains(Format("the branch {}; delete it with CALL sys.delete_branch", Excerpt(branch)));
  if (const std::int64_t earliest = history.Earliest().value().id; earliest < first_clean) {
    erasure.Remains(
        Format("snapshot {}, which a streaming reader in {}/consumer has yet to read; let it catch up",
               earliest, table.location()));
  }
}

}  // namespace

std::int64_t PaimonTable::Vacuum(const VacuumRequest& request) const {
  if (branch())
    Fail(ErrorCode::kUnsupported,
         "lochan expires only the snapshots of the main branch. Use Flink or Spark.");
  CheckWritable(stored_, name());
  Retention retention = Retention::Of(*this);
  retention.limit = INT64_MAX;
  if (request.retain) retention = {1, INT64_MAX, NowMillis() - request.retain->count(), INT64_MAX};
  if (request.erases()) retention.max_count = 1;
  std::optional<Snapshot> latest = Current();
  // The rows of an unfinished CREATE OR REPLACE can be read only in the old snapshots.
  CheckFilesFitColumns(*this, Files(latest));
  if (services().dry_run)
    return latest ? FindExpiry(*this, *latest, retention).count() + (request.erases() ? 1 : 0) : 0;

  std::optional<Erasure> erasure;
  if (request.erases()) erasure.emplace(*this);
  Recover({});
  latest = Current();
  if (erasure && latest) latest = RewriteWithoutDeletedRows(*this);

  // The heartbeat keeps the table from being dropped and made anew meanwhile.
  std::optional<Job> job(std::in_place, *this);
  job->AwaitFirstHeartbeat();
  CheckDefinition();
  CheckIsSameTable(*this);
  if (options().Flag(option::kTagsExpire)) ExpireTags(*this);
  const std::int64_t expired = latest ? ExpireSnapshots(*this, *latest, retention) : 0;
  if (!erasure) return expired;

  if (latest) {
    DeleteObsoleteGuards(*this);
    NoteWhatHoldsOldSnapshots(*this, latest->id, *erasure);
  }
  job.reset();
  erasure->NoteLiveJobs();
  if (const std::vector<std::string> foreign = DeleteAllOrphans(*this); !foreign.empty()) {
    erasure->Remains(
        Format("{} of another engine that no snapshot names, such as {}; let its job end, or CALL "
               "sys.remove_orphan_files",
               Counted(std::ssize(foreign), "file"), foreign[0]));
  }
  erasure->RemoveEmptyPartitionDirectories();
  erasure->DeleteOldVersions({location()});
  erasure->Finish();
  return expired;
}

}  // namespace lochan::paimon

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/iceberg_options.h"
#include "storage/bulk.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/iceberg/maintain/expire.h"
#include "table/iceberg/maintain/optimize.h"
#include "table/iceberg/maintain/unused_files.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/write/receipts.h"
#include "table/snapshot/garbage.h"

namespace lochan::iceberg {
namespace {

// The data files that still hold deleted rows; or, going by their metrics, the values of a dropped column.
PlannedFiles FilesWithDeletedValues(const IcebergTable& table) {
  std::set<std::int32_t> ids = {kRowIdId, kLastUpdateId};
  ForEachField(table.schema().fields,
               [&](const Field& field, const ColumnPath& /*path*/) { ids.insert(field.id); });
  const auto is_dropped = [&](const Metrics& column) {
    return !ids.contains(column.id) && (!column.values || column.values != column.nulls);
  };
  std::unordered_set<std::string> with_dropped;
  if (table.metadata().schemas.size() > 1) {
    table.manifests().ForEachFile(table.snapshot(), [&](const Entry& entry) {
      if (std::ranges::any_of(entry.details.metrics, is_dropped)) with_dropped.insert(entry.file().path);
    });
  }
  return table.FilesOf(table.snapshot()).Where([&](const Task& task) {
    return !task.deletes.empty() || with_dropped.contains(task.file.path);
  });
}

// Returns the snapshot from which on neither files nor manifests hold anything of a deleted row.
std::optional<std::int64_t> RewriteWithoutDeletedRows(const IcebergTable& opened) {
  const std::shared_ptr<const IcebergTable> table = opened.Refreshed();
  Compact(*table, FilesWithDeletedValues(*table));
  return RewriteManifests(*table->Refreshed()).version;
}

// `table` is the metadata before `expiry`, and so still has every snapshot's ancestors.
void NoteWhatHoldsOldSnapshots(const Metadata& table, const Expiry& expiry, std::optional<std::int64_t> clean,
                               Erasure& erasure) {
  for (const auto* refs : {&table.branches, &table.tags}) {
    const char* type = refs == &table.tags ? "tag" : "branch";
    for (const auto& [name, id] : *refs) {
      if (std::ranges::contains(expiry.refs, name) ||
          std::ranges::contains(table.Ancestry(table.Find(id)), clean, &Snapshot::id))
        continue;
      erasure.Remains(name == kMainBranch ? "the snapshot that another job has just restored"
                                          : Format("the {} {}; drop it with ALTER TABLE ... DROP {}", type,
                                                   Excerpt(name), Upper(type)));
    }
  }
}

// The earlier metadata files that are listed. They reach what an expiry that was cut short has left.
void AddListedMetadata(const IcebergTable& table, const LocatedTable& head,
                       std::vector<LocatedTable>& earlier) {
  std::set<std::int64_t> known = std::ranges::to<std::set>(head.metadata().snapshots | std::views::keys);
  for (const nlohmann::json& entry :
       Optional(*head.metadata().document, "metadata-log") | std::views::reverse) {
    IfStillThere([&] {
      LocatedTable listed(*table.storage(), head.Resolve(entry.at("metadata-file").get<std::string>()));
      const std::size_t before = known.size();
      for (const std::int64_t id : listed.metadata().snapshots | std::views::keys) known.insert(id);
      if (known.size() > before) earlier.push_back(std::move(listed));
    });
  }
}

// A migration that was cut short after its last step but one leaves what the directory table had kept.
void DeleteKeptBeforeMigration(const IcebergTable& table) {
  std::vector<std::string> paths;
  for (const char* directory : {"_lochan/kept/", "_lochan/history/"}) {
    for (FileInfo& file :
         ListAll(*table.storage(),
                 {.prefix = JoinPath(table.location(), directory), .recursive = true, .links_as_files = true})
             .files)
      paths.push_back(std::move(file.path));
  }
  DeleteFiles(*table.storage(), paths, table.context(), RequestWidth(table.location()));
}

}  // namespace

std::int64_t IcebergTable::Vacuum(const VacuumRequest& request) const {
  CheckWritable();
  if (branch())
    Fail(ErrorCode::kInvalidArgument,
         "VACUUM is for all of an Iceberg table's branches at once. Leave out $branch_.");
  if (!options().Flag(option::kGarbageCollection)) {
    Fail(ErrorCode::kUnsupported,
         "{} sets '{}' to false, so its files may be another table's too, and none may be deleted. If they "
         "are not, set it to true.",
         name(), option::kGarbageCollection.key);
  }
  if (services().dry_run)
    return std::ssize(Expiry::Of(metadata(), request, NowMillis()).snapshots) +
           (request.erases() && snapshot_ != nullptr ? 1 : 0);

  std::optional<Erasure> erasure;
  if (request.erases()) erasure.emplace(*this);
  Recover({});
  const std::optional<std::int64_t> clean = erasure ? RewriteWithoutDeletedRows(*this) : std::nullopt;

  std::int64_t count = 0;
  std::vector<LocatedTable> earlier;
  {
    // The heartbeat also keeps the table from being dropped and made anew meanwhile.
    Committer committer(*this);
    Expiry expiry;
    const auto expire = [&](const LocatedTable& head) -> std::optional<Updates> {
      expiry = Expiry::Of(head.metadata(), request, NowMillis());
      count = std::ssize(expiry.snapshots);
      for (const std::int64_t id : expiry.snapshots) WriteReceiptFor(*this, head.metadata().snapshots.at(id));
      earlier = {head};
      if (!erasure)
        return count > 0 || !expiry.refs.empty() ? std::optional(expiry.AsUpdates()) : std::nullopt;
      AddListedMetadata(*this, head, earlier);
      return expiry.AsUpdates();
    };
    committer.Commit(expire, erasure ? Committer::OldMetadata::kForgotten : Committer::OldMetadata::kListed);
    if (erasure) NoteWhatHoldsOldSnapshots(earlier[0].metadata(), expiry, clean, *erasure);
    DeleteUnusedFiles(*this, earlier, erasure ? &*erasure : nullptr);
  }
  if (!erasure) return count;
  erasure->NoteLiveJobs();
  DeleteKeptBeforeMigration(*this);
  erasure->DeleteOldVersions({location()});
  erasure->Finish();
  return count;
}

}  // namespace lochan::iceberg

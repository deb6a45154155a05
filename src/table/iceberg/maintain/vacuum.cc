#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/iceberg_options.h"
#include "storage/bulk.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/iceberg/maintain/expire.h"
#include "table/iceberg/maintain/optimize.h"
#include "table/iceberg/maintain/unused_files.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/read/open_file.h"
#include "table/iceberg/write/receipts.h"
#include "table/snapshot/garbage.h"

namespace lochan::iceberg {
namespace {

// The ids of the fields that an earlier schema has, and the current one lacks.
std::set<std::int32_t> DroppedIds(const IcebergTable& table) {
  std::set<std::int32_t> ids;
  for (const std::vector<Field>& columns : table.metadata().schemas | std::views::values)
    ForEachField(columns, [&](const Field& field, const ColumnPath& /*path*/) { ids.insert(field.id); });
  ForEachField(table.schema().fields,
               [&](const Field& field, const ColumnPath& /*path*/) { ids.erase(field.id); });
  return ids;
}

// A file without ids may have any field.
bool MayHaveAnyOf(const NameMapping& in_file, const std::set<std::int32_t>& ids) {
  return std::ranges::any_of(in_file.children, [&](const NameMapping& field) {
    return field.id < 0 || ids.contains(field.id) || MayHaveAnyOf(field, ids);
  });
}

// The data files that still hold deleted rows, or a dropped column.
PlannedFiles FilesWithDeletedValues(const IcebergTable& table) {
  const PlannedFiles files = table.FilesOf(table.snapshot());
  const std::set<std::int32_t> dropped = DroppedIds(table);
  std::vector<char> has_dropped(files.tasks.size());
  ForEach(
      table.context(), RequestWidth(table.location()), dropped.empty() ? 0 : files.tasks.size(),
      [&](std::size_t i) {
        const Task& task = files.tasks[i];
        const auto look = [&](InputFile file) {
          return MayHaveAnyOf(FieldIdsIn(std::move(file), task.format), dropped);
        };
        has_dropped[i] = task.format == "avro" || WithTrueSize(table.storage(), task.location, look) ? 1 : 0;
      },
      "reading footers");
  return files.Where([&](const Task& task) {
    return !task.deletes.empty() || has_dropped[&task - files.tasks.data()] != 0;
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
// Any migration leaves the last commits of its log, which name partitions.
void DeleteKeptBeforeMigration(const IcebergTable& table) {
  std::vector<std::string> paths;
  for (const char* directory : {"_lochan/kept/", "_lochan/history/"}) {
    for (FileInfo& file :
         ListAll(*table.storage(),
                 {.prefix = JoinPath(table.location(), directory), .recursive = true, .links_as_files = true})
             .files)
      paths.push_back(std::move(file.path));
  }
  for (FileInfo& file :
       ListAll(*table.storage(), {.prefix = JoinPath(table.location(), "_lochan/log/0")}).files)
    paths.push_back(std::move(file.path));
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
  CheckHasNoRival(*this);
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
      SettleReceipts(*this, head.metadata(), expiry.snapshots);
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
  erasure->RemoveEmptyPartitionDirectories();
  erasure->DeleteOldVersions({location()});
  erasure->Finish();
  return count;
}

}  // namespace lochan::iceberg

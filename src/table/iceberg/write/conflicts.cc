#include "table/iceberg/write/conflicts.h"

#include <algorithm>

#include "schema/constraints.h"
#include "table/iceberg/metadata/types.h"

namespace lochan::iceberg {
namespace {

// Whether rows that were written with the columns `before` are whole and valid with `now`. A column may have
// been renamed or widened, or have been added without a default.
bool StillFit(const std::vector<Field>& before, const std::vector<Field>& now) {
  std::map<std::int32_t, bool> is_nullable;
  ForEachField(before, [&](const Field& field, const ColumnPath& /*path*/) {
    is_nullable[field.id] = field.type.nullable;
  });
  bool fits = true;
  ForEachField(now, [&](const Field& field, const ColumnPath& /*path*/) {
    const auto old = is_nullable.extract(field.id);
    fits = fits && (field.type.nullable || (old && !old.mapped())) && (old || !field.default_value);
  });
  return fits && is_nullable.empty();
}

// Whether a file that another job added or removed may hold, or delete, rows that a scan saw or would now
// see.
bool Concerns(const IcebergTable& table, const Metadata& head, const IcebergTable::Read& read,
              const Entry& entry) {
  const std::vector<Field>& columns = table.schema().fields;
  const auto partition = [&](int position) { return Bounds::Exactly(entry.file().partition[position]); };
  if (!head.Spec(entry.file().spec_id).Project(read.filter, columns).MayMatch(partition)) return false;
  if (!entry.holds_deletes)
    return read.filter.MayMatch([&](int column) { return entry.details.BoundsOf(columns[column]); });
  const std::string* data_file = OnlyDataFileOf(entry.indexed);
  return data_file == nullptr || !read.files || std::ranges::any_of(read.files->tasks, [&](const Task& task) {
           return task.file.path == *data_file;
         });
}

// The branch's snapshots after the one that the statement opened.
std::vector<const Snapshot*> SnapshotsSince(const IcebergTable& table, const Metadata& head) {
  const std::optional<std::int64_t> opened =
      table.snapshot() != nullptr ? std::optional(table.snapshot()->id) : std::nullopt;
  std::vector<const Snapshot*> since;
  const Snapshot* snapshot = head.HeadOf(table.ref());
  if (snapshot != nullptr ? snapshot->id == opened : !opened) return since;
  for (const Snapshot* ancestor : head.Ancestry(snapshot)) {
    since.push_back(ancestor);
    if (ancestor->parent_id == opened) return since;
  }
  table.FailOutdated("restored or expired the snapshots of");
}

}  // namespace

void CheckDefinitionFits(const IcebergTable& table, const Metadata& head, const SnapshotUpdate& update) {
  const Metadata& opened = table.metadata();
  if (table.branch() && !head.branches.contains(table.ref())) table.FailOutdated("dropped the branch of");
  if (&head == &opened) return;
  const bool moves_rows = !update.removed.empty() || !update.deleted_from.empty() ||
                          update.purpose == SnapshotUpdate::Purpose::kRollBack;
  bool fits = ConstraintsOf({.options = head.properties}) == ConstraintsOf({.options = opened.properties}) &&
              (head.format_version == opened.format_version || !moves_rows) &&
              head.specs.contains(opened.default_spec_id) &&
              (head.default_spec_id == opened.default_spec_id || !update.replaced);
  if (fits && head.current_schema_id != opened.current_schema_id)
    fits = !moves_rows && head.schemas.contains(head.current_schema_id) &&
           StillFit(table.schema().fields, head.schemas.at(head.current_schema_id));
  if (!fits) table.FailOutdated("altered");
}

void CheckSnapshotsSince(const IcebergTable& table, const LocatedTable& head, const SnapshotUpdate& update) {
  const bool compacts = update.purpose == SnapshotUpdate::Purpose::kCompact ||
                        update.purpose == SnapshotUpdate::Purpose::kRelist;
  const std::vector<IcebergTable::Read> reads = compacts ? std::vector<IcebergTable::Read>() : table.reads();
  if (reads.empty() && update.removed.empty() && update.deleted_from.empty()) return;

  const ManifestReader reader(*table.storage(), head, table.context());
  for (const Snapshot* snapshot : SnapshotsSince(table, head.metadata())) {
    const std::string operation = snapshot->Summary("operation");
    if (reads.empty() && operation == "append") continue;
    std::vector<DeleteIndex::DeleteFile> new_deletes;
    reader.ForEachChange(*snapshot, [&](Entry& entry) {
      if (operation != "replace" && std::ranges::any_of(reads, [&](const auto& read) {
            return Concerns(table, head.metadata(), read, entry);
          }))
        table.FailOutdated("changed the rows that this statement read of");
      // A compaction keeps the sequence number that it read at, so later equality deletes apply to its files
      // too; unless those are for a partition of another spec than its files have.
      const bool follows_rows =
          compacts && entry.indexed.kind == DeleteIndex::DeleteFile::Kind::kEquality &&
          (entry.file().partition.empty() || entry.file().spec_id == table.metadata().default_spec_id);
      if (entry.holds_deletes && entry.status == kAdded && !follows_rows)
        new_deletes.push_back(std::move(entry.indexed));
    });
    if (new_deletes.empty()) continue;
    const DeleteIndex index(new_deletes);
    const auto has_new_deletes = [&](const DeleteIndex::File& file) { return !index.Find(file).empty(); };
    if (std::ranges::any_of(update.removed, has_new_deletes) ||
        std::ranges::any_of(update.deleted_from, has_new_deletes))
      table.FailOutdated("deleted rows from files of");
  }
}

}  // namespace lochan::iceberg

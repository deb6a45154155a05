#include <algorithm>

#include "base/errors.h"
#include "schema/constraints.h"
#include "table/iceberg/maintain/existing_files.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/write/write.h"

namespace lochan::iceberg {
namespace {

// Reads the files whose footers do not show that their rows are valid. `table` has their name mapping.
void CheckRowsOf(const IcebergTable& table, const std::vector<Entry>& entries) {
  PlannedFiles files;
  for (const Entry& entry : entries) {
    bool is_doubtful = !ConstraintsOf(table.schema()).empty();
    ForEachField(table.schema().fields, [&](const Field& field, const ColumnPath& /*path*/) {
      is_doubtful = is_doubtful || (!field.type.nullable && entry.details.BoundsOf(field).may_have_nulls);
    });
    if (is_doubtful)
      files.tasks.push_back({entry.file(),
                             entry.details.format,
                             entry.details.rows,
                             {table.located().Resolve(entry.file().path), entry.details.size}});
  }
  CheckRowsIn(table, std::move(files));
}

void RefuseKnownFiles(const IcebergTable& table, const LocatedTable& head,
                      const std::vector<Entry>& entries) {
  std::unordered_set<std::string> paths;
  for (const Entry& entry : entries) paths.insert(head.Resolve(entry.file().path));
  const ManifestReader reader(*table.storage(), head, table.context());
  for (const Task& task :
       PlanFiles(reader, reader.List(head.metadata().HeadOf(table.ref())), table.schema().fields, {}).tasks) {
    if (!paths.contains(task.location.path)) continue;
    Fail(ErrorCode::kAlreadyExists,
         "{} has the file {} already, and would show its rows twice. Add only the others.", table.name(),
         task.location.path);
  }
}

}  // namespace

WriteSummary AddExistingFiles(const IcebergTable& table, const std::vector<ExistingFile>& files) {
  table.CheckWritable();
  DescribedFiles described = DescribeFiles(table, files, table.schema().fields);
  const auto mapping_of = [](const Metadata& metadata) {
    return Optional(Optional(*metadata.document, "properties"), kNameMappingKey);
  };
  SnapshotUpdate update{.added = std::move(described.entries)};
  if (mapping_of(table.metadata()) != described.name_mapping)
    update.first.push_back(
        {{"action", "set-properties"}, {"updates", {{kNameMappingKey, described.name_mapping}}}});
  LocatedTable mapped(Metadata::Of(Updated(*table.metadata().document, update.first, NowMillis())),
                      table.located().file());
  CheckRowsOf(*IcebergTable::Of(table.definition(), std::move(mapped), {}, table.services()), update.added);

  update.check = [&table, added = update.added, &mapping_of](const LocatedTable& head) {
    if (mapping_of(head.metadata()) != mapping_of(table.metadata())) table.FailOutdated("altered");
    RefuseKnownFiles(table, head, added);
    return true;
  };
  if (table.services().dry_run) {
    update.check(table.located());
    WriteSummary summary{.table = table.name(), .files = std::ssize(update.added)};
    for (const Entry& entry : update.added) summary.rows += entry.details.rows;
    return summary;
  }
  Committer committer(table);
  return StageAndCommit(committer, std::move(update),
                        [](JobFiles& /*output*/, SnapshotUpdate& /*update*/) {});
}

}  // namespace lochan::iceberg

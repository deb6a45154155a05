#include "table/paimon/read/system_tables.h"

#include "base/encoding/json.h"
#include "base/errors.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/read/read_file.h"
#include "table/paimon/read/row_views.h"
#include "table/scan/computed_table.h"

namespace lochan::paimon {
namespace {

const DataType kCount{TypeKind::kBigInt};
const DataType kInstant{TypeKind::kTimestampLtz, 3};

Rows SnapshotRows(const PaimonTable& table) {
  const std::optional<Snapshot> first = table.history().Earliest();
  Rows rows;
  for (const Snapshot& s :
       first ? table.history().Range(first->id, table.Pinned().value().id) : std::vector<Snapshot>()) {
    rows.push_back({s.id, s.schema_id, s.commit_user, s.commit_identifier, s.commit_kind, s.time_millis,
                    s.base.name, s.delta.name, OrNull(s.total_rows), OrNull(s.delta_rows),
                    OrNull(s.watermark)});
  }
  return rows;
}

Rows TagRows(const PaimonTable& table) {
  Rows rows;
  for (const auto& [name, s] : table.history().Tags())
    rows.push_back({name, s.id, s.schema_id, s.time_millis, OrNull(s.total_rows), OrNull(ExpiryOfTag(s))});
  return rows;
}

Rows SchemaRows(const PaimonTable& table) {
  Rows rows;
  for (const std::int64_t id : table.history().SchemaIds()) {
    const StoredSchema& stored = table.history().Schema(id);
    const nlohmann::json node = ParseJson(stored.text);
    rows.push_back({id, node.at("fields").dump(), node.at("partitionKeys").dump(),
                    node.at("primaryKeys").dump(), nlohmann::json(stored.schema.options.values()).dump(),
                    TextOrNull(stored.schema.comment),
                    node.contains("timeMillis") ? Value(node["timeMillis"].get<std::int64_t>()) : Value()});
  }
  return rows;
}

Rows OptionRows(const PaimonTable& table) {
  Rows rows;
  for (const auto& [key, value] : table.schema().options.values()) rows.push_back({key, value});
  return rows;
}

Rows ManifestRows(const PaimonTable& table) {
  Rows rows;
  const std::optional<Snapshot> snapshot = table.Pinned();
  for (const Manifest& one : snapshot ? table.manifests().Of(*snapshot) : std::vector<Manifest>())
    rows.push_back({one.name, one.size, one.added_files, one.deleted_files, one.schema_id});
  return rows;
}

Rows BranchRows(const PaimonTable& table) {
  Rows rows;
  for (const std::string& name : table.history().Branches()) {
    const std::shared_ptr<const History> branch = table.history().OfBranch(name);
    const std::optional<FileInfo> first = table.storage()->Stat(branch->SchemaPath(0));
    if (first)
      rows.push_back({name, first->modified_millis,
                      OrNull(branch->Latest().transform([](const Snapshot& head) { return head.id; }))});
  }
  return rows;
}

Rows FileRows(const PaimonTable& table) {
  Rows rows;
  for (const Entry* file : table.Files(table.Pinned())) {
    rows.push_back({TextOrNull(table.names().Display(table.layout().PartitionOf(file->bucket))),
                    std::int64_t{file->bucket.number}, table.layout().PathOf(*file), FormatOf(*file),
                    file->schema_id, std::int64_t{file->level}, file->rows, file->size, file->min_sequence,
                    file->max_sequence, OrNull(file->creation_millis)});
  }
  return rows;
}

Rows PartitionRows(const PaimonTable& table, bool with_done) {
  std::map<Partition, PartitionStatistics, PartitionLess> totals;
  Entries files = table.Files(table.Pinned());
  const std::shared_ptr<const PaimonTable> fallback = table.Fallback();
  if (fallback) std::ranges::copy(table.FallbackFiles(*fallback, {{}}), std::back_inserter(files));
  for (const Entry* file : files) {
    totals.try_emplace(table.layout().PartitionOf(file->bucket), 0, 0, 0)
        .first->second.Add({file->rows, file->size, 1, file->creation_millis});
  }
  std::vector<Partition> partitions;
  for (const auto& [values, total] : totals) partitions.push_back(values);
  const DoneMarkers::DoneTimes done = with_done ? table.FindDone(partitions) : DoneMarkers::DoneTimes();
  Rows rows;
  for (const auto& [values, total] : totals)
    rows.push_back(PartitionRow(table.names().Display(values), total, done.contains(values)));
  return rows;
}

}  // namespace

std::shared_ptr<const Table> OpenSystemTable(std::shared_ptr<const PaimonTable> table,
                                             std::string_view kind) {
  TableName name = table->definition().name;
  name.table += Format("${}", kind);
  const auto make = [&](std::vector<Field> columns, Rows (*rows)(const PaimonTable&)) {
    return MakeComputedTable(name, std::move(columns),
                             [table, rows](const auto& /*is_needed*/) { return rows(*table); });
  };
  if (kind == "history") return HistoryTable(std::move(table));
  if (kind == "snapshots") {
    return make({{"snapshot_id", kCount},
                 {"schema_id", kCount},
                 {"commit_user"},
                 {"commit_identifier", kCount},
                 {"commit_kind"},
                 {"commit_time", kInstant},
                 {"base_manifest_list"},
                 {"delta_manifest_list"},
                 {"total_record_count", kCount},
                 {"delta_record_count", kCount},
                 {"watermark", kCount}},
                SnapshotRows);
  }
  if (kind == "tags") {
    return make({{"tag_name"},
                 {"snapshot_id", kCount},
                 {"schema_id", kCount},
                 {"commit_time", kInstant},
                 {"record_count", kCount},
                 {"expire_time", kInstant}},
                TagRows);
  }
  if (kind == "schemas")
    return make({{"schema_id", kCount},
                 {"fields"},
                 {"partition_keys"},
                 {"primary_keys"},
                 {"options"},
                 {"comment"},
                 {"update_time", kInstant}},
                SchemaRows);
  if (kind == "options") return make({{"key"}, {"value"}}, OptionRows);
  if (kind == "manifests")
    return make({{"file_name"},
                 {"file_size", kCount},
                 {"num_added_files", kCount},
                 {"num_deleted_files", kCount},
                 {"schema_id", kCount}},
                ManifestRows);
  if (kind == "branches")
    return make({{"branch_name"}, {"create_time", kInstant}, {"snapshot_id", kCount}}, BranchRows);
  if (kind == "audit_log") return OpenAuditLog(std::move(table), std::move(name));
  if (kind == "row_tracking") return OpenRowTracking(std::move(table), std::move(name));
  if (kind == "files") {
    return make({{"partition"},
                 {"bucket", {TypeKind::kInt}},
                 {"file_path"},
                 {"file_format"},
                 {"schema_id", kCount},
                 {"level", {TypeKind::kInt}},
                 {"record_count", kCount},
                 {"file_size_in_bytes", kCount},
                 {"min_sequence_number", kCount},
                 {"max_sequence_number", kCount},
                 {"creation_time", kInstant}},
                FileRows);
  }
  if (kind == "partitions") {
    return MakeComputedTable(name, PartitionColumns(), [table = std::move(table)](const auto& is_needed) {
      return PartitionRows(*table, is_needed("done"));
    });
  }
  Fail(ErrorCode::kUnsupported,
       "There is no system table {}. A Paimon table has $history, $snapshots, $files, $partitions, $tags, "
       "$branches, $schemas, $options, $manifests, $audit_log and $row_tracking.",
       name.ToString());
}

}  // namespace lochan::paimon

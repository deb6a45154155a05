#include "table/iceberg/read/system_tables.h"

#include <algorithm>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "base/text.h"
#include "schema/rows.h"
#include "table/iceberg/metadata/partition_key.h"
#include "table/scan/computed_table.h"

namespace lochan::iceberg {
namespace {

using IsNeeded = std::function<bool(std::string_view column)>;
using Pairs = std::vector<std::pair<Value, Value>>;
// A plain value, an array's elements or a map's entries.
using Cell = std::variant<Value, std::vector<Value>, Pairs>;
using CellRow = std::vector<Cell>;
using RowSink = std::function<void(const CellRow&)>;

Value NumberOrNull(const nlohmann::json& node) {
  return node.is_number_integer() ? Value(node.get<std::int64_t>()) : Value();
}
Value AsFlag(bool flag) { return std::int64_t{flag ? 1 : 0}; }

void AppendCell(arrow::ArrayBuilder& column, const Cell& cell) {
  if (const auto* value = std::get_if<Value>(&cell)) {
    if (IsNull(*value)) return Check(column.AppendNull());
    return AppendValue(column, *value);
  }
  if (const auto* elements = std::get_if<std::vector<Value>>(&cell)) {
    auto& list = static_cast<arrow::ListBuilder&>(column);
    Check(list.Append());
    for (const Value& element : *elements) AppendValue(*list.value_builder(), element);
    return;
  }
  auto& map = static_cast<arrow::MapBuilder&>(column);
  Check(map.Append());
  for (const auto& [key, value] : std::get<Pairs>(cell)) {
    AppendValue(*map.key_builder(), key);
    AppendValue(*map.item_builder(), value);
  }
}

void ListSnapshots(const IcebergTable& table, const IsNeeded& /*is_needed*/, const RowSink& add) {
  for (const nlohmann::json& node : Optional(*table.metadata().document, "snapshots")) {
    const Snapshot& snapshot = table.metadata().snapshots.at(node.at("snapshot-id"));
    Pairs summary;
    for (const auto& [key, value] : snapshot.summary->items()) {
      if (key != "operation") summary.emplace_back(key, snapshot.Summary(key));
    }
    add({snapshot.timestamp_millis, snapshot.id, OrNull(snapshot.parent_id),
         TextOrNull(snapshot.Summary("operation")), TextOrNull(snapshot.manifest_list), std::move(summary),
         snapshot.sequence_number});
  }
}

// The columns that every kind's history has, and then Iceberg's.
void ListVersions(const IcebergTable& table, const IsNeeded& is_needed, const RowSink& add) {
  const std::vector<const Snapshot*> ancestry = table.metadata().Ancestry(table.snapshot());
  const std::set<const Snapshot*> ancestors(ancestry.begin(), ancestry.end());
  for (const HistoryEntry& entry : VersionsOf(table, "The history").ListHistory(is_needed)) {
    auto row = std::ranges::to<CellRow>(HistoryRow(entry));
    const Snapshot* snapshot = table.metadata().Find(entry.version);
    row.insert(row.end(), {entry.committed_millis, entry.version, OrNull(snapshot->parent_id),
                           AsFlag(ancestors.contains(snapshot))});
    add(row);
  }
}

void ListFiles(const IcebergTable& table, const IsNeeded& is_needed, const RowSink& add) {
  const auto metric = [&]<typename T>(std::string_view column, const FileDetails& details,
                                      std::optional<T> Metrics::* member) {
    Pairs pairs;
    for (std::size_t i = 0; i < details.metrics.size() && is_needed(column); ++i) {
      if (const std::optional<T>& value = details.metrics[i].*member)
        pairs.emplace_back(std::int64_t{details.metrics[i].id}, *value);
    }
    return pairs;
  };
  table.manifests().ForEachFile(table.snapshot(), [&](const Entry& entry) {
    const FileDetails& details = entry.details;
    const std::int64_t content = !entry.holds_deletes ? 0 : details.equality_ids.empty() ? 1 : 2;
    const std::string* data_file = entry.holds_deletes ? OnlyDataFileOf(entry.indexed) : nullptr;
    const std::vector<Value> ids = std::ranges::to<std::vector<Value>>(
        details.equality_ids | std::views::transform([](std::int64_t id) { return id; }));
    add({content,
         entry.file().path,
         Upper(details.format),
         std::int64_t{entry.file().spec_id},
         TextOrNull(table.metadata().Spec(entry.file().spec_id).Display(entry.file().partition)),
         details.rows,
         details.size,
         metric("column_sizes", details, &Metrics::size),
         metric("value_counts", details, &Metrics::values),
         metric("null_value_counts", details, &Metrics::nulls),
         metric("nan_value_counts", details, &Metrics::nans),
         metric("lower_bounds", details, &Metrics::lower),
         metric("upper_bounds", details, &Metrics::upper),
         ids.empty() ? Cell() : ids,
         OrNull(details.sort_order_id),
         OrNull(details.first_row_id),
         data_file != nullptr ? *data_file : Value(),
         OrNull(details.offset),
         OrNull(details.length),
         entry.file().sequence_number});
  });
}

void ListManifests(const IcebergTable& table, const IsNeeded& /*is_needed*/, const RowSink& add) {
  for (const Manifest& manifest : table.manifests().List(table.snapshot())) {
    CellRow row = {AsFlag(manifest.holds_deletes), manifest.path,
                   manifest.length >= 0 ? manifest.length : Value(), OrNull(manifest.spec_id),
                   OrNull(manifest.snapshot_id)};
    for (const bool of_deletes : {false, true}) {
      for (const Status status : {kAdded, kExisting, kDeleted})
        row.emplace_back(of_deletes == manifest.holds_deletes ? OrNull(manifest.files[status])
                                                              : std::int64_t{0});
    }
    add(row);
  }
}

void ListPartitions(const IcebergTable& table, const IsNeeded& /*is_needed*/, const RowSink& add) {
  struct Totals {
    std::array<std::int64_t, 3> rows{};  // Of data, of position deletes and of equality deletes.
    std::array<std::int64_t, 3> files{};
    std::int64_t bytes = 0;
    const Snapshot* newest = nullptr;
  };
  std::map<std::int32_t, std::map<Partition, Totals, PartitionLess>> by_spec;
  table.manifests().ForEachFile(table.snapshot(), [&](const Entry& entry) {
    Totals& totals = by_spec[entry.file().spec_id][entry.file().partition];
    const std::size_t content = !entry.holds_deletes ? 0 : entry.details.equality_ids.empty() ? 1 : 2;
    totals.rows[content] += entry.details.rows;
    ++totals.files[content];
    if (!entry.holds_deletes) totals.bytes += entry.details.size;
    const Snapshot* added = table.metadata().Find(entry.snapshot_id);
    if (added != nullptr &&
        (totals.newest == nullptr || totals.newest->timestamp_millis < added->timestamp_millis))
      totals.newest = added;
  });
  for (const auto& [spec, partitions] : by_spec) {
    for (const auto& [values, totals] : partitions) {
      const Value time = totals.newest != nullptr ? totals.newest->timestamp_millis : Value();
      add({TextOrNull(table.metadata().Spec(spec).Display(values)), totals.rows[0], totals.bytes,
           totals.files[0], time, AsFlag(false), std::int64_t{spec}, totals.bytes, totals.rows[1],
           totals.files[1], totals.rows[2], totals.files[2], time,
           totals.newest != nullptr ? totals.newest->id : Value()});
    }
  }
}

void ListRefs(const IcebergTable& table, const IsNeeded& /*is_needed*/, const RowSink& add) {
  const Metadata& metadata = table.metadata();
  for (const auto* refs : {&metadata.branches, &metadata.tags}) {
    for (const auto& [name, id] : *refs) {
      const nlohmann::json& ref = Optional(Optional(*metadata.document, "refs"), name);
      add({name, std::string(refs == &metadata.tags ? "TAG" : "BRANCH"), id,
           NumberOrNull(Optional(ref, "max-ref-age-ms")),
           NumberOrNull(Optional(ref, "min-snapshots-to-keep")),
           NumberOrNull(Optional(ref, "max-snapshot-age-ms"))});
    }
  }
}

struct SystemTable {
  std::string_view name;
  std::vector<Field> (*first_columns)();  // Those that it shares with the other kinds. May be null.
  std::string_view columns;
  void (*list)(const IcebergTable&, const IsNeeded&, const RowSink&);
};

constexpr auto kSystemTables = std::to_array<SystemTable>({
    {"snapshots", nullptr,
     "committed_at TIMESTAMP_LTZ(3), snapshot_id BIGINT, parent_id BIGINT, operation STRING, manifest_list "
     "STRING, "
     "summary MAP<STRING, STRING>, sequence_number BIGINT",
     ListSnapshots},
    {"history", HistoryColumns,
     "made_current_at TIMESTAMP_LTZ(3), snapshot_id BIGINT, parent_id BIGINT, is_current_ancestor BOOLEAN",
     ListVersions},
    {"files", nullptr,
     "content INT, file_path STRING, file_format STRING, spec_id INT, partition STRING, record_count BIGINT, "
     "file_size_in_bytes BIGINT, "
     "column_sizes MAP<INT, BIGINT>, value_counts MAP<INT, BIGINT>, null_value_counts MAP<INT, BIGINT>, "
     "nan_value_counts MAP<INT, BIGINT>, "
     "lower_bounds MAP<INT, BYTES>, upper_bounds MAP<INT, BYTES>, equality_ids ARRAY<INT>, sort_order_id "
     "INT, first_row_id BIGINT, "
     "referenced_data_file STRING, content_offset BIGINT, content_size_in_bytes BIGINT, sequence_number "
     "BIGINT",
     ListFiles},
    {"manifests", nullptr,
     "content INT, path STRING, length BIGINT, partition_spec_id INT, added_snapshot_id BIGINT, "
     "added_data_files_count INT, "
     "existing_data_files_count INT, deleted_data_files_count INT, added_delete_files_count INT, "
     "existing_delete_files_count INT, "
     "deleted_delete_files_count INT",
     ListManifests},
    {"partitions", PartitionColumns,
     "spec_id INT, total_data_file_size_in_bytes BIGINT, position_delete_record_count BIGINT, "
     "position_delete_file_count BIGINT, "
     "equality_delete_record_count BIGINT, equality_delete_file_count BIGINT, last_updated_at "
     "TIMESTAMP_LTZ(3), last_updated_snapshot_id BIGINT",
     ListPartitions},
    {"refs", nullptr,
     "name STRING, type STRING, snapshot_id BIGINT, max_reference_age_in_ms BIGINT, min_snapshots_to_keep "
     "INT, max_snapshot_age_in_ms BIGINT",
     ListRefs},
});

}  // namespace

std::shared_ptr<const Table> OpenSystemTable(const std::shared_ptr<const IcebergTable>& table,
                                             std::string_view name) {
  const auto* const found = std::ranges::find(kSystemTables, name, &SystemTable::name);
  if (found == kSystemTables.end()) {
    std::vector<std::string> names;
    for (const SystemTable& known : kSystemTables) names.push_back(Format("${}", known.name));
    Fail(ErrorCode::kNotFound, "An Iceberg table has no system table ${}. It has {}.", name,
         Join(names, ", "));
  }
  std::vector<Field> columns =
      found->first_columns != nullptr ? found->first_columns() : std::vector<Field>();
  std::ranges::move(ParseType(Format("ROW<{}>", found->columns)).children, std::back_inserter(columns));
  TableName full = table->definition().name;
  full.table += Format("${}", name);
  return MakeNestedComputedTable(full, columns, [table, found, columns](const IsNeeded& is_needed) {
    const std::unique_ptr<arrow::RecordBatchBuilder> rows =
        Unwrap(arrow::RecordBatchBuilder::Make(ToArrowSchema(columns), arrow::default_memory_pool()));
    found->list(*table, is_needed, [&](const CellRow& row) {
      for (int i = 0; i < std::ssize(row); ++i) AppendCell(*rows->GetField(i), row[i]);
    });
    return Unwrap(rows->Flush());
  });
}

}  // namespace lochan::iceberg

#include "sql/change/partition_condition.h"

#include <arrow/api.h>

#include "base/errors.h"
#include "base/text.h"
#include "sql/change/conditions.h"
#include "sql/change/sql_builder.h"
#include "sql/parser/query_translation.h"
#include "table/partition_spec.h"
#include "table/scan/computed_table.h"

namespace lochan {
namespace {

PartitionSet PartitionsWhere(Session& session, const WritableTable& table, const QueryText& condition,
                             const PartitionSet& candidates) {
  constexpr const char* kPartitions = "_lochan_partitions";
  std::vector<Field> columns = table.names().keys();
  columns.push_back({"_lochan_index", {TypeKind::kBigInt}});
  Rows rows(candidates.begin(), candidates.end());
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) rows[i].emplace_back(i);
  session.AddQueryTable(kPartitions, MakeComputedTable(table.definition().name, columns,
                                                       [rows](const auto& /*is_needed*/) { return rows; }));

  SqlBuilder sql(Format("SELECT _lochan_index FROM {} AS {} WHERE ", kPartitions,
                        DoubleQuoted(table.definition().name.table)));
  sql << Bracketed(condition);
  std::unique_ptr<RunningQuery> query;
  try {
    query = session.Query(sql.text());
  } catch (const Error& error) {
    if (!std::string_view(error.what()).contains("Referenced column")) throw;
    Fail(ErrorCode::kInvalidArgument,
         "{}\nThis WHERE chooses whole partitions, so it takes only the keys of {}: {}.",
         Split(error.what(), '\n')[0], table.name(), Join(table.schema().partition_keys, ", "));
  }
  PartitionSet chosen;
  const std::unique_ptr<RowSource> found = query->Rows();
  while (const std::shared_ptr<arrow::RecordBatch> batch = found->Next()) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::vector<Value>& values = rows[std::get<std::int64_t>(ValueAt(*batch->column(0), row))];
      chosen.emplace(values.begin(), values.end() - 1);
    }
  }
  return chosen;
}

}  // namespace

PartitionChooser ChooserFor(Session& session, const WritableTable& table,
                            const std::optional<QueryText>& condition) {
  if (!condition) return [](const PartitionSet& all) { return all; };
  RequirePartitions(table);
  RefuseUnfilledVariables(table, *condition);
  return
      [&](const PartitionSet& candidates) { return PartitionsWhere(session, table, *condition, candidates); };
}

PartitionSet PartitionsOf(const ScanPlan& plan) {
  PartitionSet partitions;
  for (std::size_t i = 0; i < plan.file_count(); ++i) partitions.insert(plan.partition_of(i));
  return partitions;
}

}  // namespace lochan

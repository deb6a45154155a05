#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include <duckdb/function/table/arrow.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/star_expression.hpp>
#include <duckdb/parser/parsed_data/create_table_function_info.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include "base/arrow_status.h"
#include "base/text.h"
#include "format/coerce.h"
#include "session/views.h"
#include "sql/duckdb/bridge.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/query_translation.h"
#include "table/kinds.h"
#include "table/scan/scanner.h"

namespace lochan {
namespace {

constexpr const char* kFunction = "lochan_scan";

struct BoundScan final : duckdb::TableFunctionData {
  BoundScan(Bridge& bridge, std::shared_ptr<const Table> table) : bridge(bridge), table(std::move(table)) {}

  // The table is listed once, after its conditions have been pushed down.
  const ScanPlan& Plan() const {
    if (!plan) plan = bridge.Guard([&] { return table->Plan(filter); });
    return *plan;
  }

  Bridge& bridge;
  std::shared_ptr<const Table> table;
  ScanFilter filter;
  mutable std::shared_ptr<const ScanPlan> plan;
};

// Keeps the table and its plan alive, since DuckDB may destroy the BoundScan while the scanner still has
// reads under way.
struct Scanned {
  std::shared_ptr<const Table> table;
  std::shared_ptr<const ScanPlan> plan;
};

struct RunningScan final : duckdb::GlobalTableFunctionState {
  duckdb::idx_t MaxThreads() const override { return MAX_THREADS; }

  Scanned scanned;
  std::optional<Scanner> scanner;
  duckdb::vector<duckdb::LogicalType> types;
  std::vector<std::size_t> outputs;  // For each column read, its place in DuckDB's chunk.
};

struct ScanThread final : duckdb::LocalTableFunctionState {
  explicit ScanThread(duckdb::ClientContext& context)
      : batch(duckdb::make_uniq<duckdb::ArrowArrayWrapper>(), context) {}

  Scanned scanned;
  Scanner::Piece piece;
  duckdb::ArrowScanLocalState batch;
  duckdb::DataChunk chunk;
  // The schema of the last batch, and its conversion. Which columns are compact differs from piece to piece.
  std::shared_ptr<arrow::Schema> schema;
  duckdb::ArrowTableSchema conversion;
};

duckdb::ArrowTableSchema Describe(duckdb::ClientContext& context, const arrow::Schema& schema) {
  duckdb::ArrowSchemaWrapper exported;
  Check(arrow::ExportSchema(schema, &exported.arrow_schema));
  duckdb::ArrowTableSchema described;
  duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, described, exported.arrow_schema);
  return described;
}

duckdb::unique_ptr<duckdb::TableFunctionRef> CallOf(const char* function,
                                                    const std::vector<duckdb::Value>& values) {
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
  for (const duckdb::Value& value : values) arguments.push_back(duckdb::ConstantExpression::FromValue(value));
  auto call = duckdb::make_uniq<duckdb::TableFunctionRef>();
  call->function = duckdb::make_uniq<duckdb::FunctionExpression>(function, std::move(arguments));
  return call;
}

// DuckDB applies a column list after an alias only to a subquery, and not to a function that gives a plan.
duckdb::unique_ptr<duckdb::TableRef> SubqueryOfView(const std::string& database, const std::string& name) {
  auto select = duckdb::make_uniq<duckdb::SelectNode>();
  select->select_list.push_back(duckdb::make_uniq<duckdb::StarExpression>());
  select->from_table = CallOf(kVersionedTableFunction, {database, name});
  auto statement = duckdb::make_uniq<duckdb::SelectStatement>();
  statement->node = std::move(select);
  return duckdb::make_uniq<duckdb::SubqueryRef>(std::move(statement));
}

// DuckDB's replacement scan: turns a name that DuckDB does not know into a call of lochan_scan() or a view's
// subquery, or returns null to leave the name to DuckDB.
duckdb::unique_ptr<duckdb::TableRef> LookUp(duckdb::ClientContext& /*context*/,
                                            duckdb::ReplacementScanInput& input,
                                            duckdb::optional_ptr<duckdb::ReplacementScanData> data) {
  Bridge& bridge = data->Cast<WithBridge<duckdb::ReplacementScanData>>().bridge;
  // Either may be empty: DuckDB takes a database named like one of its own, such as `temp`, for a catalog.
  const bool has_both = !input.catalog_name.empty() && !input.schema_name.empty();
  const std::string database = input.catalog_name + (has_both ? "." : "") + input.schema_name;
  const bool is_file = input.table_name.find_first_of("./") != std::string::npos;
  return bridge.Guard([&]() -> duckdb::unique_ptr<duckdb::TableRef> {
    const auto note_name = [&] {
      if (!is_file && database.empty() && bridge.views.empty())
        bridge.unqualified.insert(FoldTableName(input.table_name));
    };
    try {
      bridge.tables.push_back(is_file ? bridge.resolve_file(input.table_name)
                                      : bridge.Resolve({ReferenceOf({database, input.table_name})}));
      if (!bridge.tables.back()) return nullptr;
      note_name();
    } catch (const IsAView&) {
      note_name();
      return SubqueryOfView(database, input.table_name);
    } catch (const Error& error) {
      if (is_file || error.code() != ErrorCode::kNotFound) throw;
      bridge.missing_table = error;
      return nullptr;
    }
    auto scan = CallOf(kFunction, {duckdb::Value::UBIGINT(bridge.tables.size() - 1)});
    // As in DuckDB, a file goes by its name without directory and suffix.
    if (is_file) scan->alias = duckdb::Identifier(Split(FileNameOf(input.table_name), '.')[0]);
    return scan;
  });
}

duckdb::unique_ptr<duckdb::FunctionData> BindTable(duckdb::ClientContext& context, Bridge& bridge,
                                                   std::shared_ptr<const Table> table,
                                                   duckdb::vector<duckdb::LogicalType>& types,
                                                   duckdb::vector<duckdb::Identifier>& names) {
  auto scan = duckdb::make_uniq<BoundScan>(bridge, std::move(table));
  duckdb::ArrowTableSchema schema =
      Describe(context, *ToArrowSchema(scan->table->definition().schema.fields));
  types = schema.GetTypes();
  names = duckdb::StringsToIdentifiers(schema.GetNames());
  return scan;
}

std::optional<TableVersion> VersionOf(duckdb::named_argument_map_t arguments) {
  if (const auto guess = arguments.find("guess_version"); guess != arguments.end()) {
    const bool guesses = !guess->second.IsNull() && guess->second.GetValue<bool>();
    arguments.erase(guess);
    TableVersion version = VersionOf(arguments).value_or(TableVersion());
    version.guess = guesses;
    return version;
  }
  if (arguments.empty()) return std::nullopt;
  const auto& [name, value] = *arguments.begin();
  if (arguments.size() > 1 || value.IsNull()) {
    Fail(ErrorCode::kInvalidArgument,
         "Give at most one of snapshot_id, as_of, branch, tag and version, and not NULL.");
  }
  const std::string key = Lower(TextOf(name));
  if (key == "snapshot_id") return TableVersion{.snapshot_id = value.GetValue<std::int64_t>()};
  if (key == "as_of")
    return TableVersion{.as_of_millis = FloorDivide(value.GetValueUnsafe<std::int64_t>(), 1000)};
  if (key == "branch") return TableVersion{.branch = value.ToString()};
  if (key == "tag") return TableVersion{.tag = value.ToString()};
  return TableVersion{.name = value.ToString()};
}

// iceberg_scan(path, ...), paimon_scan(path, ...), or a catalog's table at another version.
duckdb::unique_ptr<duckdb::FunctionData> BindSource(duckdb::ClientContext& context,
                                                    duckdb::TableFunctionBindInput& input,
                                                    duckdb::vector<duckdb::LogicalType>& types,
                                                    duckdb::vector<duckdb::Identifier>& names) {
  Bridge& bridge = input.info->Cast<WithBridge<duckdb::TableFunctionInfo>>().bridge;
  std::shared_ptr<const Table> table = bridge.Guard([&] {
    TableSource source{.version = VersionOf(input.named_parameters)};
    if (input.inputs.size() == 1) {
      source.path = input.inputs[0].ToString();
      const std::string& function = TextOf(input.table_function.GetName());
      source.kind = FindKind(function.substr(0, function.rfind("_scan")));
    }
    if (input.inputs.size() == 2)
      source.name = ReferenceOf({input.inputs[0].ToString(), input.inputs[1].ToString()});
    return bridge.tables.emplace_back(bridge.Resolve(source));
  });
  return BindTable(context, bridge, std::move(table), types, names);
}

// The plan of the view that lochan_table() names. Null for a table, which BindSource() then binds.
duckdb::unique_ptr<duckdb::LogicalOperator> BindIfView(duckdb::ClientContext& /*context*/,
                                                       duckdb::TableFunctionBindInput& input,
                                                       duckdb::TableIndex index,
                                                       duckdb::vector<duckdb::Identifier>& names) {
  if (!input.named_parameters.empty()) return nullptr;
  Bridge& bridge = input.info->Cast<WithBridge<duckdb::TableFunctionInfo>>().bridge;
  return bridge.Guard([&]() -> duckdb::unique_ptr<duckdb::LogicalOperator> {
    try {
      bridge.Resolve({ReferenceOf({input.inputs[0].ToString(), input.inputs[1].ToString()})});
      return nullptr;
    } catch (const IsAView& found) {
      return BindView(bridge, *input.binder, found.view(), index, names);
    }
  });
}

duckdb::unique_ptr<duckdb::FunctionData> Bind(duckdb::ClientContext& context,
                                              duckdb::TableFunctionBindInput& input,
                                              duckdb::vector<duckdb::LogicalType>& types,
                                              duckdb::vector<duckdb::Identifier>& names) {
  Bridge& bridge = input.info->Cast<WithBridge<duckdb::TableFunctionInfo>>().bridge;
  if (input.inputs[0].IsNull() || input.inputs[0].GetValue<std::uint64_t>() >= bridge.tables.size() ||
      !bridge.tables[input.inputs[0].GetValue<std::uint64_t>()]) {
    throw duckdb::BinderException("lochan_scan is for lochan's own use. Name the table instead.");
  }
  return BindTable(context, bridge, bridge.tables[input.inputs[0].GetValue<std::uint64_t>()], types, names);
}

void PushConditions(duckdb::ClientContext& context, duckdb::LogicalGet& get, duckdb::FunctionData* data,
                    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions) {
  auto& scan = data->Cast<BoundScan>();
  PushDown(context, get, conditions, scan.table->definition().schema, scan.filter);
  scan.plan.reset();
}

// Without statistics DuckDB would assume a single row, and build its hash tables from the largest table.
duckdb::unique_ptr<duckdb::NodeStatistics> Cardinality(duckdb::ClientContext& /*context*/,
                                                       const duckdb::FunctionData* data) {
  const auto& scan = data->Cast<BoundScan>();
  const ScanPlan& plan = scan.Plan();
  constexpr std::int64_t kBytesPerValue = 4;
  const std::int64_t row_bytes = kBytesPerValue * std::ssize(scan.table->definition().schema.fields);
  std::int64_t guess = 1;
  for (std::size_t i = 0; i < plan.file_count(); ++i) guess += plan.file(i).size / row_bytes;
  // No maximum is given: the optimiser would trust it, and statistics can be stale.
  return duckdb::make_uniq<duckdb::NodeStatistics>(plan.estimated_rows().value_or(guess));
}

duckdb::InsertionOrderPreservingMap<std::string> Explain(duckdb::TableFunctionToStringInput& input) {
  const auto& scan = input.bind_data->Cast<BoundScan>();
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines["Table"] = scan.table->definition().name.ToString();
  // DuckDB also describes the query before it is optimised, when listing would take in the whole table.
  if (!scan.plan) return lines;
  const ScanPlan& plan = *scan.plan;
  scan.bridge.plans[scan.table.get()] = scan.plan;
  if (const std::optional<std::size_t> partitions = plan.partition_count())
    lines["Partitions"] = std::to_string(*partitions);
  lines["Files"] = std::to_string(plan.file_count());
  const std::optional<std::int64_t> rows = plan.estimated_rows();
  lines["Row count"] = rows ? std::to_string(*rows) : "unknown";
  return lines;
}

// The empty column lets a query such as count(*) read no column at all.
duckdb::virtual_column_map_t VirtualColumns(duckdb::ClientContext& context,
                                            duckdb::optional_ptr<duckdb::FunctionData> data) {
  duckdb::virtual_column_map_t columns = {
      {duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", duckdb::LogicalType::BOOLEAN)}};
  const Table& table = *data->Cast<BoundScan>().table;
  const std::optional<Field> hidden = table.hidden_column();
  if (hidden && FindField(table.definition().schema.fields, hidden->name) < 0) {
    const duckdb::LogicalType type = Describe(context, *ToArrowSchema({*hidden})).GetTypes()[0];
    columns.emplace(duckdb::VIRTUAL_COLUMN_START,
                    duckdb::TableColumn(duckdb::Identifier(hidden->name), type));
  }
  return columns;
}

// A new listing pays only if there is a good deal to leave out.
bool IsWorthPlanningAgain(const ScanPlan& plan) {
  constexpr std::size_t kLeastFiles = 8;
  constexpr std::int64_t kLeastBytes = 8 << 20;
  if (plan.file_count() >= kLeastFiles) return true;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < plan.file_count(); ++i) bytes += plan.file(i).size;
  return bytes >= kLeastBytes;
}

// The scan's plan, without the files and row groups that hold none of the keys that joins have found.
std::shared_ptr<const ScanPlan> PlanForJoinKeys(const BoundScan& bound,
                                                const duckdb::TableFunctionInitInput& input) {
  const std::scoped_lock lock(bound.bridge.planning);
  const ScanPlan& whole = bound.Plan();
  if (!input.filters || !bound.table->can_plan_again() || !IsWorthPlanningAgain(whole)) return bound.plan;
  const TableSchema& schema = bound.table->definition().schema;
  ScanFilter narrower = bound.filter;
  narrower.is_validated = false;  // The commit already validates the wider plan.
  for (const auto& keys : *input.filters) {
    const duckdb::idx_t column = input.column_ids[keys.GetIndex()];
    if (column < schema.fields.size())
      AddJoinKeys(keys.Filter(), static_cast<int>(column), schema, narrower.filter);
  }
  if (narrower.filter.operands.size() == bound.filter.filter.operands.size()) return bound.plan;
  return bound.bridge.Guard([&] { return bound.table->Plan(narrower); });
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> StartScan(duckdb::ClientContext& context,
                                                               duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundScan>();
  const std::vector<Field>& all = bound.table->definition().schema.fields;
  auto scan = duckdb::make_uniq<RunningScan>();
  std::vector<int> columns;
  std::vector<Field> fields;
  for (std::size_t i = 0; i < input.column_ids.size(); ++i) {
    const bool is_hidden = input.column_ids[i] == duckdb::VIRTUAL_COLUMN_START;
    if (input.column_ids[i] >= all.size() && !is_hidden) continue;
    columns.push_back(static_cast<int>(is_hidden ? all.size() : input.column_ids[i]));
    fields.push_back(is_hidden ? bound.table->hidden_column().value() : all[input.column_ids[i]]);
    scan->outputs.push_back(i);
  }
  scan->types = Describe(context, *ToArrowSchema(fields)).GetTypes();
  scan->scanned = {bound.table, PlanForJoinKeys(bound, input)};
  bound.bridge.Guard([&] {
    scan->scanner.emplace(*scan->scanned.plan, std::move(columns), bound.bridge.context,
                          bound.bridge.read_ahead);
  });
  return scan;
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> StartThread(duckdb::ExecutionContext& context,
                                                                duckdb::TableFunctionInitInput& /*input*/,
                                                                duckdb::GlobalTableFunctionState* scan) {
  auto thread = duckdb::make_uniq<ScanThread>(context.client);
  thread->scanned = scan->Cast<RunningScan>().scanned;
  if (const auto& types = scan->Cast<RunningScan>().types; !types.empty())
    thread->chunk.Initialize(context.client, types);
  return thread;
}

bool NextBatch(duckdb::ClientContext& context, const Bridge& bridge, RunningScan& scan, ScanThread& thread) {
  std::shared_ptr<arrow::RecordBatch> batch;
  while (!batch || batch->num_rows() == 0) {
    batch = thread.piece.rows ? thread.piece.rows->Next() : nullptr;
    if (batch) continue;
    thread.piece.rows.reset();
    std::optional<Scanner::Piece> next = scan.scanner->Next();
    if (!next) return false;
    thread.piece = std::move(*next);
    thread.piece.rows->AllowCompact();
  }
  for (int i = 0; i < batch->num_columns() && !bridge.cuts_nanoseconds; ++i) {
    if (HasNanosecondInstants(*batch->column_data(i))) FailNanoseconds(batch->column_name(i));
  }
  if (!thread.schema || !thread.schema->Equals(batch->schema())) {
    thread.schema = batch->schema();
    thread.conversion = Describe(context, *thread.schema);
  }
  thread.batch.Reset();
  thread.batch.chunk = duckdb::make_shared_ptr<duckdb::ArrowArrayWrapper>();
  Check(arrow::ExportRecordBatch(*batch, &thread.batch.chunk->arrow_array));
  return true;
}

void Scan(duckdb::ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  auto& scan = input.global_state->Cast<RunningScan>();
  auto& thread = input.local_state->Cast<ScanThread>();
  const auto rows_left = [&] { return thread.batch.chunk->arrow_array.length - thread.batch.chunk_offset; };
  Bridge& bridge = input.bind_data->Cast<BoundScan>().bridge;
  if (rows_left() == 0 && !bridge.Guard([&] { return NextBatch(context, bridge, scan, thread); })) return;
  const auto rows = std::min<duckdb::idx_t>(rows_left(), STANDARD_VECTOR_SIZE);
  if (!scan.outputs.empty()) {
    thread.chunk.Reset();
    thread.chunk.SetChildCardinality(rows);
    duckdb::ArrowTableFunction::ArrowToDuckDB(thread.batch, thread.conversion.GetColumns(), thread.chunk);
    for (std::size_t i = 0; i < scan.outputs.size(); ++i)
      output.data[scan.outputs[i]].Reference(thread.chunk.data[i]);
  }
  output.SetChildCardinality(rows);
  thread.batch.chunk_offset += rows;
}

// Lets DuckDB keep the order of the rows while many threads read.
duckdb::OperatorPartitionData Sequence(duckdb::ClientContext& /*context*/,
                                       duckdb::TableFunctionGetPartitionInput& input) {
  return duckdb::OperatorPartitionData(input.local_state->Cast<ScanThread>().piece.sequence);
}

}  // namespace

bool IsTableScan(const duckdb::LogicalGet& scan) { return scan.function.function == Scan; }

const Table* TableOfScan(const duckdb::LogicalGet& scan) {
  return scan.function.GetName() == kFunction ? scan.bind_data->Cast<BoundScan>().table.get() : nullptr;
}

void AddTableLookup(duckdb::DBConfig& config, Bridge& bridge) {
  config.replacement_scans.emplace_back(LookUp,
                                        duckdb::make_uniq<WithBridge<duckdb::ReplacementScanData>>(bridge));
}

void AddTableScan(duckdb::Connection& connection, Bridge& bridge) {
  using duckdb::LogicalType;
  duckdb::TableFunction function(kFunction, {LogicalType::UBIGINT}, Scan, Bind, StartScan, StartThread);
  function.function_info = duckdb::make_shared_ptr<WithBridge<duckdb::TableFunctionInfo>>(bridge);
  function.projection_pushdown = true;
  function.pushdown_complex_filter = PushConditions;
  function.cardinality = Cardinality;
  function.to_string = Explain;
  function.get_virtual_columns = VirtualColumns;
  function.get_partition_data = Sequence;
  const auto add = [&] {
    duckdb::CreateTableFunctionInfo info(function);
    connection.context->RegisterFunction(info);
  };
  add();

  // The same scan, bound by path or by name: <kind>_scan(path, ...) and lochan_table(database, table, ...).
  const auto add_source = [&](std::string_view name, int texts, bool may_guess) {
    function.SetName(duckdb::Identifier(name));
    duckdb::FunctionSignature& signature = function.GetSignature() = {};
    for (int i = 0; i < texts; ++i) signature.AddParameter(LogicalType::VARCHAR);
    signature.WithTypedKwargs("options", [&](duckdb::TypedKwargs& options) {
      options.Add("snapshot_id", LogicalType::BIGINT).Add("as_of", LogicalType::TIMESTAMP_TZ);
      for (const char* option : {"branch", "tag", "version"}) options.Add(option, LogicalType::VARCHAR);
      if (may_guess) options.Add("guess_version", LogicalType::BOOLEAN);
    });
    add();
  };
  function.bind = BindSource;
  for (const TableKind* kind : AllKinds()) {
    if (kind->traits().has_snapshots)
      add_source(Format("{}_scan", kind->traits().name), 1, kind->traits().may_lack_current_version);
  }
  function.bind_operator = BindIfView;
  add_source(kVersionedTableFunction, 2, false);
}

}  // namespace lochan

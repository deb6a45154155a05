// Finds the tables and views that a query names.

#include "sql/duckdb/table_scan.h"

#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/star_expression.hpp>
#include <duckdb/parser/parsed_data/create_table_function_info.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "base/text.h"
#include "session/views.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/query_translation.h"
#include "table/kinds.h"

namespace lochan {
namespace {

constexpr const char* kFunction = "lochan_scan";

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
  const std::vector<Field>& fields = scan->table->definition().schema.fields;
  types = TypesOf(context, fields);
  for (const Field& field : fields) names.emplace_back(field.name);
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

}  // namespace

const Table* TableOfScan(const duckdb::LogicalGet& scan) {
  return scan.function.GetName() == kFunction ? scan.bind_data->Cast<BoundScan>().table.get() : nullptr;
}

void AddTableLookup(duckdb::DBConfig& config, Bridge& bridge) {
  config.replacement_scans.emplace_back(LookUp,
                                        duckdb::make_uniq<WithBridge<duckdb::ReplacementScanData>>(bridge));
}

void AddTableScan(duckdb::Connection& connection, Bridge& bridge) {
  using duckdb::LogicalType;
  duckdb::TableFunction function = ScanFunction(kFunction);
  function.GetSignature().AddParameter(LogicalType::UBIGINT);
  function.bind = Bind;
  function.function_info = duckdb::make_shared_ptr<WithBridge<duckdb::TableFunctionInfo>>(bridge);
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

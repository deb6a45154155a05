#include "session/information_schema.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "schema/rows.h"
#include "table/scan/batch_plan.h"
#include "table/scan/planned_table.h"

namespace lochan {
namespace {

using Row = std::vector<Value>;

// Makes the rows of one scan. The names of the database and the table are declared as partition keys, so that
// any condition on them prunes, as it does in a table.
class CatalogReader {
 public:
  CatalogReader(const Session& session, const AttachedCatalog& home, const ScanFilter& filter)
      : session_(session), home_(home), filter_(filter) {}

  Rows Schemata() const {
    Rows rows;
    for (const std::string& name : home_.catalog().ListDatabases())
      rows.push_back({TextOrNull(home_.name()), name});
    return rows;
  }

  Rows Tables() const {
    Rows rows;
    for (const std::string& database : Databases()) {
      for (const std::string& table : home_.catalog().ListTables(database))
        rows.push_back(RowOf(database, table, {std::string("BASE TABLE")}));
      for (const std::string& view : home_.ListViews(database))
        rows.push_back(RowOf(database, view, {std::string("VIEW")}));
    }
    return rows;
  }

  Rows Views() const {
    Rows rows;
    for (const std::string& database : Databases()) {
      for (const View& view : ViewsIn(database))
        rows.push_back(
            RowOf(database, Lower(view.name.table), {view.query, view.dialect, TextOrNull(view.comment)}));
    }
    return rows;
  }

  Rows Columns() const {
    Rows rows;
    for (const std::string& database : Databases()) {
      for (const std::string& table : Wanted(database, home_.catalog().ListTables(database)))
        AddColumns(database, table, SchemaOfTable({database, table, home_.name()}), rows);
      for (const View& view : ViewsIn(database))
        AddColumns(database, Lower(view.name.table), {view.columns}, rows);
    }
    return rows;
  }

 private:
  bool MayContain(const Partition& names) const {
    const auto bounds = [&](int column) {
      return column >= 1 && column <= std::ssize(names) ? Bounds::Exactly(names[column - 1]) : Bounds();
    };
    return filter_.filter.MayMatch(bounds) && (!filter_.may_contain || filter_.may_contain(names));
  }

  std::vector<std::string> Databases() const {
    std::vector<std::string> names = home_.catalog().ListDatabases();
    std::erase_if(names, [&](const std::string& name) { return !MayContain({name}); });
    return names;
  }

  std::vector<std::string> Wanted(const std::string& database, std::vector<std::string> names) const {
    std::erase_if(names, [&](const std::string& name) { return !MayContain({database, name}); });
    return names;
  }

  std::vector<View> ViewsIn(const std::string& database) const {
    std::vector<View> views;
    for (const std::string& name : Wanted(database, home_.ListViews(database))) {
      if (std::optional<View> view = home_.FindView({database, name})) views.push_back(std::move(*view));
    }
    return views;
  }

  // Without columns if the table has just been dropped, or is of a sort that lochan cannot read.
  TableSchema SchemaOfTable(const TableName& name) const {
    session_.context().ThrowIfCancelled();
    try {
      const std::optional<TableDefinition> table = home_.catalog().FindTable(name);
      if (!table) return {};
      if (!table->schema.fields.empty()) return table->schema;
      return table->kind().Open(*table, {}, session_.ServicesFor(*table))->definition().schema;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      session_.context().Warn(Format("{} Its columns are not listed.", error.what()));
      return {};
    }
  }

  void AddColumns(const std::string& database, const std::string& table, const TableSchema& schema,
                  Rows& rows) const {
    std::int64_t position = 0;
    for (const Field& field : schema.fields) {
      DataType type = field.type;
      type.nullable = true;
      const auto number_if = [](bool applies, std::int64_t number) {
        return applies ? Value(number) : Value();
      };
      const bool is_decimal = type.kind == TypeKind::kDecimal;
      rows.push_back(
          RowOf(database, table,
                {field.name, ++position, field.default_value ? Value(*field.default_value) : Value(),
                 std::string(field.type.nullable ? "YES" : "NO"), type.ToString(),
                 number_if(type.is_text() && type.ToString().contains('('), type.precision),
                 number_if(is_decimal, type.precision), number_if(is_decimal, type.scale),
                 TextOrNull(field.comment),
                 std::int64_t{std::ranges::contains(schema.partition_keys, field.name) ? 1 : 0}}));
    }
  }

  Row RowOf(const std::string& database, const std::string& table, Row rest) const {
    rest.insert(rest.begin(), {TextOrNull(home_.name()), database, table});
    return rest;
  }

  const Session& session_;
  const AttachedCatalog& home_;
  const ScanFilter& filter_;
};

TableSchema SchemaAboutTables(std::vector<Field> rest) {
  rest.insert(rest.begin(), {{"table_catalog"}, {"table_schema"}, {"table_name"}});
  return {.fields = std::move(rest), .partition_keys = {"table_schema", "table_name"}};
}

std::pair<TableSchema, Rows (CatalogReader::*)() const> InformationTable(const std::string& name) {
  const DataType number{TypeKind::kInt};
  if (name == "schemata") return {{{{"catalog_name"}, {"schema_name"}}}, &CatalogReader::Schemata};
  if (name == "tables") return {SchemaAboutTables({{"table_type"}}), &CatalogReader::Tables};
  if (name == "views")
    return {SchemaAboutTables({{"view_definition"}, {"dialect"}, {"comment"}}), &CatalogReader::Views};
  if (name != "columns") {
    Fail(ErrorCode::kUnsupported, "information_schema has no {}. Query schemata, tables, columns or views.",
         Excerpt(name));
  }
  return {SchemaAboutTables({{"column_name"},
                             {"ordinal_position", number},
                             {"column_default"},
                             {"is_nullable"},
                             {"data_type"},
                             {"character_maximum_length", number},
                             {"numeric_precision", number},
                             {"numeric_scale", number},
                             {"comment"},
                             {"partition_key", {TypeKind::kBoolean}}}),
          &CatalogReader::Columns};
}

}  // namespace

std::shared_ptr<const Table> OpenInformationSchema(const Session& session, const TableReference& name) {
  const std::vector<std::string_view> levels = Split(name.database, '.');
  if (levels.size() > 2 || levels.back() != kInformationSchema) return nullptr;
  const AttachedCatalog& home =
      levels.size() == 2
          ? session.CatalogOf({std::string(kInformationSchema), name.table, std::string(levels[0])})
          : session.Resolve("").home;
  const auto [schema, read] = InformationTable(name.table);
  return std::make_shared<PlannedTable>(
      TableDefinition{.name = {std::string(kInformationSchema), name.table, home.name()}, .schema = schema},
      [&session, &home, schema, read](const ScanFilter& filter) {
        return PlanOfBatches(
            {ToBatch(schema.fields, std::invoke(read, CatalogReader(session, home, filter)))});
      });
}

}  // namespace lochan

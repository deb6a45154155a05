#include "server/paimon/client_schema.h"

#include <arrow/type.h>
#include <algorithm>
#include <span>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "format/leaves.h"
#include "options/history_options.h"
#include "options/scopes.h"
#include "server/paimon/table_entry.h"
#include "table/kinds.h"
#include "table/lifecycle/new_schema.h"

namespace lochan::server {
namespace {

[[noreturn]] void FailUnsupported(std::string_view what) {
  Fail(ErrorCode::kUnsupported, "lochan's server lacks {}. Leave that out.", what);
}

[[noreturn]] void FailNeedsRewrite(const std::string& action) {
  Fail(ErrorCode::kUnsupported,
       "In a directory table, {} needs the files rewritten, which the server does not do. Use lochan's ALTER "
       "TABLE.",
       Excerpt(action));
}

// Visits the columns, and the fields of nested rows at any depth, but not the elements of arrays and maps.
void ForEachField(std::vector<Field>& fields, const std::function<void(Field&)>& visit, bool named = true) {
  for (Field& field : fields) {
    if (named) visit(field);
    ForEachField(field.type.children, visit, field.type.kind == TypeKind::kRow);
  }
}

// Parses a client's schema and clears its field ids. They may repeat, and no file uses them yet.
TableSchema Parse(const json& node) {
  try {
    TableSchema schema = rest::SchemaFromJson(node);
    ForEachField(schema.fields, [](Field& field) { field.id = -1; });
    schema.highest_field_id = -1;
    return schema;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    Fail(ErrorCode::kInvalidArgument, "The schema is refused: {}", error.what());
  }
}

// A Paimon table may have options that only other engines know.
void SetOption(const Call& call, Options& options, const std::string& key, const std::string& value,
               bool may_be_foreign) {
  call.shared.boundary.CheckOption(call.home, key, value);
  if (may_be_foreign) {
    Options::Map values = options.values();
    values[key] = value;
    options = Options(std::move(values));
  } else {
    CheckScope(FindOption(key), OptionScope::kLayout);
    options.Set(key, value);
  }
}

std::vector<Field>::iterator RequireColumn(TableSchema& schema, const std::string& name) {
  const int position = FindField(schema.fields, name);
  if (position < 0) throw Failure(404, Format("The table has no column {}.", Excerpt(name)), "COLUMN", name);
  return schema.fields.begin() + position;
}

void RequireFree(const TableSchema& schema, const std::string& name) {
  if (std::ranges::contains(schema.fields, name, &Field::name))
    throw Failure(409, Format("The table has a column {} already.", Excerpt(name)), "COLUMN", name);
}

void Move(TableSchema& schema, const json& move) {
  const auto moved = RequireColumn(schema, move.at("fieldName"));
  Field field = std::move(*moved);
  schema.fields.erase(moved);
  const std::string type = Upper(move.at("type").get<std::string>());
  if (type != "FIRST" && type != "LAST" && type != "BEFORE" && type != "AFTER")
    FailUnsupported("the move " + Excerpt(type));
  auto place = schema.fields.end();
  if (type == "FIRST") {
    place = schema.fields.begin();
  } else if (type != "LAST") {
    place = RequireColumn(schema, move.at("referenceFieldName"));
    if (type == "AFTER") ++place;
  }
  schema.fields.insert(place, std::move(field));
}

// A snapshot table's files hold their columns by id, so those can also be moved, renamed and dropped. A
// directory table's can be only by a client that has rewritten the files, and says so by setting this option.
bool CanChangeColumns(const Call& call, const TableDefinition& table) {
  return table.kind().traits().has_snapshots ||
         std::ranges::any_of(call.body.at("changes"), [](const json& change) {
           return change.at("action") == "setOption" && change.at("key") == option::kColumnsVersion.key;
         });
}

// Only a Paimon table can have what its files do not hold.
void RefuseForDirectoryTable(TableSchema& schema) {
  if (KindOf(schema.options).traits().has_snapshots) return;
  for (const Field& leaf : LeavesOf(schema.fields)) {
    if (leaf.type.is_opaque())
      FailUnsupported(Format("the type {} in a directory table", leaf.type.ToString()));
  }
  ForEachField(schema.fields, [](const Field& field) {
    if (field.default_value) FailUnsupported("default values for a directory table's columns");
  });
}

void ChangeColumn(const Call& call, const TableDefinition& table, const std::string& action,
                  const json& change, std::span<const std::string> path, TableSchema& schema) {
  if (path.empty()) Fail(ErrorCode::kInvalidArgument, "The change {} names no column.", Excerpt(action));
  if (path.size() > 1) {
    if (!table.kind().traits().has_snapshots)
      FailUnsupported("changes inside a directory table's nested column");
    return ChangeInside(schema, *RequireColumn(schema, path[0]), [&](TableSchema& inner) {
      ChangeColumn(call, table, action, change, path.subspan(1), inner);
    });
  }
  const std::string& name = path[0];
  const json move = Member(change, "move", json());
  if (action == "updateColumnComment") {
    RequireColumn(schema, name)->comment = Member<std::string>(change, "newComment");
  } else if (action == "addColumn" && (move.is_null() || CanChangeColumns(call, table))) {
    RequireFree(schema, name);
    const json field = {{"id", 0},
                        {"name", name},
                        {"type", change.at("dataType")},
                        {"description", Member(change, "comment", json())}};
    const Options before = schema.options;
    AppendColumn(schema, Parse({{"fields", json::array({field})}}).fields[0]);
    // The option that this sets for CSV files is for those that lack the column.
    if (CanChangeColumns(call, table)) schema.options = before;
    if (!move.is_null()) Move(schema, move);
  } else if (!CanChangeColumns(call, table) && action != "updateColumnType") {
    FailNeedsRewrite(action);
  } else if (action == "renameColumn") {
    RequireFree(schema, change.at("newName"));
    table.kind().RenameColumn(schema, std::string(RequireColumn(schema, name)->name), change.at("newName"));
  } else if (action == "dropColumn") {
    table.kind().DropColumn(schema, std::string(RequireColumn(schema, name)->name));
  } else if (action == "updateColumnDefaultValue") {
    const auto column = RequireColumn(schema, name);
    json field = TableSchema{{*column}}.ToJson()["fields"][0];
    field["defaultValue"] = Member(change, "newDefaultValue", json());
    column->default_value = Parse({{"fields", json::array({field})}}).fields[0].default_value;
  } else if (action == "updateColumnNullability" && change.at("newNullability") == true) {
    RequireColumn(schema, name)->type.nullable = true;
  } else if (action == "updateColumnType") {
    const json field = {{"id", 0}, {"name", name}, {"type", change.at("newDataType")}};
    const auto column = RequireColumn(schema, name);
    const std::shared_ptr<arrow::DataType> stored = column->type.ToArrow();
    table.kind().WidenColumn(schema, std::string(column->name),
                             Parse({{"fields", json::array({field})}}).fields[0].type);
    if (!CanChangeColumns(call, table) && !stored->Equals(column->type.ToArrow())) FailNeedsRewrite(action);
  } else {
    FailUnsupported("the change " + Excerpt(action));
  }
}

}  // namespace

TableSchema ReadSchema(const Call& call, const json& node) {
  TableSchema schema = Parse(node);
  schema.AssignFieldIds();
  const Options given = std::exchange(schema.options, {});
  for (const auto& [key, value] : given.values()) {
    if (key != "path") SetOption(call, schema.options, key, value, TakesForeignOptions(given));
  }
  RefuseForDirectoryTable(schema);
  return schema;
}

void ApplyChange(const Call& call, const TableDefinition& table, const json& change, TableSchema& schema) {
  const std::string action = change.at("action");
  if (action == "setOption") {
    SetOption(call, schema.options, change.at("key"), change.at("value"),
              TakesForeignOptions(table.schema.options));
  } else if (action == "removeOption") {
    Options::Map values = schema.options.values();
    values.erase(change.at("key").get<std::string>());
    schema.options = Options(std::move(values));
  } else if (action == "updateComment") {
    schema.comment = Member<std::string>(change, "comment");
  } else if (action == "updateColumnPosition" && CanChangeColumns(call, table)) {
    Move(schema, change.at("move"));
  } else if (change.contains("fieldNames")) {
    ChangeColumn(call, table, action, change, change["fieldNames"].get<std::vector<std::string>>(), schema);
    RefuseForDirectoryTable(schema);
  } else {
    FailUnsupported("the change " + Excerpt(action));
  }
}

}  // namespace lochan::server

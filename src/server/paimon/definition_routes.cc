#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "server/paimon/client_schema.h"
#include "server/paimon/routes.h"
#include "session/new_table.h"
#include "session/table_location.h"
#include "sql/statements/alter_table.h"
#include "table/paimon/alter.h"

namespace lochan::server {
namespace {

Failure Taken(const TableName& name) {
  return {409, Format("Table {} exists already.", name.ToString()), "TABLE", name.ToString()};
}

// Runs `create` for the request's new table. If it is refused because another has just made it, that is the
// answer.
json Creating(const Call& call, const std::function<void(TableDefinition&)>& create) {
  const json& identifier = call.body.at("identifier");
  TableDefinition table{{call.RequireDatabase(call.names[0]).name, identifier.at("object")}, RandomUuid()};
  CheckName("table", table.name.table);
  if (!EqualsIgnoreCase(identifier.at("database").get<std::string>(), table.name.database))
    Fail(ErrorCode::kInvalidArgument, "The path and the identifier name different databases. Give the same.");
  if (call.session.catalog().FindTable(table.name)) throw Taken(table.name);
  try {
    create(table);
  } catch (const Error& error) {
    const bool refused =
        error.code() == ErrorCode::kAlreadyExists || error.code() == ErrorCode::kInvalidArgument;
    if (refused && call.session.catalog().FindTable(table.name)) throw Taken(table.name);
    throw;
  }
  return {};
}

void Store(const Call& call, const TableDefinition& table) {
  if (!call.session.catalog().CreateTable(table)) throw Taken(table.name);
}

void CheckKeys(const TableSchema& schema) {
  if (schema.fields.empty()) Fail(ErrorCode::kInvalidArgument, "A table needs columns. List them.");
  CheckDistinctNames(schema.fields);
  for (const auto* keys : {&schema.partition_keys, &schema.primary_keys}) {
    for (const std::string& key : *keys) {
      if (!std::ranges::contains(schema.fields, key, &Field::name) || std::ranges::count(*keys, key) > 1)
        Fail(ErrorCode::kInvalidArgument, "The key {} is not a column, or is given twice. Mend it.",
             Excerpt(key));
    }
  }
}

void CreateDirectoryTable(const Call& call, TableDefinition& table) {
  Options& options = table.schema.options;
  if (!table.schema.primary_keys.empty())
    Fail(ErrorCode::kUnsupported, "A directory table has no primary key. Make a Paimon table.");
  options.Set(option::kFileFormat.key, options.Text(option::kFileFormat));
  DirectoryTable::Validate(table.schema, call.session.context());
  CheckIsVacant(call.session, table);
  Store(call, table);
  if (!table.external) call.session.storage()->MakeDirectory(table.location);
}

// It may ask for what only other engines can write.
void CreatePaimonTable(const Call& call, TableDefinition& table) {
  for (Field& field : table.schema.fields) {
    if (std::ranges::contains(table.schema.primary_keys, field.name)) field.type.nullable = false;
  }
  CreateWithFiles(call.session, table, nullptr);
}

}  // namespace

// The server writes no file of an external directory or Iceberg table, so only these may share a directory.
json CreateTable(const Call& call) {
  return Creating(call, [&](TableDefinition& table) {
    const json& node = call.body.at("schema");
    const std::string path = rest::TextMap(node, "options")["path"];
    table.schema = ReadSchema(call, node);
    table.schema.options.Text(option::kType);  // It refuses a type that lochan lacks.
    table.external = !path.empty();
    if (table.is_iceberg() && (!table.external || !table.schema.fields.empty())) {
      Fail(ErrorCode::kUnsupported,
           "lochan does not make Iceberg tables. Register one with the option 'path', and no columns.");
    }
    if (!table.is_iceberg()) CheckKeys(table.schema);
    table.location = table.external ? call.shared.boundary.Checked(call.session, path)
                                    : ChooseLocation(call.session, table.name);
    if (!table.external || table.is_paimon()) CheckNoTableOverlaps(call.session, table.location);
    if (table.is_iceberg()) return Store(call, table);
    table.is_paimon() ? CreatePaimonTable(call, table) : CreateDirectoryTable(call, table);
  });
}

json RegisterTable(const Call& call) {
  return Creating(call, [&](TableDefinition& table) {
    table.external = true;
    table.location = call.shared.boundary.Checked(call.session, call.body.at("path"));
    CheckNoTableOverlaps(call.session, table.location);
    const std::shared_ptr<const paimon::History> history = call.HistoryOf({table});
    const std::optional<std::int64_t> schema = history->NewestSchemaId();
    if (!schema) {
      Fail(ErrorCode::kInvalidArgument,
           "{} is not a Paimon table: it has no schema/schema-N file. Give a table's directory.",
           table.location);
    }
    Store(call, table);
  });
}

// Changes that are made at the same time are applied one after the other.
json AlterTable(const Call& call) {
  constexpr int kAttempts = 20;
  const Target target = call.RequireTable();
  const auto change = [&](TableSchema& schema) {
    for (const json& item : call.body.at("changes")) ApplyChange(call, target.table, item, schema);
  };
  if (target.table.is_paimon()) {
    paimon::Alter(*call.OpenPaimon(target), change);
    return {};
  }
  for (int attempt = 1;; ++attempt) {
    try {
      Alter(call.session, call.session.OpenWritable(call.RequireTable().table, {}), change);
      return {};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kAlreadyExists || attempt == kAttempts) throw;
    }
  }
}

}  // namespace lochan::server

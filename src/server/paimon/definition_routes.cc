#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "server/paimon/client_schema.h"
#include "server/paimon/routes.h"
#include "server/paimon/table_entry.h"
#include "session/table_location.h"

namespace lochan::server {
namespace {

Failure Taken(const TableName& name) {
  return {409, Format("Table {} exists already.", name.ToString()), "TABLE", name.ToString()};
}

// Runs `create` for the request's new table. If that fails and another request has just created the table,
// the reply is 409.
json Creating(const Call& call, const std::function<void(TableDefinition&)>& create) {
  const json& identifier = call.body.at("identifier");
  TableDefinition table{{call.RequireDatabase(call.names[0]).name, identifier.at("object")}, RandomUuid()};
  CheckName("table", table.name.table);
  if (!EqualsIgnoreCase(identifier.at("database").get<std::string>(), table.name.database))
    Fail(ErrorCode::kInvalidArgument, "The path and the identifier name different databases. Give the same.");
  if (call.home.catalog().FindTable(table.name)) throw Taken(table.name);
  RefuseNameOfView(call, table.name);
  try {
    create(table);
  } catch (const Error& error) {
    const bool refused =
        error.code() == ErrorCode::kAlreadyExists || error.code() == ErrorCode::kInvalidArgument;
    if (refused && call.home.catalog().FindTable(table.name)) throw Taken(table.name);
    throw;
  }
  return {};
}

void Store(const Call& call, const TableDefinition& table) {
  if (!call.home.catalog().CreateTable(table)) throw Taken(table.name);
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

}  // namespace

json CreateTable(const Call& call) {
  return Creating(call, [&](TableDefinition& table) {
    const json& node = call.body.at("schema");
    const std::string path = rest::TextMap(node, "options")["path"];
    table.schema = ReadSchema(call, node);
    TypeOf(table);  // It refuses a type that lochan lacks.
    table.external = !path.empty();
    const TableKind::Traits& kind = table.kind().traits();
    if (!IsReadOnly(table)) CheckKeys(table.schema);
    table.location = table.external ? call.shared.boundary.Checked(call.home, path)
                                    : ChooseLocation(call.home, table.name);
    // The server writes the metadata of a snapshot table. It writes no file of any other external table, so
    // only those may share a directory.
    if (!table.external || (kind.has_snapshots && !IsReadOnly(table)))
      CheckNoTableOverlaps(call.home, table.location);
    table.kind().CreateAsDefined(call.home.host(), table);
  });
}

json RegisterTable(const Call& call) {
  return Creating(call, [&](TableDefinition& table) {
    table.external = true;
    table.location = call.shared.boundary.Checked(call.home, call.body.at("path"));
    CheckNoTableOverlaps(call.home, table.location);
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

// If a concurrent change gets in first, the request's changes are applied again on top of it.
json AlterTable(const Call& call) {
  constexpr int kAttempts = 20;
  for (int attempt = 1;; ++attempt) {
    const Target target = call.RequireTable();
    const auto change = [&](TableSchema& schema) {
      for (const json& item : call.body.at("changes")) ApplyChange(call, target.table, item, schema);
    };
    try {
      const auto branch = target.branch.empty() ? std::nullopt : std::optional(target.branch);
      target.table.kind().Alter(call.host(), target.table, branch, change);
      return {};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kAlreadyExists || attempt == kAttempts) throw;
    }
  }
}

}  // namespace lochan::server

#include "server/paimon/table_entry.h"

#include "base/encoding/json.h"
#include "table/directory/kind.h"
#include "table/kinds.h"
#include "table/paimon/kind.h"

namespace lochan::server {
namespace {

// The schema file's JSON is passed on without conversion, since it may hold types and defaults that lochan
// lacks. A table whose schema is missing or damaged is given without columns, so that it can still be
// dropped.
void AddPaimonSchema(const Call& call, const Target& target, json& table) {
  const std::shared_ptr<const paimon::History> history = call.HistoryOf(target);
  const std::optional<std::int64_t> id = history->NewestSchemaId();
  const std::optional<std::string> text =
      id ? history->storage().ReadAll(history->SchemaPath(*id)) : std::nullopt;
  if (!text) return;
  try {
    const json stored = ParseJson(*text);
    json schema = {{"comment", Member(stored, "comment", json())}};
    for (const char* key : {"fields", "partitionKeys", "primaryKeys", "options"})
      schema[key] = stored.at(key);
    if (Member(stored, "version", 1) < 3) schema["options"] = history->Schema(*id).schema.options.values();
    table["schema"] = std::move(schema);
    table["schemaId"] = *id;
  } catch (const std::exception&) {
    call.session.context().Warn(paimon::MetadataError(history->SchemaPath(*id)).what());
  }
}

}  // namespace

bool IsPaimonTable(const TableDefinition& table) { return &table.kind() == &PaimonKind(); }

std::string TypeOf(const TableDefinition& table) { return table.schema.options.Text(option::kType); }

bool TakesForeignOptions(const Options& options) { return &KindOf(options) != &DirectoryKind(); }

json Describe(const Call& call, const Target& target) {
  const TableDefinition& table = target.table;
  json node = {{"id", table.id},
               {"database", table.name.database},
               {"name", ObjectNameOf(target.lock())},
               // The protocol cannot commit to an Iceberg table, so a client gets it as one state to read.
               {"path", IsFullPath(table.metadata_file) || table.metadata_file.starts_with("file:")
                            ? table.metadata_file
                            : UriOf(table.location)},
               {"isExternal", table.external},
               {"owner", ""},     // Java copies it into the table's options, where Flink takes no null.
               {"createdAt", 0},  // The times are not kept, and pypaimon fails without them.
               {"updatedAt", 0},
               {"schemaId", 0},
               {"schema", rest::SchemaToJson(table.schema)}};
  if (IsPaimonTable(table)) AddPaimonSchema(call, target, node);
  return node;
}

}  // namespace lochan::server

#include "table/lifecycle/stored_table.h"

#include "base/text.h"
#include "storage/path.h"

namespace lochan {

using nlohmann::json;

std::string SerializeTable(const TableDefinition& table, std::string_view warehouse) {
  const bool inside = IsWithin(table.location, warehouse) && table.location != warehouse;
  json stored = {
      {"version", kDefinitionVersion},
      {"id", table.id},
      {"location", inside ? table.location.substr(JoinPath(warehouse, "x").size() - 1) : table.location},
      {"external", table.external},
      {"schema", table.schema.ToJson()}};
  if (table.is_owned) stored["metadata_file"] = table.metadata_file;
  return stored.dump(1);
}

TableDefinition ParseTable(std::string_view text, const TableName& name, std::string_view warehouse) {
  return ParseStored(text, name.ToString(), [&](const json& stored) {
    std::string location = stored.at("location");
    if (location.empty() || std::ranges::contains(Split(location, '/'), "..")) {
      Fail(ErrorCode::kCorrupt,
           "The catalog's definition of {} has a bad location. Restore it from a backup.", name.ToString());
    }
    if (!IsFullPath(location)) location = JoinPath(warehouse, location);
    return TableDefinition{name,
                           stored.at("id"),
                           location,
                           stored.at("external"),
                           TableSchema::FromJson(stored.at("schema")),
                           stored.contains("metadata_file"),
                           stored.value("metadata_file", "")};
  });
}

}  // namespace lochan

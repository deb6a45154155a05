#include "catalog/stored_definition.h"

#include <algorithm>

#include "base/encoding/json.h"
#include "base/text.h"

namespace lochan {
namespace {

using nlohmann::json;

constexpr int kVersion = 1;

template <typename Read>
auto Parse(std::string_view text, std::string_view name, const Read& read) {
  try {
    const json stored = ParseJson(text);
    if (const int version = stored.at("version"); version > kVersion) {
      Fail(ErrorCode::kUnsupported,
           "The definition of {} has format version {}, and this lochan reads up to {}. Upgrade lochan.",
           name, version, kVersion);
    }
    return read(stored);
  } catch (const json::exception& problem) {
    Fail(ErrorCode::kCorrupt, "The catalog's definition of {} is damaged: {}. Restore it from a backup.",
         name, problem.what());
  }
}

}  // namespace

std::string SerializeTable(const TableDefinition& table, std::string_view warehouse) {
  const bool inside = IsWithin(table.location, warehouse) && table.location != warehouse;
  return json{
      {"version", kVersion},
      {"id", table.id},
      {"location", inside ? table.location.substr(JoinPath(warehouse, "x").size() - 1) : table.location},
      {"external", table.external},
      {"schema", table.schema.ToJson()}}
      .dump(1);
}

TableDefinition ParseTable(std::string_view text, const TableName& name, std::string_view warehouse) {
  return Parse(text, name.ToString(), [&](const json& stored) {
    std::string location = stored.at("location");
    if (location.empty() || std::ranges::contains(Split(location, '/'), "..")) {
      Fail(ErrorCode::kCorrupt,
           "The catalog's definition of {} has a bad location. Restore it from a backup.", name.ToString());
    }
    if (!IsFullPath(location)) location = JoinPath(warehouse, location);
    return TableDefinition{name, stored.at("id"), location, stored.at("external"),
                           TableSchema::FromJson(stored.at("schema"))};
  });
}

std::string SerializeDatabase(const Database& database) {
  return json{{"version", kVersion}, {"comment", database.comment}}.dump(1);
}

Database ParseDatabase(std::string_view text, const std::string& name) {
  return Parse(text, name, [&](const json& stored) { return Database{name, stored.at("comment")}; });
}

}  // namespace lochan

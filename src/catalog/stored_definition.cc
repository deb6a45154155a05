#include "catalog/stored_definition.h"

namespace lochan {

using nlohmann::json;

std::string SerializeDatabase(const Database& database) {
  return json{{"version", kDefinitionVersion}, {"comment", database.comment}}.dump(1);
}

Database ParseDatabase(std::string_view text, const std::string& name) {
  return ParseStored(text, name, [&](const json& stored) { return Database{name, stored.at("comment")}; });
}

}  // namespace lochan

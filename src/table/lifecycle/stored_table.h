#pragma once

#include "base/encoding/json.h"
#include "base/errors.h"
#include "table/table.h"

/// The JSON in which lochan's own catalogs and claims keep a table's definition.
namespace lochan {

inline constexpr int kDefinitionVersion = 1;

/// A location inside the warehouse is stored relative to it, so that a warehouse can be moved or copied.
std::string SerializeTable(const TableDefinition& table, std::string_view warehouse);
TableDefinition ParseTable(std::string_view text, const TableName& name, std::string_view warehouse);

/// Parses the stored definition of the table or database `name`, and returns what `read` makes of the JSON.
/// Throws an error that names it if the text is damaged, or was written by a newer lochan.
template <typename Read>
auto ParseStored(std::string_view text, std::string_view name, const Read& read) {
  try {
    const nlohmann::json stored = ParseJson(text);
    if (const int version = stored.at("version"); version > kDefinitionVersion) {
      Fail(ErrorCode::kUnsupported,
           "The definition of {} has format version {}, and this lochan reads up to {}. Upgrade lochan.",
           name, version, kDefinitionVersion);
    }
    return read(stored);
  } catch (const nlohmann::json::exception& problem) {
    Fail(ErrorCode::kCorrupt, "The catalog's definition of {} is damaged: {}. Restore it from a backup.",
         name, problem.what());
  }
}

}  // namespace lochan

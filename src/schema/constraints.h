#pragma once

#include <map>

#include "schema/table_schema.h"

/// A table's CHECK constraints are stored among its options.
namespace lochan {

inline constexpr std::string_view kConstraintPrefix = "constraint.";

/// Each one's condition, by its name.
inline std::map<std::string, std::string> ConstraintsOf(const TableSchema& schema) {
  std::map<std::string, std::string> constraints;
  for (const auto& [key, value] : schema.options.values()) {
    if (key.starts_with(kConstraintPrefix)) constraints.emplace(key.substr(kConstraintPrefix.size()), value);
  }
  return constraints;
}

}  // namespace lochan

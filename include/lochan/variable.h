#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lochan {

/// What `:name` stands for in a statement. It is always one value, whatever its text holds.
struct Variable {
  enum class Kind : std::uint8_t {
    kText,     ///< As a literal in quotes, which SQL casts to the type of what it meets.
    kNumber,   ///< Such as `-12`, `1.50` or `2e9`.
    kBoolean,  ///< `true` or `false`.
    kNull,
  };

  std::string text;
  Kind kind = Kind::kText;
  /// Optional: its type in a query, such as `TIMESTAMP` or `BIGINT[]`, to which the text is cast.
  std::string type;
};

/// By name, in any letter case.
using Variables = std::map<std::string, Variable>;

}  // namespace lochan

#pragma once

#include <optional>
#include <string>

/// How a statement refers to tables and queries.
namespace lochan {

/// The part of a script, from `begin` to `end`, that is a query. lochan's parser leaves it to DuckDB.
struct QueryText {
  std::string_view script;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// The offset of a name that must resolve to a table, even if a view has the same name.
  std::optional<std::size_t> table_at;
};

struct TableReference {
  std::string database;  ///< Empty for the current one.
  std::string table;
};

}  // namespace lochan

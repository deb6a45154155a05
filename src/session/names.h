#pragma once

#include <functional>
#include <optional>
#include <string>

/// How a statement refers to tables and queries.
namespace lochan {

/// The part of a script, from `begin` to `end`, that is a query. lochan's parser leaves it to DuckDB.
struct QueryText {
  std::string_view script;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Set for a query that lochan has put together: points at the user's text that an offset in `script` came
  /// from.
  std::function<std::string(std::size_t offset)> point_at;
};

struct TableReference {
  /// All that stands before the table's name, with its dots. It may start with the name of an attached
  /// catalog. Empty for the current database.
  std::string database;
  std::string table;
  /// The two as the user wrote them, before they were folded to lower case. Empty if that is not known.
  std::string written_database;
  std::string written_table;
};

}  // namespace lochan

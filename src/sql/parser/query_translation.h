#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/sql_cursor.h"
#include "sql/parser/statement.h"

namespace lochan {

/// A query as DuckDB can parse it. Spark's back quotes, and the database `default`, which DuckDB reserves,
/// get double quotes. VERSION AS OF and TIMESTAMP AS OF become arguments of a table function. read_parquet()
/// without options becomes the name of its files. A table's name of more than three parts is cut to two.
/// The tables of `information_schema` become calls too, since DuckDB would find its own. A
/// column's name loses its table's database, which DuckDB does not know.
class QueryTranslation {
 public:
  /// `database` is the current one.
  QueryTranslation(const QueryText& text, std::string database);

  const std::string& sql() const { return sql_; }

  /// Points at the place in the user's text that an offset in sql() came from.
  std::string PointAt(std::size_t offset) const;

 private:
  void Replace(std::size_t begin, std::size_t end, std::string_view with);
  std::size_t TranslateTimeTravel(const std::vector<Token>& tokens);
  std::size_t TranslateLongName(const std::vector<Token>& tokens);
  std::size_t TranslateInformationSchema(const std::vector<Token>& tokens);
  std::size_t TranslateColumnName(const std::vector<Token>& tokens);
  std::size_t TranslateReadParquet(const std::vector<Token>& tokens);

  QueryText text_;
  std::string database_;
  std::string sql_;
  std::size_t copied_;
  /// The tables that the query names with their database and without an alias. Found when first needed.
  std::optional<std::set<std::vector<std::string>>> qualified_tables_;
  std::map<std::size_t, std::size_t> origins_;
};

/// The table function that reads a catalog's table at another version: (database, table, version => ...,
/// as_of => ...).
inline constexpr const char* kVersionedTableFunction = "lochan_table";

/// A call of that function. `version` is an argument with a comma before it, or nothing.
std::string TableCall(std::string_view database, std::string_view table, std::string_view version = "");

}  // namespace lochan

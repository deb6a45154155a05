#include "catalog/sql/sql_database.h"

#include "base/errors.h"

namespace lochan {

std::vector<std::string> SqlDatabase::ColumnsOf(const std::string& table) {
  std::vector<std::string> columns;
  for (const SqlRow& row : Query(std::string(dialect().select_columns), {table}))
    columns.push_back(row[0].text());
  return columns;
}

bool InsertUnlessPresent(SqlDatabase& database, std::string_view table, std::string_view columns,
                         std::string_view values, const SqlRow& parameters) {
  const std::string_view first = columns.substr(0, columns.find(','));
  return database.Execute(
             Format("INSERT INTO {} ({}) VALUES ({}) {}", table, columns, values,
                    FormatArguments(database.dialect().unless_present, std::make_format_args(first))),
             parameters) > 0;
}

void CreateUnlessRaced(SqlDatabase& database, const std::string& sql, const std::function<bool()>& exists) {
  try {
    database.Transaction([&] {
      if (!exists()) database.Execute(sql, {});
    });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled || !exists()) throw;
  }
}

}  // namespace lochan

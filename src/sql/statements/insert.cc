#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "format/text/cell_values.h"
#include "sql/change/deletion.h"
#include "sql/load.h"
#include "sql/statements/execute.h"
#include "sql/table_rows.h"
#include "table/partition_spec.h"
#include "table/results.h"

namespace lochan {
namespace {

// The columns that the query is to fill, in order.
std::vector<Field> OpenColumns(const WritableTable& table, const statement::Insert& insert,
                               const Constants& constants) {
  if (!insert.columns.empty())
    return FieldsAt(table.schema(), ColumnsNamed(table, insert.columns, constants));
  std::vector<Field> open;
  for (int column = 0; column < std::ssize(table.schema().fields); ++column) {
    if (!constants.contains(column)) open.push_back(table.schema().fields[column]);
  }
  return open;
}

// DuckDB names a column that is only cast `CAST(name AS type)`.
std::string WithoutCast(std::string name) {
  for (const std::string_view start : {"CAST(", "TRY_CAST("}) {
    if (name.starts_with(start)) name = name.substr(start.size(), name.rfind(" AS ") - start.size());
  }
  return name;
}

// For each of the query's columns, the table's column that it fills. A whole file that has the table's names
// in another order is matched by them: no select list chose that order. With `is_listed`, the user has said
// which column goes where.
std::vector<int> MatchColumns(const WritableTable& table, const std::vector<std::string>& names,
                              const std::vector<std::string>& query_columns, const Constants& constants,
                              bool whole_file, bool is_listed) {
  if (names.size() != query_columns.size()) {
    Fail(ErrorCode::kInvalidArgument, "The query gives {} ({}), but {} takes {} here ({}).{}",
         Counted(std::ssize(query_columns), "column"), JoinSome(query_columns, 12), table.name(),
         names.size(), JoinSome(names, 12),
         constants.empty() ? " Select them in that order, or use INSERT ... BY NAME."
                           : " Leave out the keys that PARTITION gives.");
  }
  // A header's `Payee Name` is the table's `payee_name`.
  const auto is_alike = [](const std::string& a, const std::string& b) {
    return LooseName(a) == LooseName(b);
  };
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto is_named = [&](const std::string& name) { return is_alike(name, query_columns[i]); };
    // DuckDB names a constant or a computed column by its text.
    const bool is_expression = !whole_file && query_columns[i].find_first_of("'(-") == 0;
    if (is_named(names[i]) || std::ranges::none_of(names, is_named) || IsMadeUpName(query_columns[i]) ||
        is_expression)
      continue;
    const bool has_same_names = std::ranges::is_permutation(names, query_columns, is_alike);
    if (whole_file && has_same_names) {
      std::vector<std::string> in_order;
      for (const std::string& given : query_columns) {
        const bool is_exact = std::ranges::contains(names, given);
        in_order.push_back(is_exact ? given : *std::ranges::find_if(names, std::bind_front(is_alike, given)));
      }
      return ColumnsNamed(table, in_order, constants);
    }
    // Accept the column if the user listed the targets, or if the query also selects it in its own position.
    const std::size_t place = std::ranges::find_if(names, is_named) - names.begin();
    if (!whole_file && ((is_listed && !has_same_names) || is_named(query_columns[place]))) continue;
    Fail(ErrorCode::kInvalidArgument,
         "The column '{}' stands where {} has '{}', and columns go by position. {}", query_columns[i],
         table.name(), names[i],
         whole_file
             ? Format("Select the file's columns in the table's order: {}.", JoinSome(names, 12))
             : Format("To match them by name, write INSERT ... BY NAME; if it belongs there, write {} AS {}.",
                      QuoteName(query_columns[i]), QuoteName(names[i])));
  }
  return ColumnsNamed(table, names, constants);
}

// Refuses rows whose partition value is a string literal of the query that holds an unfilled variable.
class RowsWithoutVariables final : public RowSource {
 public:
  RowsWithoutVariables(const WritableTable& table, const QueryText& query, std::unique_ptr<RowSource> rows)
      : table_(table), rows_(std::move(rows)) {
    const std::string_view text = query.script.substr(query.begin, query.end - query.begin);
    for (SqlCursor cursor(HasUnfilledVariable(text) ? text : ""); !cursor.AtEnd();) {
      if (const Token token = cursor.Take();
          token.kind == Token::Kind::kString && HasUnfilledVariable(token.text))
        texts_.insert(token.Value());
    }
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch || texts_.empty()) return batch;
    for (const int key : table_.key_columns()) {
      const Field& field = table_.schema().fields[key];
      for (std::int64_t row = 0; row < batch->num_rows() && field.type.is_text(); ++row) {
        const Value value = ValueAt(*batch->column(key), row);
        if (!IsNull(value) && texts_.contains(std::get<std::string>(value)))
          RefuseUnfilledVariable(Format("The partition key '{}'", field.name), std::get<std::string>(value));
      }
    }
    return batch;
  }

 private:
  const WritableTable& table_;
  std::unique_ptr<RowSource> rows_;
  std::set<std::string> texts_;
};

}  // namespace

Result Execute(Session& session, const statement::Insert& insert) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(insert.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  const BoundSpec spec(*table, insert.partition);
  const WriteMode mode = insert.overwrite ? OverwriteMode(*table, spec) : WriteMode();
  if (mode.kind == WriteMode::Kind::kOverwrite || insert.replace_where) session.RefuseSpentInputs();

  Constants constants = ConstantsOf(*table, spec.values);

  const std::vector<Field> open = OpenColumns(*table, insert, constants);
  const auto [query, is_whole_file] = StartLoad(session, insert.query, open, insert.by_name);
  const std::vector<std::string> given = query->schema()->field_names();
  const std::vector<int> targets =
      insert.by_name ? ColumnsNamed(*table, given, constants)
                     : MatchColumns(*table, FieldNames(open),
                                    std::ranges::to<std::vector>(given | std::views::transform(WithoutCast)),
                                    constants, is_whole_file, !insert.columns.empty());

  std::vector<Field> fields = FieldsAt(table->schema(), targets);
  for (Field& field : fields) {
    if (table->HasUtcClockIn(field)) field.type.flavor = DataType::Flavor::kUtcClock;
  }
  RowsWithoutVariables rows(
      *table, insert.query,
      InTableShape(*table, query->RowsAs(std::move(fields)), targets, std::move(constants)));
  if (insert.replace_where)
    return ReplaceWhere(session, table, insert.table.table, *insert.replace_where, rows);
  if (session.dry_run()) return PreviewResult(table->name(), table->Preview(mode, &rows));
  return {.write = table->Write(mode, &rows)};
}

}  // namespace lochan

#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "base/option_list.h"
#include "base/text.h"
#include "sql/execute.h"
#include "sql/insert_hints.h"
#include "sql/partition_spec.h"
#include "sql/results.h"

namespace lochan {
namespace {

// The table's columns that the PARTITION clause fills.
using Constants = std::map<int, Value>;

// A query's rows in the table's shape. Columns that neither the query nor a constant fills are null.
class TableRows final : public RowSource {
 public:
  TableRows(std::unique_ptr<RowSource> query, const std::vector<Field>& fields, std::vector<int> targets,
            Constants constants)
      : query_(std::move(query)),
        fields_(fields),
        schema_(ToArrowSchema(fields)),
        targets_(std::move(targets)),
        constants_(std::move(constants)) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = query_->Next();
    if (!batch) return nullptr;
    arrow::ArrayVector columns(fields_.size());
    for (int i = 0; i < batch->num_columns(); ++i) columns[targets_[i]] = batch->column(i);
    for (int i = 0; i < std::ssize(columns); ++i) {
      if (!columns[i]) columns[i] = RepeatValue(fields_[i].type, constants_[i], batch->num_rows());
    }
    return arrow::RecordBatch::Make(schema_, batch->num_rows(), std::move(columns));
  }

 private:
  std::unique_ptr<RowSource> query_;
  const std::vector<Field>& fields_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int> targets_;
  Constants constants_;
};

std::vector<int> ColumnsNamed(const WritableTable& table, const std::vector<std::string>& names,
                              const Constants& constants) {
  const std::vector<Field>& fields = table.schema().fields;
  std::vector<int> columns;
  for (const std::string& name : names) {
    const int column = FindField(fields, name);
    if (column < 0) {
      Fail(ErrorCode::kInvalidArgument, "{} has no column {}.{} Its columns are: {}.", table.name(),
           Excerpt(name), Suggest(name, FieldNames(fields)), JoinSome(FieldNames(fields), 20));
    }
    if (constants.contains(column) || std::ranges::contains(columns, column)) {
      Fail(ErrorCode::kInvalidArgument, "Column '{}' is given twice{}. Give it once.", fields[column].name,
           constants.contains(column) ? ", in PARTITION and with the rows" : "");
    }
    columns.push_back(column);
  }
  // Rows would land in the null partition, and an overwrite would replace it.
  for (const int key : table.key_columns()) {
    if (!constants.contains(key) && !std::ranges::contains(columns, key)) {
      Fail(ErrorCode::kInvalidArgument,
           "Nothing fills the partition key '{}' of {}. Select it, or give it in PARTITION.",
           fields[key].name, table.name());
    }
  }
  return columns;
}

// The columns that the query is to fill, in order.
std::vector<Field> OpenColumns(const WritableTable& table, const statement::Insert& insert,
                               const Constants& constants) {
  std::vector<Field> open;
  if (!insert.columns.empty()) {
    for (const int column : ColumnsNamed(table, insert.columns, constants))
      open.push_back(table.schema().fields[column]);
    return open;
  }
  for (int column = 0; column < std::ssize(table.schema().fields); ++column) {
    if (!constants.contains(column)) open.push_back(table.schema().fields[column]);
  }
  return open;
}

// For each of the query's columns, the table's column that it fills. A whole file that has the table's names
// in another order is matched by them: no select list chose that order.
std::vector<int> MatchColumns(const WritableTable& table, const std::vector<std::string>& names,
                              const std::vector<std::string>& query_columns, const Constants& constants,
                              bool whole_file) {
  if (names.size() != query_columns.size()) {
    Fail(ErrorCode::kInvalidArgument, "The query gives {} ({}), but {} takes {} here ({}).{}",
         Counted(std::ssize(query_columns), "column"), JoinSome(query_columns, 12), table.name(),
         names.size(), JoinSome(names, 12),
         constants.empty() ? " Select them in that order, or use INSERT ... BY NAME."
                           : " Leave out the keys that PARTITION gives.");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto is_named = [&](const std::string& name) { return EqualsIgnoreCase(name, query_columns[i]); };
    if (is_named(names[i]) || std::ranges::none_of(names, is_named)) continue;
    if (whole_file && std::ranges::is_permutation(names, query_columns, EqualsIgnoreCase))
      return ColumnsNamed(table, query_columns, constants);
    const std::string doubt =
        std::format("The column '{}' stands where {} has '{}', and columns go by position.", query_columns[i],
                    table.name(), names[i]);
    if (whole_file)
      Fail(ErrorCode::kInvalidArgument, "{} Select the file's columns in the table's order: {}.", doubt,
           JoinSome(names, 12));
    table.context().Warn(doubt + " INSERT ... BY NAME matches them by name.");
    break;
  }
  return ColumnsNamed(table, names, constants);
}

WriteMode ModeOf(const WritableTable& table, const statement::Insert& insert, const BoundSpec& spec) {
  if (!insert.overwrite) return {};
  const bool dynamic = table.options().Flag(option::kDynamicOverwrite) && table.names().depth() > 0;
  if (dynamic && (insert.partition.empty() || spec.has_bare_key)) return {WriteMode::Kind::kDynamicOverwrite};
  spec.Prefix(table);  // It refuses values that are not a leading run.
  return {WriteMode::Kind::kOverwrite, spec.values};
}

}  // namespace

Result Execute(Session& session, const statement::Insert& insert) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(insert.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  const BoundSpec spec(*table, insert.partition);
  const WriteMode mode = ModeOf(*table, insert, spec);
  Constants constants;
  for (std::size_t level = 0; level < spec.values.size(); ++level) {
    if (const std::optional<Value>& value = spec.values[level])
      constants[table->key_columns()[level]] = *value;
  }

  const std::vector<Field> open = OpenColumns(*table, insert, constants);
  const InputHints hints = HintsFor(insert.query, open, insert.by_name);
  const std::unique_ptr<RunningQuery> query = session.Query(insert.query, hints);
  const std::vector<std::string> given = query->schema()->field_names();
  const std::vector<int> targets =
      insert.by_name ? ColumnsNamed(*table, given, constants)
                     : MatchColumns(*table, FieldNames(open), given, constants, hints.whole_file);
  std::vector<Field> fields;
  fields.reserve(targets.size());
  for (const int column : targets) fields.push_back(table->schema().fields[column]);
  TableRows rows(query->RowsAs(std::move(fields)), table->schema().fields, targets, std::move(constants));

  if (session.dry_run()) return PreviewResult(table->name(), table->Preview(mode, &rows));
  return {.write = table->Write(mode, &rows)};
}

Result Execute(Session& session, const statement::Delete& remove) {
  if (!remove.rows) return Execute(session, statement::Truncate{remove.table});
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(remove.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  if (table->schema().primary_keys.empty()) {
    Fail(ErrorCode::kUnsupported,
         "DELETE needs a primary key, and {} has none. Rewrite its partitions with INSERT OVERWRITE.",
         table->name());
  }
  const std::unique_ptr<RunningQuery> query = session.Query(*remove.rows);
  if (query->schema()->field_names() != FieldNames(table->schema().fields))
    Fail(ErrorCode::kConflict, "{} was altered meanwhile, or a view has its name. Run the statement again.",
         table->name());
  const std::unique_ptr<RowSource> rows = query->RowsAs(table->schema().fields);
  const WriteMode mode{WriteMode::Kind::kDelete};
  if (!session.dry_run()) return {.write = table->Write(mode, rows.get())};
  std::int64_t count = 0;
  for (const PartitionChange& change : table->Preview(mode, rows.get())) count += change.rows_added;
  return DryRunResult(std::format("delete {} from {}", Counted(count, "row"), table->name()));
}

}  // namespace lochan

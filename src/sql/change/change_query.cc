#include "sql/change/change_query.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "base/text.h"
#include "format/text/cell_values.h"
#include "schema/find_field.h"
#include "schema/value_text.h"
#include "sql/change/conditions.h"
#include "sql/load.h"
#include "sql/parser/query_translation.h"
#include "sql/table_rows.h"
#include "table/partition_spec.h"

namespace lochan {
namespace {

using ActionKind = statement::RowAction::Kind;

constexpr const char* kTargetName = "_lochan_target";

// The query's first columns.
constexpr int kBranchColumn = 0;
constexpr int kConflictColumn = 1;

// The name, if the expression is no more than a column.
std::optional<std::string> PlainColumnIn(const QueryText& expression) {
  const std::vector<Token> tokens = TokensOf(expression);
  const bool is_plain = tokens.size() == 1 || (tokens.size() == 3 && tokens[1].Is("."));
  return is_plain && tokens.back().is_name() ? std::optional(tokens.back().Value()) : std::nullopt;
}

}  // namespace

ChangeQuery::ChangeQuery(Session& session, RowChange& change, std::string alias, RowIds::Unit unit)
    : session_(session),
      change_(change),
      table_(change.table()),
      target_(change.Target(unit)),
      alias_(std::move(alias)),
      columns_{{"branch", {TypeKind::kInt}}, {"conflict"}} {
  UseWholeTarget();
  for (const Field& field : table_.schema().fields) hints_.known_names.insert(LooseName(field.name));
}

void ChangeQuery::UseWholeTarget() const { session_.AddQueryTable(kTargetName, target_); }

std::string ChangeQuery::Target() const { return Format("{} AS {}", kTargetName, DoubleQuoted(alias_)); }

void ChangeQuery::NoteCondition(const std::optional<QueryText>& condition) {
  if (!condition) return;
  RefuseUnfilledVariables(table_, *condition);
  for (const auto& [column, other] : ComparedColumns(table_, alias_, *condition)) ReadAs(other, column);
  RefuseOwnColumnAsList(session_, table_, *condition, hints_);
}

std::string ChangeQuery::ColumnOfTarget(std::string_view name) const {
  return Format("{}.{}", DoubleQuoted(alias_), DoubleQuoted(name));
}

void ChangeQuery::ReadAs(std::string_view name, int column) {
  hints_.by_name.emplace(LooseName(name), table_.schema().fields[column]);
  hints_.exact.insert(LooseName(name));
}

std::string ChangeQuery::Identity() const {
  if (!change_.has_key()) return ColumnOfTarget(kRowIdColumn);
  std::vector<std::string> columns;
  for (const std::string& key : table_.schema().primary_keys) columns.push_back(ColumnOfTarget(key));
  return Join(columns, ", ");
}

std::string ChangeQuery::NameOfRow(const std::optional<QueryText>& condition) const {
  const std::vector<Field>& fields = table_.schema().fields;
  std::vector<std::string> names = table_.schema().primary_keys;
  const std::vector<Token> tokens = condition && names.empty() ? TokensOf(*condition) : std::vector<Token>();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const int column = tokens[i].is_name() ? FindField(fields, tokens[i].Value()) : -1;
    const bool is_of_source =
        i >= 2 && tokens[i - 1].Is(".") && !EqualsIgnoreCase(tokens[i - 2].Value(), alias_);
    const bool is_alias = i + 1 < tokens.size() && tokens[i + 1].Is(".");
    if (column >= 0 && !is_of_source && !is_alias && !std::ranges::contains(names, fields[column].name))
      names.push_back(fields[column].name);
  }
  if (names.empty()) names.push_back(fields[0].name);
  for (std::string& name : names)
    name = Format("{} || coalesce({}::VARCHAR, 'NULL')", QuoteString(name + " = "), ColumnOfTarget(name));
  return Join(names, " || ', ' || ");
}

// `column` is a position in the table's schema, or one past the last for the row's id.
int ChangeQuery::OldValue(Branch& branch, int column) {
  const std::vector<Field>& fields = table_.schema().fields;
  const Field field =
      column < std::ssize(fields) ? fields[column] : Field{std::string(kRowIdColumn), {TypeKind::kBigInt}};
  const auto [entry, is_new] = old_columns_.try_emplace(column, static_cast<int>(columns_.size()));
  if (is_new) columns_.push_back(field);
  branch.values[entry->second] = SqlBuilder(ColumnOfTarget(field.name));
  return entry->second;
}

int ChangeQuery::NewValue(Branch& branch, int column, SqlBuilder value) {
  const auto place = static_cast<int>(columns_.size());
  Field& field = columns_.emplace_back(table_.schema().fields[column]);
  if (table_.HasUtcClockIn(field)) field.type.flavor = DataType::Flavor::kUtcClock;
  branch.values[place] = std::move(value);
  return place;
}

// The expression for each column of the table that the action sets. It is empty for DEFAULT.
std::map<int, SqlBuilder> ChangeQuery::ValuesOf(const statement::RowAction& action,
                                                const std::string& source) {
  const std::vector<Field>& fields = table_.schema().fields;
  std::map<int, SqlBuilder> values;
  if (action.kind == ActionKind::kDelete) return values;
  if (action.assignments.empty()) {
    for (int column = 0; column < std::ssize(fields); ++column) {
      values[column] << Format("{}.{}", DoubleQuoted(source), DoubleQuoted(fields[column].name));
      ReadAs(fields[column].name, column);
    }
    return values;
  }

  std::vector<std::string> names;
  for (const statement::Assignment& assignment : action.assignments) names.push_back(assignment.column);
  if (names[0].empty() && names.size() != fields.size()) {
    Fail(ErrorCode::kInvalidArgument,
         "INSERT gives {}, but {} has {} ({}). Give a value for each, or list the columns.",
         Counted(std::ssize(names), "value"), table_.name(), fields.size(), JoinSome(FieldNames(fields), 12));
  }
  if (names[0].empty()) names = FieldNames(fields);
  if (action.kind == ActionKind::kInsert)
    ColumnsNamed(table_, names, {});  // It refuses to leave out a partition key.
  for (std::size_t i = 0; i < names.size(); ++i) {
    const int column = RequireField(fields, names[i], table_.name());
    const QueryText& value = action.assignments[i].value;
    const bool is_default = TokensOf(value).size() == 1 && TokensOf(value)[0].Is("DEFAULT");
    if (!values.emplace(column, is_default ? SqlBuilder() : Bracketed(value)).second)
      Fail(ErrorCode::kInvalidArgument, "Column '{}' is set twice. Set it once.", fields[column].name);
    if (const std::optional<std::string> plain = PlainColumnIn(value)) ReadAs(*plain, column);
    for (const Token& token :
         std::ranges::contains(table_.key_columns(), column) ? TokensOf(value) : std::vector<Token>()) {
      if (token.kind == Token::Kind::kString)
        RefuseUnfilledVariable(Format("The partition key '{}'", fields[column].name), token.Value());
    }
  }
  return values;
}

void ChangeQuery::Add(const statement::RowAction& action, SqlBuilder from, const std::string& source,
                      const std::string& conflict) {
  const TableSchema& schema = table_.schema();
  const auto count = static_cast<int>(schema.fields.size());
  Branch branch{action.kind, std::move(from)};
  if (!conflict.empty()) branch.values[kConflictColumn] << conflict;
  std::map<int, SqlBuilder> values = ValuesOf(action, source);

  // A new row with the same primary key replaces the old one by itself.
  const bool sets_key = std::ranges::any_of(schema.primary_keys, [&](const std::string& key) {
    return values.contains(FindField(schema.fields, key));
  });
  if (action.kind != ActionKind::kInsert && !change_.has_key()) {
    branch.removed.push_back(OldValue(branch, count));
  } else if (action.kind == ActionKind::kDelete || (action.kind == ActionKind::kUpdate && sets_key)) {
    for (int column = 0; column < count; ++column) branch.removed.push_back(OldValue(branch, column));
  }
  for (int column = 0; column < count && action.kind != ActionKind::kDelete; ++column) {
    if (values.contains(column) && values[column].empty()) {
      branch.added.push_back(-1);
    } else if (values.contains(column)) {
      branch.added.push_back(NewValue(branch, column, std::move(values[column])));
    } else {
      branch.added.push_back(action.kind == ActionKind::kUpdate ? OldValue(branch, column) : -1);
    }
  }
  branches_.push_back(std::move(branch));
}

void ChangeQuery::AddConflicts(const std::string& conflict, SqlBuilder from) {
  Branch branch{std::nullopt, std::move(from)};
  branch.values[kConflictColumn] << conflict;
  branches_.insert(branches_.begin(), std::move(branch));
}

bool ChangeQuery::DropConflicts() {
  return std::erase_if(branches_, [](const Branch& branch) { return !branch.kind; }) > 0;
}

// Counts how many rows would have each key that a row is written under. An inserted row may replace one of
// the table's, so those count only where an update has moved a row.
void ChangeQuery::RefuseTakenKeys(const RowChange::MovedRows& rows) const {
  const std::string keys = QuotedList(table_.schema().primary_keys);
  const TableName& name = table_.definition().name;
  UseWholeTarget();
  session_.AddQueryTable("_lochan_before", TableOfSpool(name, rows.before));
  session_.AddQueryTable("_lochan_after", TableOfSpool(name, rows.after));
  session_.AddQueryTable("_lochan_others", TableOfSpool(name, rows.others));
  std::string counts = Format(
      "SELECT {0}, 1 AS _lochan_n FROM _lochan_after UNION ALL SELECT {0}, 1 FROM _lochan_others", keys);
  if (rows.after->row_count() > 0) {
    counts += Format(
        " UNION ALL FROM (SELECT {0}, 1 FROM {1} UNION ALL SELECT {0}, -1 FROM _lochan_before) SEMI JOIN "
        "_lochan_after USING ({0})",
        keys, kTargetName);
  }
  const SqlBuilder sql(Format("SELECT {} FROM ({}) AS {} GROUP BY {} HAVING sum(_lochan_n) > 1 LIMIT 1",
                              NameOfRow({}), counts, DoubleQuoted(alias_), keys));
  const std::unique_ptr<RunningQuery> query = session_.Query(sql.text());
  const std::shared_ptr<arrow::RecordBatch> found = query->Rows()->Next();
  if (!found || found->num_rows() == 0) return;
  Fail(ErrorCode::kInvalidArgument,
       "The statement would leave two rows of {} with the primary key {}. Give each key to one row, or "
       "delete the other row first.",
       table_.name(), Excerpt(std::get<std::string>(ValueAt(*found->column(0), 0))));
}

RowChange::Actions ChangeQuery::actions() const {
  return {std::ranges::any_of(branches_, [](const Branch& branch) { return !branch.removed.empty(); }),
          std::ranges::any_of(branches_, [](const Branch& branch) { return !branch.added.empty(); }),
          std::ranges::contains(branches_, ActionKind::kInsert, &Branch::kind),
          std::bind_front(&ChangeQuery::RefuseTakenKeys, this)};
}

SqlBuilder ChangeQuery::Sql() const {
  SqlBuilder sql = with_;
  for (std::size_t number = 0; number < branches_.size(); ++number) {
    sql << Format("{}SELECT {} AS _lochan_0", number > 0 ? "\nUNION ALL\n" : "", number);
    const std::map<int, SqlBuilder>& values = branches_[number].values;
    for (int column = 1; column < std::ssize(columns_); ++column)
      sql << ", " << (values.contains(column) ? values.at(column) : SqlBuilder("NULL"))
          << Format(" AS _lochan_{}", column);
    sql << "\n" << branches_[number].from;
  }
  if (branches_.size() == 1) return sql;
  // DuckDB 1.4 can stall for good while it streams a UNION ALL of joins that spill. So it stores the rows
  // first.
  sql = SqlBuilder("WITH _lochan_changes AS MATERIALIZED (") << sql << "\n) FROM _lochan_changes";
  // The conflicts must come first, since only they can name the row at fault.
  if (!branches_[0].kind) sql << " WHERE _lochan_0 = 0 UNION ALL FROM _lochan_changes WHERE _lochan_0 > 0";
  return sql;
}

ChangedRows ChangeQuery::RowsOf(const Branch& branch, const arrow::RecordBatch& rows) const {
  const arrow::Array& conflicts = *rows.column(kConflictColumn);
  for (std::int64_t row = 0; row < rows.num_rows() && conflicts.null_count() < rows.num_rows(); ++row) {
    if (conflicts.IsValid(row))
      FailChangedTwice(table_, "the row with " + Excerpt(std::get<std::string>(ValueAt(conflicts, row))));
  }
  const std::vector<Field>& fields = table_.schema().fields;
  const auto as_table = [&](const std::vector<int>& columns) {
    arrow::ArrayVector arrays;
    for (std::size_t i = 0; i < columns.size(); ++i)
      arrays.push_back(columns[i] >= 0 ? rows.column(columns[i])
                                       : RepeatValue(fields[i].type, DefaultOf(fields[i]), rows.num_rows()));
    return arrow::RecordBatch::Make(ToArrowSchema(fields), rows.num_rows(), std::move(arrays));
  };
  ChangedRows changed{.is_update = branch.kind == ActionKind::kUpdate};
  if (!branch.removed.empty())
    changed.removed =
        change_.has_key() ? as_table(branch.removed) : Unwrap(rows.SelectColumns(branch.removed));
  if (!branch.added.empty()) changed.added = as_table(branch.added);
  return changed;
}

InputHints ChangeQuery::HintsWithNames() const {
  InputHints hints = hints_;
  const SqlBuilder sql = Sql();
  for (const Token& token : TokensOf(sql.text())) {
    if (token.is_name()) hints.known_names.insert(LooseName(token.Value()));
  }
  return hints;
}

// It goes by the query's words. A name counts unless it has another table's alias before it. The table's
// alias alone stands for its whole row, and so may COLUMNS and a `*` after it.
std::vector<Field> ChangeQuery::ColumnsReadBy(const SqlBuilder& sql) const {
  const std::vector<Field>& fields = table_.schema().fields;
  const std::vector<Token> tokens = TokensOf(sql.text());
  const auto is_alias = [&](const Token& token) {
    return token.is_name() && EqualsIgnoreCase(token.Value(), alias_);
  };
  std::set<int> named;
  bool reads_all = false;
  const auto is = [&](std::size_t i, std::string_view word) {
    return i < tokens.size() && tokens[i].Is(word);
  };
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i].is_name() && (!tokens[i - 1].Is(".") || is_alias(tokens[i - 2])))
      named.insert(FindField(fields, tokens[i].Value()));
    reads_all = reads_all || tokens[i].Is("COLUMNS") ||
                (is_alias(tokens[i]) && !tokens[i - 1].Is("AS") && (!is(i + 1, ".") || is(i + 2, "*")));
  }
  std::vector<Field> read;
  for (int column = 0; column < std::ssize(fields); ++column) {
    if (reads_all || named.contains(column)) read.push_back(fields[column]);
  }
  if (const std::optional<Field> hidden = target_->hidden_column()) read.push_back(*hidden);
  return read;
}

std::unique_ptr<RunningQuery> ChangeQuery::Bind(const QueryText& sql, const Table& target) {
  std::vector<Field> targets = columns_;
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i].name = Format("_lochan_{}", i);
  std::unique_ptr<RunningQuery> query;
  try {
    query = StartLoad(session_, sql, targets, HintsWithNames()).query;
  } catch (const Error& error) {
    if (!std::string_view(error.what()).contains(Format("\"{}\" must appear in the GROUP BY", kRowIdColumn)))
      throw;
    Fail(ErrorCode::kInvalidArgument,
         "A row's new value cannot be an aggregate. Put the aggregate in a subquery.");
  }
  for (const ColumnFlow::Origin& origin : session_.engine().last_flow().rounded) {
    if (origin.table != &target) continue;
    Fail(ErrorCode::kInvalidArgument,
         "Column '{}' of {} is text, and is compared with a number, so '012' would count as 12. Put the "
         "number in quotes, or cast one side.",
         origin.name, table_.name());
  }
  return query;
}

ChangeSource ChangeQuery::Start() { return StartOn(target_); }

ChangeSource ChangeQuery::StartOn(const std::shared_ptr<const Table>& target) {
  session_.AddQueryTable(kTargetName, target);
  const SqlBuilder sql = Sql();
  const std::shared_ptr<RunningQuery> query = Bind(sql.text(), *target);
  const std::shared_ptr<RowSource> rows = query->RowsAs(columns_);

  // A batch can hold the rows of several branches, one run after another.
  return [this, query, rows,
          batch = std::shared_ptr<arrow::RecordBatch>()] mutable -> std::optional<ChangedRows> {
    while (!batch || batch->num_rows() == 0) {
      table_.context().ThrowIfCancelled();
      batch = rows->Next();
      if (!batch) return std::nullopt;
    }
    const std::span numbers(batch->column_data(kBranchColumn)->GetValues<std::int32_t>(1), batch->num_rows());
    const std::int32_t number = numbers[0];
    const std::int64_t length =
        std::ranges::find_if(numbers, [&](std::int32_t other) { return other != number; }) - numbers.begin();
    ChangedRows changed = RowsOf(branches_[number], *batch->Slice(0, length));
    batch = batch->Slice(length);
    return changed;
  };
}

}  // namespace lochan

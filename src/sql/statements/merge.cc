#include "base/errors.h"
#include "base/text.h"
#include "sql/change/change_by_join.h"
#include "sql/change/conditions.h"
#include "sql/parser/query_translation.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {
namespace {

using MergeMatch = statement::Merge::Match;

constexpr std::string_view kSourceName = "_lochan_source";
constexpr std::string_view kMatchingName = "_lochan_matching";

// The rows of one kind of clause. An anti join has only one side's columns, so a bare name is not ambiguous
// there. `target` is the table, or at least its rows that match.
SqlBuilder RowsThat(MergeMatch match, const statement::Merge& merge, const ChangeQuery& query,
                    const SourceKeys& keys, const std::string& target) {
  const std::string source = Format("{} AS {}", kSourceName, DoubleQuoted(merge.source_alias));
  const std::string may_match = keys.of_target.empty() ? "true" : keys.of_target;
  SqlBuilder sql;
  if (match == MergeMatch::kMatched) {
    sql << Format("FROM {} JOIN {} ON {} AND ", target, source, may_match);
  } else if (match == MergeMatch::kNotMatched) {
    // Below a UNION ALL, DuckDB would read all the columns of a `SELECT *`.
    std::vector<std::string> columns =
        FieldNames(query.ColumnsReadBy(SqlBuilder("ON ") << Bracketed(merge.on)));
    std::erase(columns, kRowIdColumn);
    sql << Format("FROM {} ANTI JOIN (SELECT {} FROM {} WHERE {}) AS {} ON ", source,
                  columns.empty() ? "1" : QuotedList(columns), target, may_match,
                  DoubleQuoted(merge.target.alias));
  } else {
    sql << Format("FROM {} ANTI JOIN {} ON ", query.Target(), source);
  }
  return sql << Bracketed(merge.on);
}

// A row goes to the first clause of its kind whose condition is true.
SqlBuilder ConditionOf(const statement::Merge& merge, std::size_t number) {
  const statement::Merge::Clause& clause = merge.clauses[number];
  SqlBuilder sql("CASE");
  for (std::size_t i = 0; i <= number; ++i) {
    const statement::Merge::Clause& other = merge.clauses[i];
    if (other.match == clause.match)
      sql << " WHEN " << (other.condition ? Bracketed(*other.condition) : SqlBuilder("true"))
          << (i == number ? " THEN true" : " THEN false");
  }
  return sql << " END";
}

// Finds the table's rows that more than one source row would change.
void AddConflicts(const statement::Merge& merge, ChangeQuery& query, const SourceKeys& keys,
                  const std::string& target) {
  SqlBuilder any_clause;
  for (const statement::Merge::Clause& clause : merge.clauses) {
    if (clause.match == MergeMatch::kMatched)
      any_clause << " WHEN " << (clause.condition ? Bracketed(*clause.condition) : SqlBuilder("true"))
                 << " THEN true";
  }
  if (any_clause.empty()) return;
  // The columns that name a row are the same within its group.
  const std::string name = query.NameOfRow(merge.on);
  query.AddConflicts(Format("any_value({})", name), RowsThat(MergeMatch::kMatched, merge, query, keys, target)
                                                        << " WHERE CASE" << any_clause << " END GROUP BY "
                                                        << query.Identity() << " HAVING count(*) > 1");
}

// Each clause is a join. With a small source it pays to pick out the table's matching rows first, so that
// only one join reads all of the table.
bool PicksMatchesFirst(const statement::Merge& merge, const SourceKeys& keys) {
  constexpr std::int64_t kMostRows = 1'000'000;
  // Among those rows their id is a plain column, which would become a part of a whole row.
  const auto may_take_whole_row = [&](const QueryText& text) {
    const std::vector<Token> tokens = TokensOf(text);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const bool names_column = i + 2 < tokens.size() && tokens[i + 1].Is(".") && tokens[i + 2].is_name();
      if (tokens[i].Is("COLUMNS") ||
          (tokens[i].is_name() && EqualsIgnoreCase(tokens[i].Value(), merge.target.alias) && !names_column))
        return true;
    }
    return false;
  };
  const auto takes_whole_row = [&](const statement::Merge::Clause& clause) {
    return (clause.condition && may_take_whole_row(*clause.condition)) ||
           std::ranges::any_of(clause.action.assignments, may_take_whole_row, &statement::Assignment::value);
  };
  return !may_take_whole_row(merge.on) && std::ranges::none_of(merge.clauses, takes_whole_row) &&
         merge.clauses.size() > 1 && !keys.of_target.empty() &&
         keys.row_count.value_or(INT64_MAX) <= kMostRows;
}

void AddBranches(const statement::Merge& merge, ChangeQuery& query, const SqlBuilder& source,
                 const SourceKeys& keys) {
  const bool picks_first = PicksMatchesFirst(merge, keys);
  const std::string target =
      picks_first ? Format("{} AS {}", kMatchingName, DoubleQuoted(merge.target.alias)) : query.Target();
  for (std::size_t i = 0; i < merge.clauses.size(); ++i) {
    query.Add(merge.clauses[i].action,
              RowsThat(merge.clauses[i].match, merge, query, keys, target)
                  << " WHERE " << ConditionOf(merge, i),
              merge.source_alias);
  }
  AddConflicts(merge, query, keys, target);

  // All the branches see the same rows of the source, which is read once for them.
  SqlBuilder with = SqlBuilder(Format("WITH {} AS MATERIALIZED (SELECT * FROM ", kSourceName))
                    << source << (keys.guard.empty() ? "" : " WHERE " + keys.guard) << ")\n";
  if (picks_first) {
    with << Format(", {} AS MATERIALIZED (SELECT {} FROM {} SEMI JOIN {} AS {} ON ", kMatchingName,
                   QuotedList(FieldNames(query.ColumnsRead())), query.Target(), kSourceName,
                   DoubleQuoted(merge.source_alias))
         << Bracketed(merge.on) << Format(" WHERE {})\n", keys.of_target);
  }
  query.With(std::move(with));
}

// The engine's words for a column that `*` needs of the source speak of SQL that the user did not write.
void ExplainMissingColumn(const Error& error, const statement::Merge& merge, const WritableTable& table) {
  if (std::ranges::none_of(merge.clauses, [](const statement::Merge::Clause& clause) {
        return clause.action.kind != statement::RowAction::Kind::kDelete && clause.action.assignments.empty();
      }))
    return;
  const std::string_view message = error.what();
  for (const Field& field : table.schema().fields) {
    if (!message.contains(
            Format("\"{}\" does not have a column named \"{}\"", merge.source_alias, field.name)) &&
        !message.contains(
            Format("Cannot extract field '{}' from expression \"{}\"", field.name, merge.source_alias)))
      continue;
    Fail(error.code(),
         "The source has no column '{}', and * takes each of the columns of {} from it. Add that column to "
         "the source, "
         "or name the columns to set.",
         field.name, table.name());
  }
}

}  // namespace

Result Execute(Session& session, const statement::Merge& merge) {
  session.RefuseHiddenByView(merge.target.table);
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(merge.target.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  if (EqualsIgnoreCase(merge.source_alias, merge.target.alias))
    Fail(ErrorCode::kInvalidArgument,
         "The table and the source are both called {}. Give the source an alias, as in AS s.",
         merge.source_alias);
  JoinedChange change{.join = {merge.target.alias, merge.source, merge.source_alias, merge.on},
                      .conditions = {merge.on},
                      .reads_unmatched_rows = std::ranges::contains(
                          merge.clauses, MergeMatch::kNotMatchedBySource, &statement::Merge::Clause::match),
                      .build = std::bind_front(AddBranches, std::cref(merge))};
  for (const statement::Merge::Clause& clause : merge.clauses) {
    if (clause.condition) change.conditions.push_back(*clause.condition);
  }
  if (change.reads_unmatched_rows) session.RefuseSpentInputs();
  session.SpoolInputs();
  try {
    return ChangeByJoin(session, table, change);
  } catch (const Error& error) {
    ExplainMissingColumn(error, merge, *table);
    throw;
  }
}

}  // namespace lochan

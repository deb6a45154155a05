#include "sql/change/deletion.h"

#include <arrow/api.h>

#include "base/errors.h"
#include "base/text.h"
#include "sql/parser/query_translation.h"
#include "table/change/spool.h"

namespace lochan {
namespace {

// Whether the condition gives one value for all the rows that are equal in the columns that it reads. It goes
// by the words alone, and says no to a subquery and to a function that gives each row another value.
bool DependsOnlyOnColumns(const QueryText& condition) {
  constexpr auto kByRow =
      std::to_array<std::string_view>({"SELECT", "FROM", "random", "uuid", "uuidv4", "uuidv7",
                                       "gen_random_uuid", "nextval", "currval", kRowIdColumn});
  return std::ranges::none_of(TokensOf(condition), [&](const Token& token) {
    return token.is_name() && std::ranges::any_of(kByRow, [&](std::string_view word) {
             return EqualsIgnoreCase(token.Value(), word);
           });
  });
}

void RefuseRowsOutside(Session& session, const WritableTable& table, const std::string& alias,
                       const QueryText& condition, const std::shared_ptr<Spool>& rows) {
  constexpr const char* kName = "_lochan_new";
  session.AddQueryTable(kName, TableOfSpool(table.definition().name, rows));
  SqlBuilder sql(
      Format("SELECT struct_pack(*COLUMNS(*))::VARCHAR FROM {} AS {} WHERE ", kName, DoubleQuoted(alias)));
  sql << Bracketed(condition) << " IS NOT TRUE LIMIT 1";
  const std::unique_ptr<RunningQuery> query = session.Query(sql.text());
  const std::shared_ptr<arrow::RecordBatch> found = query->Rows()->Next();
  if (!found || found->num_rows() == 0) return;
  Fail(ErrorCode::kInvalidArgument,
       "The new row {} does not meet the condition of REPLACE WHERE, so nothing was written to {}. Filter "
       "the query, or widen the condition.",
       EscapeControls(std::get<std::string>(ValueAt(*found->column(0), 0))), table.name());
}

}  // namespace

std::unique_ptr<ChangeQuery> QueryForDeletion(Session& session, RowChange& change, const std::string& alias,
                                              const QueryText& condition) {
  const RowIds::Unit unit = DependsOnlyOnColumns(condition) ? RowIds::Unit::kFile : RowIds::Unit::kRow;
  auto query = std::make_unique<ChangeQuery>(session, change, alias, unit);
  query->NoteCondition(condition);
  query->Add({}, SqlBuilder("FROM ") << query->Target() << " WHERE " << Bracketed(condition));
  return query;
}

// The engine runs one query at a time, so the new rows wait in a spool while they are checked and the old are
// found.
Result ReplaceWhere(Session& session, const std::shared_ptr<const WritableTable>& table,
                    const std::string& alias, const QueryText& condition, RowSource& rows) {
  const auto spool = std::make_shared<Spool>(table->schema().fields);
  spool->AddAll(rows);
  RefuseRowsOutside(session, *table, alias, condition, spool);

  RowChange change(table);
  const std::unique_ptr<ChangeQuery> query = QueryForDeletion(session, change, alias, condition);
  ChangeSource deletions = query->Start();
  const std::unique_ptr<RowSource> added = spool->Read();
  RowChange::Actions actions = query->actions();
  actions.adds = actions.inserts = true;
  return change.Apply(actions, [&]() -> std::optional<ChangedRows> {
    if (std::optional<ChangedRows> deleted = deletions ? deletions() : std::nullopt) return deleted;
    deletions = nullptr;
    if (std::shared_ptr<arrow::RecordBatch> batch = added->Next())
      return ChangedRows{.added = std::move(batch)};
    return std::nullopt;
  });
}

}  // namespace lochan

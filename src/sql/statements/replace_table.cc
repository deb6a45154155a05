#include "sql/statements/replace_table.h"

#include <arrow/api.h>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/constraints.h"
#include "schema/widen.h"
#include "sql/load.h"
#include "table/lifecycle/new_schema.h"
#include "table/results.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

// The column without its id and those of its fields, which are another table's.
Field WithoutIds(Field column) {
  column.id = -1;
  for (Field& child : column.type.children) child = WithoutIds(std::move(child));
  return column;
}

bool IsKeyColumn(const TableSchema& schema, const std::string& name) {
  const auto is_of_column = [&](const KeyTerm& term) { return term.column[0] == name; };
  return std::ranges::any_of(schema.partition_terms, is_of_column) ||
         std::ranges::contains(schema.partition_keys, name) ||
         std::ranges::contains(schema.primary_keys, name);
}

// The history could not be read across a change of these.
void CheckPlaceAndKeysStay(const statement::CreateTable& create, const WritableTable& table) {
  const auto refuse = [&](std::string_view what, const std::string& has) {
    Fail(ErrorCode::kUnsupported,
         "CREATE OR REPLACE cannot change the {} of {}, which is {}. Leave that out; or create another "
         "table, and "
         "rename it.",
         what, table.name(), has.empty() ? "none" : has);
  };
  const std::string format = table.definition().kind().FormatOf(table.definition());
  if (!create.format.empty() && create.format != format) refuse("format", format);
  if (create.location && NormalizeLocation(*create.location) != table.location())
    refuse("location", table.location());
  const auto differs = [](const std::vector<std::string>& given, const std::vector<std::string>& own) {
    return !given.empty() && !std::ranges::equal(given, own, EqualsIgnoreCase);
  };
  const TableSchema& schema = table.schema();
  const auto spelled = [](const std::vector<KeyTerm>& terms) {
    return std::ranges::to<std::vector>(terms | std::views::transform(&KeyTerm::ToSql));
  };
  std::vector<std::string> keys = spelled(schema.partition_terms);
  if (keys.empty()) std::ranges::transform(schema.partition_keys, std::back_inserter(keys), QuoteName);
  if (differs(spelled(create.partition_terms), keys)) refuse("partition key", Join(keys, ", "));
  std::vector<std::string> primary_keys = create.primary_keys;
  for (const auto& [key, list] : create.properties) {
    if (key != option::kPrimaryKey.key) continue;
    for (const std::string_view column : Split(list, ',')) primary_keys.emplace_back(Trim(column));
  }
  if (differs(primary_keys, schema.primary_keys)) refuse("primary key", Join(schema.primary_keys, ", "));
}

// A key keeps its type, so the new values are cast to it. That must not round or cut any. Text and whole
// numbers are either converted exactly or refused.
void CheckKeysKeepTheirValues(const WritableTable& table, const std::vector<Field>& columns) {
  for (const Field& key : table.schema().fields) {
    const int found = FindField(columns, key.name);
    if (found < 0 || !IsKeyColumn(table.schema(), key.name)) continue;
    DataType given = columns[found].type;
    given.nullable = key.type.nullable;
    const bool is_exact =
        given.is_text() || key.type.is_text() ||
        (given.is_integer() && (key.type.is_integer() || key.type.kind == TypeKind::kDecimal));
    if (is_exact || given.ToString() == key.type.ToString() || IsWidening(given, key.type)) continue;
    Fail(ErrorCode::kUnsupported,
         "CREATE OR REPLACE cannot change the type of '{}', which is part of a key of {}, from {} to {}. "
         "Cast it to "
         "its present type; or create another table, and rename it.",
         key.name, table.name(), key.type.ToString(), given.ToString());
  }
}

// An earlier run with this commit id may have found no table, and created it.
bool HasCreatedIt(Session& session, const TableDefinition& found) {
  session.commit_ids().StartCreating(found.location);
  try {
    return session.OpenWritable(found)->HasLanded();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kAlreadyExists) throw;
    return false;  // Another statement of the script created it.
  }
}

}  // namespace

TableSchema WithColumns(const WritableTable& table, std::vector<Field> columns) {
  CheckDistinctNames(columns);
  TableSchema schema = table.schema();
  const TableKind& kind = table.definition().kind();
  for (Field& column : columns) {
    if (kind.traits().evolves_in_place) column = kind.NewColumn(schema, WithoutIds(column));
  }
  const auto spelled = [](DataType type) {
    type.nullable = true;
    return type.ToString();
  };
  for (const Field& old : table.schema().fields) {
    const int column = FindField(columns, old.name);
    if (column < 0 && IsKeyColumn(schema, old.name)) {
      Fail(ErrorCode::kUnsupported,
           "CREATE OR REPLACE cannot drop '{}', which is part of a key of {}. Select it too.", old.name,
           table.name());
    }
    const bool stays =
        column >= 0 &&
        (IsKeyColumn(schema, old.name) ||
         (columns[column].name == old.name && spelled(columns[column].type) == spelled(old.type)));
    if (!stays) kind.DropColumn(schema, old.name);
  }
  std::vector<Field> fields;
  for (const Field& column : columns) {
    const int kept = FindField(schema.fields, column.name);
    fields.push_back(kept >= 0 ? schema.fields[kept] : kind.NewColumn(schema, WithoutIds(column)));
  }
  schema.fields = std::move(fields);
  schema.AssignFieldIds();
  return schema;
}

Result ReplaceWith(Session& session, const WritableTable& table, const TableSchema& schema, RowSource& rows) {
  session.constraints().Validate({.name = table.definition().name, .schema = schema});
  if (!session.dry_run())
    return {.write =
                table.definition().kind().Replace(session.HostOf(table.definition()), table, schema, rows)};
  std::int64_t count = 0;
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) {
    session.constraints().Check({.name = table.definition().name, .schema = schema}, {batch});
    count += batch->num_rows();
  }
  return DryRunResult(Format("replace all of {} by {} with the columns {}", table.name(),
                             Counted(count, "row"), JoinSome(FieldNames(schema.fields), 20)));
}

Result ReplaceTable(Session& session, const statement::CreateTable& create, const TableDefinition& found) {
  RequireWritable(found);
  if (HasCreatedIt(session, found)) return LandedBefore(found.name.ToString());
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(create.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  CheckPlaceAndKeysStay(create, *table);
  session.RefuseSpentInputs();
  if (create.query.has_value() == !create.columns.empty())
    Fail(ErrorCode::kInvalidArgument,
         "CREATE OR REPLACE takes either a list of columns or AS and a query. Give one.");

  std::vector<Field> columns = create.columns;
  const std::unique_ptr<RunningQuery> query =
      create.query ? StartLoad(session, *create.query).query : nullptr;
  for (const auto& field : query ? query->schema()->fields() : arrow::FieldVector())
    columns.push_back({field->name(), FromArrow(*field->type())});
  CheckKeysKeepTheirValues(*table, columns);
  TableSchema schema = WithColumns(*table, columns);
  for (const auto& [key, value] : create.properties) {
    if (key != option::kPrimaryKey.key) found.kind().SetProperty(schema.options, key, value);
  }
  if (!create.comment.empty()) schema.comment = create.comment;

  std::vector<Field> fields = schema.fields;
  for (Field& field : fields) {
    if (table->HasUtcClockIn(field)) field.type.flavor = DataType::Flavor::kUtcClock;
  }
  const std::unique_ptr<RowSource> rows = query ? query->RowsAs(std::move(fields)) : ReadBatches({});
  return ReplaceWith(session, *table, schema, *rows);
}

}  // namespace lochan

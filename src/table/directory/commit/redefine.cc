#include "table/directory/commit/redefine.h"

#include "base/errors.h"
#include "options/history_options.h"

namespace lochan {
namespace {

// An ALTER TABLE may have come between the commit's last check and this step. What it changed stays.
TableSchema Applied(const Redefinition& change, const TableSchema& now) {
  TableSchema schema = change.after;
  for (const Field& field : now.fields) {
    if (FindField(change.before.fields, field.name) < 0 && FindField(schema.fields, field.name) < 0)
      schema.fields.emplace_back(field).id = -1;
  }
  schema.highest_field_id = std::max(schema.highest_field_id, now.highest_field_id);
  schema.AssignFieldIds();

  const Options::Map& before = change.before.options.values();
  Options::Map options = now.options.values();
  for (const auto& [key, value] : before) {
    if (!change.after.options.values().contains(key)) options.erase(key);
  }
  for (const auto& [key, value] : change.after.options.values()) {
    if (!before.contains(key) || before.at(key) != value) options[key] = value;
  }
  schema.options = Options(std::move(options));
  return schema;
}

TableDefinition LookUpAgain(const DirectoryTable& table) {
  std::optional<TableDefinition> now = table.services().look_up ? table.services().look_up() : std::nullopt;
  if (!now || now->id != table.definition().id) {
    Fail(ErrorCode::kLockUnavailable,
         "The commit changes the columns of the table in {}, so it needs that table's catalog. Run `lochan "
         "recover` "
         "with the table's name.",
         table.location());
  }
  return std::move(*now);
}

}  // namespace

bool IsRedefinedBy(const DirectoryTable& table, std::int64_t number) {
  return LookUpAgain(table).schema.options.Number(option::kColumnsVersion) >= number;
}

void Redefine(const CommitLog& log, std::int64_t number, const Redefinition& change) {
  const DirectoryTable& table = log.table();
  for (TableDefinition now = LookUpAgain(table); now.schema.options.Number(option::kColumnsVersion) < number;
       now = LookUpAgain(table)) {
    TableDefinition after = now;
    after.schema = Applied(change, now.schema);
    after.schema.options.Set(option::kColumnsVersion.key, std::to_string(number));
    if (table.services().redefine(now, after)) break;
    table.context().IgnoringFirstCancel().ThrowIfCancelled();
  }
  log.MarkColumnsVersion(number);
}

}  // namespace lochan

#include "table/directory/write/change_columns.h"

#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "format/leaves.h"
#include "options/history_options.h"
#include "options/memory_shares.h"
#include "table/directory/commit/commit_log.h"
#include "table/directory/write/replace_checks.h"
#include "table/directory/write/write.h"
#include "table/results.h"
#include "table/scan/mapped_columns.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

int PositionOfId(const TableSchema& schema, std::int32_t id) {
  const auto found = std::ranges::find(schema.fields, id, &Field::id);
  return found != schema.fields.end() ? static_cast<int>(found - schema.fields.begin()) : -1;
}

// A column keeps its spelling under a new name, and loses it with its type.
Dialect DialectAfter(const DirectoryTable& table, const TableSchema& after) {
  Dialect dialect = table.dialect();
  for (const Field& old : table.schema().fields) {
    const int column = PositionOfId(after, old.id);
    const bool keeps_type = column >= 0 && after.fields[column].type.ToString() == old.type.ToString();
    if (keeps_type && after.fields[column].name == old.name) continue;
    dialect.MoveColumn(old.name, keeps_type ? std::optional(after.fields[column].name) : std::nullopt);
  }
  return dialect;
}

// The table as it will be.
std::shared_ptr<const DirectoryTable> Redefined(const DirectoryTable& table, TableSchema& after) {
  if (const std::string dialect = DialectAfter(table, after).ToText();
      after.options.Has(option::kDialect) || dialect != Dialect().ToText())
    after.options.Set(option::kDialect.key, dialect);
  after.options.Unset(option::kCsvRequiredColumns);
  TableDefinition definition = table.definition();
  definition.schema = after;
  return OpenDirectory(std::move(definition), table.services());
}

// If the catalog refuses the new columns, the commit is decided but has changed no file. It is then given up,
// so that the table is not left waiting for it.
[[noreturn]] void GiveUpIfRefused(const DirectoryTable& table, const Error& cause) {
  const auto columns_version = [&] {
    return table.services()
        .look_up()
        .value_or(TableDefinition())
        .schema.options.Number(option::kColumnsVersion);
  };
  const std::int64_t before = table.schema().options.Number(option::kColumnsVersion);
  try {
    if (IsTransient(cause) || table.context().cancelled() || columns_version() != before) throw Error(cause);
    table.Recover({.abandon = true});
    if (columns_version() != before) throw Error(cause);
  } catch (const Error&) {
    throw Error(cause);
  }
  const std::string_view message = cause.what();
  Fail(ErrorCode::kUnsupported, "{}\nNothing was changed in {}.", message.substr(0, message.find('\n')),
       table.name());
}

WriteSummary WriteWithColumns(const DirectoryTable& table, const DirectoryTable& redefined,
                              Redefinition change, const WriteMode& mode, RowSource& rows) {
  table.CheckWrite(mode);
  try {
    StagedWrite write = Stage(redefined, mode, &rows);
    write.redefinition = std::move(change);
    return DiscardingUnlessPublished(table, write,
                                     [&] { return CommitWithoutDiscarding(table, mode, write); });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCommitUnknown) throw;
    GiveUpIfRefused(table, error);
  }
}

}  // namespace

bool NeedsNewFiles(const TableSchema& before, const TableSchema& after) {
  return std::ranges::any_of(before.fields, [&](const Field& old) {
    const int column = PositionOfId(after, old.id);
    return column < 0 || after.fields[column].name != old.name ||
           !after.fields[column].type.ToArrow()->Equals(old.type.ToArrow());
  });
}

WriteSummary RewriteColumns(const DirectoryTable& table, TableSchema after) {
  const std::shared_ptr<const DirectoryTable> redefined = Redefined(table, after);
  std::vector<ColumnMap::Source> sources;
  for (const Field& field : after.fields) sources.push_back({PositionOfId(table.schema(), field.id)});
  std::unique_ptr<ScanPlan> plan = ColumnMap(table.schema().fields, redefined->schema().fields, sources)
                                       .Plan({}, std::bind_front(&DirectoryTable::Plan, &table));
  std::vector<RemovedFile> removed;
  for (std::size_t i = 0; i < plan->file_count(); ++i)
    removed.push_back({plan->partition_of(i), plan->file(i)});

  const std::unique_ptr<RowSource> rows =
      ReadAllColumns(redefined, std::move(plan), table.context(), MemoryShares(table.options()).read_ahead);
  const WriteMode mode{.kind = WriteMode::Kind::kRewrite, .removed_files = &removed, .keeps_rows = true};
  return WriteWithColumns(table, *redefined, {table.schema(), std::move(after)}, mode, *rows);
}

WriteSummary ReplaceColumnsAndRows(const DirectoryTable& table, TableSchema after, RowSource& rows) {
  const WriteMode mode{WriteMode::Kind::kOverwrite, PartitionPattern(table.key_columns().size())};
  if (after.ToJson() == table.schema().ToJson()) return table.Write(mode, &rows);
  const std::shared_ptr<const DirectoryTable> redefined = Redefined(table, after);
  return WriteWithColumns(table, *redefined, {table.schema(), std::move(after)}, mode, rows);
}

}  // namespace lochan

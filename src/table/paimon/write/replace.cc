#include "table/paimon/write/replace.h"

#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "options/history_options.h"
#include "table/packed.h"
#include "table/paimon/alter.h"
#include "table/paimon/write/commit.h"
#include "table/paimon/write/conflicts.h"
#include "table/paimon/write/stage.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

std::string HowToGetOldRows(const PaimonTable& table, std::int64_t snapshot) {
  return Format(
      "Run it again, reading any old rows as {0} VERSION AS OF {1}; or, to undo it, run CREATE OR REPLACE "
      "TABLE {0} AS FROM {0} VERSION AS OF {1}.",
      table.name(), snapshot);
}

// What the statement has read is told by the positions of the old columns. Under the new ones, it counts as
// all rows.
void WidenReadsToWholeTable(const PaimonTable& table) {
  const std::shared_ptr<Pin> pin = table.PinOf(table.history());
  const std::scoped_lock lock(pin->mutex);
  if (!pin->filters.empty()) pin->filters.assign(1, {});
}

[[noreturn]] void FailWithoutNewRows(const PaimonTable& table, std::int64_t last_with_old_columns) {
  Fail(ErrorCode::kStaleRead,
       "A CREATE OR REPLACE has given {} its new columns, but not yet its new rows. {}", table.name(),
       HowToGetOldRows(table, last_with_old_columns));
}

}  // namespace

void CheckFilesFitColumns(const PaimonTable& table, const Entries& files) {
  const std::int64_t replaced_at = table.schema().options.Number(option::kColumnsVersion);
  if (replaced_at == 0) return;
  for (const std::int64_t id : std::ranges::to<std::set>(files | std::views::transform(&Entry::schema_id))) {
    if (const std::int64_t own = table.history().Schema(id).schema.options.Number(option::kColumnsVersion);
        own < replaced_at)
      FailWithoutNewRows(table, replaced_at - 1);
  }
}

void CheckHasRowsForColumns(const PaimonTable& table, const std::optional<Snapshot>& snapshot) {
  if (!snapshot || table.is_time_travel()) return;
  const std::int64_t awaited = table.schema().options.Number(option::kColumnsVersion);
  // The table may have been opened before a replacement whose snapshot this is.
  if (snapshot->schema_id > table.stored_schema().id &&
      table.history().Schema(snapshot->schema_id).schema.options.Number(option::kColumnsVersion) != awaited)
    table.FailOutdated("replaced");
  if (snapshot->id < awaited) FailWithoutNewRows(table, snapshot->id);
}

WriteSummary Replace(const TableHost& host, const PaimonTable& table, const TableSchema& schema,
                     RowSource& rows) {
  const WriteMode mode{WriteMode::Kind::kOverwrite, PartitionPattern(table.key_columns().size())};
  if (schema.ToJson() == table.schema().ToJson()) return table.Write(mode, &rows);
  TableDefinition future = table.definition();
  future.schema = Changed(table, table.stored_schema(), [&](TableSchema& changed) { changed = schema; });
  const bool replaces_columns = future.schema.ToJson()["fields"] != table.schema().ToJson()["fields"];

  Job job(table);
  const std::shared_ptr<const PaimonTable> staging = PaimonTable::Unstored(future, table.services());
  DataFiles output(*staging, job);
  StagedRows staged;
  std::optional<Snapshot> head;
  try {
    staged = Stage(*staging, {mode.kind}, rows, output);
    head = table.Current();
    WidenReadsToWholeTable(table);
    CheckReadsAreCurrent(table, head);
    if (table.history().NewestSchemaId() != table.stored_schema().id) table.FailOutdated("altered");
    if (replaces_columns && head)
      future.schema.options.Set(option::kColumnsVersion.key, std::to_string(head->id + 1));
    Alter(host, table, [&](TableSchema& changed) { changed = future.schema; });
  } catch (const std::exception&) {
    const Error error = CurrentError();
    output.DeleteAll();
    throw NotPublished(table, error);
  }

  try {
    TableServices services = table.services();
    services.job = job.id();
    const auto altered =
        PaimonTable::Open(table.definition(), {.branch = table.branch()}, std::move(services));
    if (altered->schema().ToJson()["fields"] != future.schema.ToJson()["fields"])
      altered->FailOutdated("altered");
    for (Entry& file : staged.files) file.schema_id = altered->stored_schema().id;
    WriteSummary summary = CommitReplacement(*altered, std::move(staged), output);
    // An overwrite of nothing by nothing makes no snapshot, but the schema waits for one.
    if (replaces_columns && head && !summary.version) {
      Committer committer(*altered);
      committer.NoteCompactions();
      committer.Fence();
    }
    return summary;
  } catch (const std::exception&) {
    const Error error = CurrentError();
    if (error.code() == ErrorCode::kCommitUnknown) throw;
    output.DeleteAll();
    if (!replaces_columns || !head) throw;
    // A second run of the query would find the table's old rows under its new columns.
    table.services().pins->outdated = false;
    throw Reworded(error, ErrorCode::kConflict,
                   Format("{}\nThe CREATE OR REPLACE has changed the columns, but not the rows. {}",
                          error.what(), HowToGetOldRows(table, table.Current().value_or(*head).id)));
  }
}

}  // namespace lochan::paimon

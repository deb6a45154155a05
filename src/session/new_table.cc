#include "session/new_table.h"

#include "base/errors.h"
#include "session/directory_claim.h"
#include "session/table_location.h"
#include "table/paimon/write/commit.h"

namespace lochan {
namespace {

// What an unfinished table is waiting for.
constexpr std::string_view kRows = "rows";
constexpr std::string_view kPartitions = "partitions";

[[noreturn]] void FailTaken(const TableDefinition& table) {
  Fail(ErrorCode::kAlreadyExists, "Another job has just created {}. Add IF NOT EXISTS to accept that.",
       table.name.ToString());
}

// `step` makes the table visible, unless it returns false.
void Decide(const TableDefinition& table, const std::function<bool()>& step) {
  try {
    if (!step()) FailTaken(table);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo && error.code() != ErrorCode::kCancelled) throw;
    throw Reworded(
        error, ErrorCode::kCommitUnknown,
        Format("{}\nIt is unknown whether {} was created. Run the statement again with IF NOT EXISTS.",
               error.what(), table.name.ToString()));
  }
}

void Finish(Session& session, const TableDefinition& table) {
  TableDefinition finished = table;
  finished.schema.options.Unset(option::kUnfinishedCreation);
  Decide(table, [&] { return session.catalog().ReplaceTable(table, finished); });
}

// Where `step` needs the catalog's entry, that says until then that the table is not to be used.
void CreateUnfinished(Session& session, TableDefinition table, std::string_view lacking,
                      const std::function<void(const TableDefinition&)>& step) {
  table.schema.options.Set(option::kUnfinishedCreation.key, lacking);
  EnterTable(session, table);
  // The catalog may choose the id and the location.
  table = session.RequireTable({table.name.database, table.name.table}, Session::Unfinished::kAccept);
  try {
    step(table);
  } catch (Error& error) {
    try {
      if (error.code() != ErrorCode::kCommitUnknown &&
          (lacking == kPartitions || session.OpenWritable(table, {})->Plan({})->file_count() == 0))
        session.catalog().DropTable(table);
    } catch (const Error& failure) {
      error.Attach(failure);
    }
    throw;
  }
  Finish(session, table);
}

// A Hive metastore lists a Paimon table's partitions, if the table asks for that.
void TellOfPartitions(const Session& session, const paimon::PaimonTable& table) {
  const std::shared_ptr<CommitWatcher> watcher = session.catalog().WatcherOf(table.definition());
  if (!watcher || table.names().depth() == 0 || !table.options().Flag(option::kManagedPartitions)) return;
  try {
    std::vector<RegisteredPartition> written;
    for (const Partition& partition : table.Partitions({{}}))
      written.push_back({table.layout().PartitionName(partition)});
    watcher->Changed(written, {});
  } catch (const Error& error) {
    session.context().Warn(
        Format("{} The table stands, and the next write to those partitions registers them.", error.what()));
  }
}

// The first schema comes after the first snapshot, since that file alone makes a table for some catalogs.
std::optional<WriteSummary> CreatePaimon(Session& session, const TableDefinition& table, RowSource* rows) {
  DirectoryClaim claim(session, table, DirectoryClaim::Purpose::kCreate);
  if (session.catalog().FindTable(table.name)) FailTaken(table);
  CheckIsVacant(session, table);
  TableDefinition entry = table;
  if (!session.catalog().copies_columns()) entry.schema = {};
  std::shared_ptr<const WritableTable> opened;
  const auto is_revoked = [&] {
    return session.storage()->Stat(paimon::RevocationPath(table.location, claim.job()));
  };
  const auto create = [&] {
    const auto& unstored = static_cast<const paimon::PaimonTable&>(*opened);
    const auto fail_revoked = [&] {
      Fail(ErrorCode::kConflict, "This job stalled, and another has cleared {}. Run it again.",
           table.location);
    };
    if (is_revoked()) fail_revoked();
    Decide(table, [&] {
      return unstored.history().CreateSchema(0, table.schema) && session.catalog().CreateTable(entry);
    });
    if (is_revoked()) {
      session.catalog().DropTable(entry);
      session.storage()->Delete(unstored.history().SchemaPath(0));
      fail_revoked();
    }
    claim.Release();
    if (rows != nullptr) TellOfPartitions(session, unstored);
  };
  opened = session.OpenToCreate(table, create, claim.job());
  claim.Hold();
  try {
    if (rows != nullptr) return opened->Write({}, rows);
    create();
    return std::nullopt;
  } catch (Error& error) {
    try {
      if (error.code() != ErrorCode::kCommitUnknown) claim.DeleteFiles();
    } catch (const Error& failure) {
      error.Attach(failure);
    }
    throw;
  }
}

}  // namespace

void EnterTable(Session& session, const TableDefinition& table) {
  Decide(table, [&] { return session.catalog().CreateTable(table); });
}

void AdoptPartitions(Session& session, TableDefinition table,
                     const std::vector<RegisteredPartition>& partitions) {
  CreateUnfinished(session, std::move(table), kPartitions, [&](const TableDefinition& entered) {
    session.OpenDirectory(entered)->registry()->Register(partitions, PartitionRegistry::Statistics::kKeep);
  });
}

std::optional<WriteSummary> CreateWithFiles(Session& session, TableDefinition table, RowSource* rows) {
  std::optional<WriteSummary> summary;
  if (session.catalog().keeps_files() && rows == nullptr) {
    EnterTable(session, table);
  } else if (session.catalog().keeps_files()) {
    CreateUnfinished(session, std::move(table), kRows, [&](const TableDefinition& entered) {
      session.commit_ids().StartCreating(entered.location);
      summary = session.OpenWritable(entered, {})->Write({}, rows);
    });
  } else if (table.is_paimon()) {
    summary = CreatePaimon(session, table, rows);
  } else {
    summary = session.OpenToCreate(table, [&] { EnterTable(session, table); })->Write({}, rows);
  }
  return summary;
}

// A commit is seen whole or not at all, so a table that has any files has all its rows.
void SettleCreation(Session& session, const TableDefinition& table) {
  bool is_filled = false;
  if (table.schema.options.Is(option::kUnfinishedCreation, kRows)) {
    const std::shared_ptr<const WritableTable> opened = session.OpenWritable(table, {});
    JobLiveness liveness(*opened, nullptr);
    for (CommitWaiter waiter(*opened); const std::optional<std::string> who = liveness.FindLiveJob();)
      waiter.Pause(*who);
    opened->AwaitCommit();
    is_filled = opened->Plan({})->file_count() > 0;
  }
  const std::optional<TableDefinition> now = session.catalog().FindTable(table.name);
  if (!now || now->id != table.id || !now->schema.options.Has(option::kUnfinishedCreation)) return;
  is_filled ? Finish(session, *now) : void(session.catalog().DropTable(*now));
}

}  // namespace lochan

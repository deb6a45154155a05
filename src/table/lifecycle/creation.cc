#include "table/lifecycle/creation.h"

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "format/coerce.h"
#include "table/files/listing_rule.h"
#include "table/job/job.h"
#include "table/kind.h"
#include "table/lifecycle/directory_claim.h"
#include "table/results.h"

namespace lochan {
namespace {

void Finish(const TableHost& host, const TableDefinition& table) {
  TableDefinition finished = table;
  finished.schema.options.Unset(option::kUnfinishedCreation);
  DecideCreation(table, [&] { return host.catalog.ReplaceTable(table, finished); });
}

}  // namespace

void FailNameTaken(const TableDefinition& table) {
  Fail(ErrorCode::kAlreadyExists,
       "Another job has just created {}. Add IF NOT EXISTS to accept that. If SHOW TABLES does not list it, "
       "then a view or a table of another format has the name.",
       table.name.ToString());
}

void DecideCreation(const TableDefinition& table, const std::function<bool()>& step) {
  try {
    if (!step()) FailNameTaken(table);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo && error.code() != ErrorCode::kCancelled) throw;
    throw Reworded(
        error, ErrorCode::kCommitUnknown,
        Format("{}\nIt is unknown whether {} was created. Run the statement again with IF NOT EXISTS.",
               error.what(), table.name.ToString()));
  }
}

void EnterTable(const TableHost& host, const TableDefinition& table) {
  DecideCreation(table, [&] { return host.catalog.CreateTable(table); });
}

void CreateUnfinished(const TableHost& host, TableDefinition table, Lacking lacking,
                      const std::function<void(const TableDefinition&)>& step) {
  table.schema.options.Set(option::kUnfinishedCreation.key,
                           lacking == Lacking::kRows ? "rows" : "partitions");
  EnterTable(host, table);
  // The catalog may choose the id and the location.
  std::optional<TableDefinition> entered = host.catalog.FindTable(table.name);
  if (!entered)
    Fail(ErrorCode::kNotFound, "Another job dropped {} as it was created. Run the statement again.",
         table.name.ToString());
  table = std::move(*entered);
  try {
    step(table);
  } catch (Error& error) {
    try {
      // Drop the half-made table, unless it has or may have rows.
      if (error.code() != ErrorCode::kCommitUnknown &&
          (lacking == Lacking::kPartitions ||
           OpenWritable(table, host.services_for(table))->Plan({})->file_count() == 0))
        host.catalog.DropTable(table);
    } catch (const Error& failure) {
      error.Attach(failure);
    }
    throw;
  }
  Finish(host, table);
}

// A commit is seen whole or not at all, so a table that has any files has all its rows.
void SettleCreation(const TableHost& host, const TableDefinition& table) {
  bool is_filled = false;
  if (table.schema.options.Is(option::kUnfinishedCreation, "rows")) {
    const std::shared_ptr<const WritableTable> opened = OpenWritable(table, host.services_for(table));
    JobLiveness liveness(*opened, nullptr);
    CommitWaiter waiter(*opened);
    while (const std::optional<std::string> who = liveness.FindLiveJob()) waiter.Pause(*who);
    opened->AwaitCommit();
    is_filled = opened->Plan({})->file_count() > 0;
  }
  const std::optional<TableDefinition> now = host.catalog.FindTable(table.name);
  if (!now || now->id != table.id || !now->schema.options.Has(option::kUnfinishedCreation)) return;
  if (is_filled) {
    Finish(host, *now);
  } else {
    host.catalog.DropTable(*now);
  }
}

Result RegisterTable(const TableHost& host, const TableDefinition& table) {
  EnterTable(host, table);
  return host.dry_run ? DryRunResult("register " + table.name.ToString()) : Result();
}

Result CreateWithFiles(const TableHost& host, const TableDefinition& table,
                       const std::optional<QueryRows>& query, const StoreNewTable& store) {
  const std::unique_ptr<RowSource> rows = query ? query->read(WithFinestTimes(table.schema.fields)) : nullptr;
  const auto open = [&](const TableDefinition& which) {
    return OpenWritable(which, host.services_for(which));
  };
  Result result;
  if (host.dry_run) {
    const std::string name = table.name.ToString();
    result =
        rows ? PreviewResult(name, open(table)->Preview({}, rows.get())) : DryRunResult("create " + name);
    EnterTable(host, table);
  } else if (!host.catalog.traits().keeps_files) {
    result.write = store(rows.get());
  } else if (rows) {
    CreateUnfinished(host, table, Lacking::kRows, [&](const TableDefinition& entered) {
      host.start_creating(entered.location);
      result.write = open(entered)->Write({}, rows.get());
    });
  } else {
    EnterTable(host, table);
  }
  return result;
}

void CheckHasNoDataFiles(const TableHost& host, const TableDefinition& table) {
  if (table.external && HoldsDataFiles(*host.storage, table.location, "csv")) {
    Fail(ErrorCode::kAlreadyExists,
         "{} holds files already. If they are {}, register it, by its LOCATION and no columns. To adopt data "
         "files, name their format after USING.",
         table.location, table.kind().traits().a_table);
  }
  CheckIsVacant(host, table, "parquet");
}

void CreateUnderClaim(const TableHost& host, const TableDefinition& table, const ClaimedCreation& steps) {
  DirectoryClaim claim(host, table, DirectoryClaim::Purpose::kCreate);
  if (host.catalog.FindTable(table.name)) FailNameTaken(table);
  CheckHasNoDataFiles(host, table);

  const auto is_revoked = [&] { return host.storage->Stat(RevocationPath(table.location, claim.job())); };
  const auto fail_revoked = [&] {
    Fail(ErrorCode::kConflict, "This job stalled, and another has cleared {}. Run it again.", table.location);
  };
  TableServices services = host.services_for(table);
  services.job = claim.job();
  services.create = [&] {
    if (is_revoked()) fail_revoked();
    DecideCreation(table, steps.enter);
    if (is_revoked()) {
      steps.undo();
      fail_revoked();
    }
    claim.Release();
  };

  claim.Hold();
  try {
    steps.fill(std::move(services));
  } catch (Error& error) {
    try {
      if (error.code() != ErrorCode::kCommitUnknown) claim.DeleteFiles();
    } catch (const Error& failure) {
      error.Attach(failure);
    }
    throw;
  }
}

bool HoldsDataFiles(Storage& storage, const std::string& directory, std::string_view format) {
  ListRequest request{.prefix = directory + "/", .recursive = true, .skip_hidden = true};
  do {
    const ListPage page = storage.List(request);
    for (const FileInfo& file : page.files) {
      const std::string_view relative = std::string_view(file.path).substr(directory.size() + 1);
      const auto is_data = [&](std::string_view of) {
        return RoleOf(FileNameOf(relative), file.size, of) == FileRole::kData;
      };
      const bool is_text_table = relative.ends_with(".csv") || relative.ends_with(".json");
      if (file.size > 0 && !IsHiddenName(relative) &&
          (is_data(format) || is_data("parquet") || is_data("orc") || is_text_table))
        return true;
    }
    request.page = page.next_page;
  } while (!request.page.empty());
  return false;
}

std::string LocationBeside(const std::string& location) {
  return Format("{}.{}", location, RandomUuid().substr(0, 8));
}

void CheckIsVacant(const TableHost& host, const TableDefinition& table, std::string_view format) {
  // A dry run has not deleted the files of a table that it dropped.
  if (table.external || host.dry_run || host.catalog.traits().keeps_files ||
      !HoldsDataFiles(*host.storage, table.location, format))
    return;
  Fail(ErrorCode::kAlreadyExists,
       "Cannot create {0}: {1} holds files already. Add LOCATION {2} to adopt them; or give another "
       "LOCATION; or, if no other table uses them, move them away.",
       table.name.ToString(), table.location, QuoteString(table.location));
}

void ClearLocation(const TableHost& host, const TableDefinition& table) {
  if (table.external && !host.catalog.traits().keeps_files) ClearRemains(host, table.location);
}

}  // namespace lochan

#pragma once

#include "lochan/lake.h"
#include "table/lifecycle/new_table.h"
#include "table/lifecycle/table_host.h"

/// The steps by which a new table of any kind gets into its catalog, so that it is there whole or not at all.
/// Each throws kAlreadyExists if another job has taken the name.
namespace lochan {

[[noreturn]] void FailNameTaken(const TableDefinition& table);

/// Runs the step that makes the table visible, which returns false if the name is taken. Throws
/// kCommitUnknown if the step fails and may have taken effect all the same.
void DecideCreation(const TableDefinition& table, const std::function<bool()>& step);

/// For a table that needs nothing more.
void EnterTable(const TableHost& host, const TableDefinition& table);

/// The same, as the whole statement, for a snapshot table that exists already.
Result RegisterTable(const TableHost& host, const TableDefinition& table);

/// For a table that is not whole until `step` has run, which needs its entry in the catalog. Until then the
/// entry says what the table lacks, and nobody uses it.
enum class Lacking : std::uint8_t { kRows, kPartitions };
void CreateUnfinished(const TableHost& host, TableDefinition table, Lacking lacking,
                      const std::function<void(const TableDefinition& entered)>& step);

/// The last step of CREATE TABLE: creates a table whose schema is set, with the rows of `query` if there is
/// one. `store` is how the table's kind does that. It is not called in a dry run, or if the catalog keeps the
/// files.
using StoreNewTable = std::function<std::optional<WriteSummary>(RowSource* rows)>;
Result CreateWithFiles(const TableHost& host, const TableDefinition& table,
                       const std::optional<QueryRows>& query, const StoreNewTable& store);

/// Creates a snapshot table under a DirectoryClaim, and deletes its files again if that fails. `fill` writes
/// them, with the services that it is given, whose `create` it must call last. That runs `enter`, which makes
/// the table visible or returns false if the name is taken. If the job proves to have been revoked, it then
/// runs `undo`.
struct ClaimedCreation {
  std::function<void(TableServices)> fill;
  std::function<bool()> enter;
  std::function<void()> undo;
};
void CreateUnderClaim(const TableHost& host, const TableDefinition& table, const ClaimedCreation& steps);
/// Refuses a new snapshot table whose directory holds data files.
void CheckHasNoDataFiles(const TableHost& host, const TableDefinition& table);

/// For a table that the catalog marks as unfinished. If it lacked rows, waits for its creator and finishes it
/// if the rows have landed. Otherwise drops it.
void SettleCreation(const TableHost& host, const TableDefinition& table);

/// Whether a directory holds files that might be the data of a table, of `format` or of a common one.
bool HoldsDataFiles(Storage& storage, const std::string& directory, std::string_view format);

/// A directory that no table has had, for one whose usual `location` is taken.
std::string LocationBeside(const std::string& location);

/// Refuses a new table without LOCATION whose directory holds such files.
void CheckIsVacant(const TableHost& host, const TableDefinition& table, std::string_view format);

/// Waits for, or clears, another creation or drop in the LOCATION of a new table.
void ClearLocation(const TableHost& host, const TableDefinition& table);

}  // namespace lochan

#include "session/table_location.h"

#include "base/errors.h"
#include "base/random.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/iceberg_options.h"
#include "storage/bulk.h"
#include "storage/pvfs.h"
#include "table/job/job.h"
#include "table/lifecycle/directory_claim.h"
#include "table/partition_spec.h"

namespace lochan {
namespace {

// An empty file that says that its directory belongs to a table of another name.
constexpr std::string_view kReserved = "_lochan/renamed";

void CheckOutsideOwnedTables(const Session& session, const std::string& location) {
  for (const TableDefinition& table : session.catalog().AllTables()) {
    if (!table.external && location != table.location && IsWithin(location, table.location)) {
      Fail(ErrorCode::kInvalidArgument,
           "The location {} is inside {}, which would take its files for its own. Choose another directory.",
           location, table.name.ToString());
    }
  }
}

// The file that records that credentials were vended for a table's directory. It is kept outside that
// directory, where those credentials cannot change it.
std::string VendedPath(const Session& session, const TableName& name) {
  return Format("{}/_lochan/vended/{}.db/{}", session.warehouse(), Lower(name.database), name.table);
}

// Clears what unfinished creations and drops left in the directories `table` and `table.*` of a database, or
// in all its directories if `table` is empty. Returns the directories that it cleared.
std::vector<std::string> ClearRemainsAt(Session& session, const Database& database,
                                        const std::string& table) {
  if (session.catalog().traits().keeps_files || session.dry_run() || session.LocationOf(database).empty())
    return {};
  const std::string prefix = NormalizeLocation(session.LocationOf(database)) + "/" + table;
  std::vector<std::string> directories = ListAll(*session.storage(), {.prefix = prefix}).directories;
  std::erase_if(directories, [&](const std::string& path) {
    return !table.empty() && Split(FileNameOf(path), '.')[0] != table;
  });
  std::vector<char> is_claimed(directories.size());
  ForEach(session.context(), 64, directories.size(), [&](std::size_t i) {
    is_claimed[i] = session.storage()->List({.prefix = ClaimsPrefix(directories[i])}).files.empty() ? 0 : 1;
  });
  std::vector<std::string> cleared;
  for (std::size_t i = 0; i < directories.size(); ++i) {
    if (is_claimed[i] != 0 && ClearRemains(session.host(), directories[i])) cleared.push_back(directories[i]);
  }
  return cleared;
}

}  // namespace

bool ClearRemainsOf(Session& session, const TableName& name) {
  const std::optional<Database> database = session.catalog().FindDatabase(name.database);
  return database && !ClearRemainsAt(session, *database, name.table).empty();
}

std::vector<std::string> ClearRemainsIn(Session& session, const Database& database) {
  return ClearRemainsAt(session, database, "");
}

void NoteVendedKeys(const Session& session, const TableDefinition& table) {
  const TableName first_name{std::string(Split(FileNameOf(ParentOf(table.location)), '.')[0]),
                             std::string(FileNameOf(table.location))};
  if (!first_name.table.contains('.')) session.storage()->Write(VendedPath(session, first_name), "");
}

std::string ChooseLocation(Session& session, const TableName& name) {
  if (session.catalog().traits().keeps_files) return "/(where the catalog puts it)/" + name.ToString();
  std::string location =
      JoinPath(NormalizeLocation(session.LocationOf(session.RequireDatabase(name.database))), name.table);
  ClearRemains(session.host(), location);
  if (session.storage()->Stat(JoinPath(location, kReserved)) ||
      (session.has_warehouse() && session.storage()->Stat(VendedPath(session, name))))
    return Format("{}.{}", location, RandomUuid().substr(0, 8));
  return location;
}

std::string CheckedLocation(const Session& session, std::string_view given) {
  RefuseUnfilledVariable("LOCATION", given);
  std::string location = NormalizeLocation(given);
  if (location.starts_with(PvfsPath::kScheme))
    Fail(ErrorCode::kUnsupported, "A LOCATION cannot be a pvfs:// path. Give the real one.");
  if (!session.has_warehouse()) {
    if (!session.catalog().traits().keeps_files) CheckOutsideOwnedTables(session, location);
    return location;
  }
  if (IsWithin(session.warehouse(), location)) {
    Fail(ErrorCode::kInvalidArgument,
         "The location {} contains the warehouse. Give a directory that holds only this table's files.",
         location);
  }
  if (!IsWithin(location, session.warehouse())) return location;
  const std::string_view relative = std::string_view(location).substr(session.warehouse().size() + 1);
  if (IsWithin(relative, "_lochan") || (relative.ends_with(".db") && !relative.contains('/'))) {
    Fail(ErrorCode::kInvalidArgument,
         "The location {} belongs to the catalog. Give a directory that holds only this table's files.",
         location);
  }
  CheckOutsideOwnedTables(session, location);
  return location;
}

void CheckDirectoryProperty(const Session& session, const TableDefinition& table, std::string_view key,
                            std::string_view value) {
  if (key != option::kDataPath.key && key != option::kMetadataPath.key) return;
  if (IsWithin(NormalizeLocation(value), table.location)) return;
  const std::string location = CheckedLocation(session, value);
  for (const TableDefinition& other : session.catalog().AllTables()) {
    if (other.name == table.name || !IsWithin(location, other.location)) continue;
    Fail(ErrorCode::kInvalidArgument,
         "'{}' is inside {}, which would take its files for its own. Choose another directory.", key,
         other.name.ToString());
  }
}

void CheckSoleUser(std::span<const TableDefinition> all, const TableDefinition& table) {
  for (const TableDefinition& other : all) {
    if (other.name != table.name && IsWithin(other.location, table.location)) {
      Fail(ErrorCode::kInvalidArgument,
           "Dropping {0} would delete the files of {1}, which are in {2}. Drop {1} first.",
           table.name.ToString(), other.name.ToString(), other.location);
    }
  }
}

void ReserveLocation(const Session& session, const TableDefinition& table) {
  if (!table.external && !session.catalog().traits().keeps_files)
    session.storage()->Write(JoinPath(table.location, kReserved), "");
}

void CheckNoTableOverlaps(const Session& session, const std::string& location) {
  for (const TableDefinition& table : session.catalog().AllTables()) {
    if (IsWithin(location, table.location) || IsWithin(table.location, location)) {
      Fail(ErrorCode::kInvalidArgument,
           "The location {} overlaps the directory of {}, whose files a write would then delete. Give one "
           "outside it.",
           location, table.name.ToString());
    }
  }
}

}  // namespace lochan

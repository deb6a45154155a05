#include "session/table_location.h"

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/iceberg_options.h"
#include "storage/bulk.h"
#include "storage/pvfs.h"
#include "table/job/job.h"
#include "table/lifecycle/creation.h"
#include "table/lifecycle/directory_claim.h"
#include "table/partition_spec.h"

namespace lochan {
namespace {

// An empty file that says that its directory belongs to a table of another name.
constexpr std::string_view kReserved = "_lochan/renamed";

void CheckOutsideOwnedTables(const AttachedCatalog& home, const std::string& location) {
  for (const TableDefinition& table : home.catalog().AllTables()) {
    if (!table.external && location != table.location && IsWithin(location, table.location)) {
      Fail(ErrorCode::kInvalidArgument,
           "The location {} is inside {}, which would take its files for its own. Choose another directory.",
           location, table.name.ToString());
    }
  }
}

// The file that records that credentials were vended for a table's directory. It is kept outside that
// directory, where those credentials cannot change it.
std::string VendedPath(const AttachedCatalog& home, const TableName& name) {
  return Format("{}/_lochan/vended/{}.db/{}", home.warehouse(), Lower(name.database), name.table);
}

// Clears what unfinished creations and drops left in the directories `table` and `table.*` of a database, or
// in all its directories if `table` is empty. Returns the directories that it cleared.
std::vector<std::string> ClearRemainsAt(const AttachedCatalog& home, const Database& database,
                                        const std::string& table) {
  if (home.catalog().traits().keeps_files || home.dry_run() || home.LocationOf(database).empty()) return {};
  const std::string prefix = NormalizeLocation(home.LocationOf(database)) + "/" + table;
  std::vector<std::string> directories = ListAll(*home.storage(), {.prefix = prefix}).directories;
  std::erase_if(directories, [&](const std::string& path) {
    return !table.empty() && Split(FileNameOf(path), '.')[0] != table;
  });
  std::vector<char> is_claimed(directories.size());
  ForEach(home.context(), 64, directories.size(), [&](std::size_t i) {
    is_claimed[i] = home.storage()->List({.prefix = ClaimsPrefix(directories[i])}).files.empty() ? 0 : 1;
  });
  std::vector<std::string> cleared;
  for (std::size_t i = 0; i < directories.size(); ++i) {
    if (is_claimed[i] != 0 && ClearRemains(home.host(), directories[i])) cleared.push_back(directories[i]);
  }
  return cleared;
}

}  // namespace

bool ClearRemainsOf(const AttachedCatalog& home, const TableName& name) {
  const std::optional<Database> database = home.catalog().FindDatabase(name.database);
  return database && !ClearRemainsAt(home, *database, name.table).empty();
}

std::vector<std::string> ClearRemainsIn(const AttachedCatalog& home, const Database& database) {
  return ClearRemainsAt(home, database, "");
}

void NoteVendedKeys(const AttachedCatalog& home, const std::string& location) {
  const std::string_view database = FileNameOf(ParentOf(location));
  const TableName first_name{std::string(database.substr(0, database.rfind('.'))),
                             std::string(FileNameOf(location))};
  if (!first_name.table.contains('.')) home.storage()->Write(VendedPath(home, first_name), "");
}

std::string ChooseLocation(const AttachedCatalog& home, const TableName& name) {
  if (home.catalog().traits().keeps_files) return "/(where the catalog puts it)/" + name.ToString();
  const std::string directory = home.LocationOf(home.RequireDatabase(name.database));
  if (directory.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "The database {} has no location for its tables. Give the table a LOCATION, or pass --warehouse. To "
         "an ATTACH, add (warehouse 'DIR').",
         name.FullDatabase());
  }
  std::string location = JoinPath(NormalizeLocation(directory), name.table);
  ClearRemains(home.host(), location);
  if (IsReserved(home, location) || (home.has_warehouse() && home.storage()->Stat(VendedPath(home, name))))
    return LocationBeside(location);
  return location;
}

std::string CheckedLocation(const AttachedCatalog& home, std::string_view given) {
  RefuseUnfilledVariable("LOCATION", given);
  std::string location = NormalizeLocation(given);
  if (location.starts_with(PvfsPath::kScheme))
    Fail(ErrorCode::kUnsupported, "A LOCATION cannot be a pvfs:// path. Give the real one.");
  if (!home.has_warehouse()) {
    if (!home.catalog().traits().keeps_files) CheckOutsideOwnedTables(home, location);
    return location;
  }
  CheckIsNotCatalogs(home, location);
  if (IsWithin(location, home.warehouse())) CheckOutsideOwnedTables(home, location);
  return location;
}

void CheckIsNotCatalogs(const AttachedCatalog& home, const std::string& location) {
  if (IsWithin(home.warehouse(), location)) {
    Fail(ErrorCode::kInvalidArgument,
         "The location {} contains the warehouse. Give a directory that holds only this table's files.",
         location);
  }
  if (!IsWithin(location, home.warehouse())) return;
  const std::string_view relative = std::string_view(location).substr(home.warehouse().size() + 1);
  if (IsWithin(relative, "_lochan") || (relative.ends_with(".db") && !relative.contains('/'))) {
    Fail(ErrorCode::kInvalidArgument,
         "The location {} belongs to the catalog. Give a directory that holds only this table's files.",
         location);
  }
}

void CheckDirectoryProperty(const AttachedCatalog& home, const TableDefinition& table, std::string_view key,
                            std::string_view value) {
  if (key != option::kDataPath.key && key != option::kMetadataPath.key) return;
  if (IsWithin(NormalizeLocation(value), table.location)) return;
  const std::string location = CheckedLocation(home, value);
  for (const TableDefinition& other : home.catalog().AllTables()) {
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

void ReserveLocation(const AttachedCatalog& home, const TableDefinition& table) {
  if (!table.external && !home.catalog().traits().keeps_files)
    home.storage()->Write(JoinPath(table.location, kReserved), "");
}

bool IsReserved(const AttachedCatalog& home, const std::string& location) {
  return home.storage()->Stat(JoinPath(location, kReserved)).has_value();
}

void CheckNoTableOverlaps(const AttachedCatalog& home, const std::string& location, const TableName& own) {
  for (const TableDefinition& table : home.catalog().AllTables()) {
    if (table.name != own && (IsWithin(location, table.location) || IsWithin(table.location, location))) {
      Fail(ErrorCode::kInvalidArgument,
           "The location {} overlaps the directory of {}, whose files a write would then delete. Give one "
           "outside it.",
           location, table.name.ToString());
    }
  }
}

}  // namespace lochan

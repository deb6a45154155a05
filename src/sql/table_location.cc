#include "sql/table_location.h"

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "storage/pvfs.h"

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

}  // namespace

bool HoldsFiles(Storage& storage, const std::string& directory) {
  ListRequest request{.prefix = directory + "/", .recursive = true, .skip_hidden = true};
  do {
    const ListPage page = storage.List(request);
    for (const FileInfo& file : page.files) {
      if (file.size > 0 && !IsHiddenName(std::string_view(file.path).substr(directory.size() + 1)))
        return true;
    }
    request.page = page.next_page;
  } while (!request.page.empty());
  return false;
}

std::string ChooseLocation(const Session& session, const TableName& name) {
  if (session.catalog().keeps_files()) return "/(where the catalog puts it)/" + name.ToString();
  std::string location =
      JoinPath(NormalizeLocation(session.LocationOf(session.RequireDatabase(name.database))), name.table);
  if (session.storage()->Stat(JoinPath(location, kReserved)))
    return std::format("{}.{}", location, RandomUuid().substr(0, 8));
  // A dry run has not deleted the files of a table that it dropped.
  if (!session.dry_run() && HoldsFiles(*session.storage(), location)) {
    Fail(ErrorCode::kAlreadyExists,
         "Cannot create {0}: {1} holds files already. Add LOCATION {2} to adopt them, or move them away.",
         name.ToString(), location, QuoteString(location));
  }
  return location;
}

std::string CheckedLocation(const Session& session, std::string_view given) {
  std::string location = NormalizeLocation(given);
  if (location.starts_with(PvfsPath::kScheme))
    Fail(ErrorCode::kUnsupported, "A LOCATION cannot be a pvfs:// path. Give the real one.");
  if (!session.has_warehouse()) {
    if (!session.catalog().keeps_files()) CheckOutsideOwnedTables(session, location);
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

void CheckSoleUser(const Session& session, const TableDefinition& table) {
  for (const TableDefinition& other : session.catalog().AllTables()) {
    if (other.name != table.name && IsWithin(other.location, table.location)) {
      Fail(ErrorCode::kInvalidArgument,
           "Dropping {0} would delete the files of {1}, which are in {2}. Drop {1} first.",
           table.name.ToString(), other.name.ToString(), other.location);
    }
  }
}

void ReserveLocation(const Session& session, const TableDefinition& table) {
  if (!table.external && !session.catalog().keeps_files())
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

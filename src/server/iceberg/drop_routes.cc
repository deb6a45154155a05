#include "base/format.h"
#include "base/text.h"
#include "catalog/stored_names.h"
#include "options/iceberg_options.h"
#include "server/iceberg/metadata_files.h"
#include "server/iceberg/places.h"
#include "server/iceberg/routes.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/iceberg/maintain/reachable.h"
#include "table/kinds.h"

namespace lochan::iceberg_server {
namespace {

bool AllowsDeletion(const json& document) {
  return !EqualsIgnoreCase(PropertyIn(document, option::kGarbageCollection.key), "false");
}

// Drops the entry, unless it no longer names `file`. An empty one stands for any.
bool DropEntry(const Call& call, Type type, const std::string& file) {
  bool is_dropped = false;
  call.catalog.Transaction([&] {
    const std::string current = call.Require(call.Name(), type);
    is_dropped = file.empty() || current == file;
    if (is_dropped) call.entries().Drop(call.Name());
  });
  return is_dropped;
}

// Passes the entry's metadata to `look`, and drops the entry as it was then. Returns that metadata.
StoredMetadata DropAfterLook(const Call& call, Type type,
                             const std::function<void(const StoredMetadata&)>& look) {
  do {
    call.home.context().ThrowIfCancelled();
    Refresh(call, call.Name(), type, call.Known());
    look(call.Known());
  } while (!DropEntry(call, type, call.Known().file));
  return std::exchange(call.Known(), {});
}

// What the table's metadata reaches inside its location, and lochan's own files there. Clients write the
// manifests, which could name any file.
std::vector<std::string> FilesToPurge(const Call& call, const StoredMetadata& stored) {
  if (!AllowsDeletion(stored.document)) return {};
  const std::string location = call.shared.boundary.Allowed(stored.document.at("location"));
  if (ParentOf(ParentOf(PathIfReachable(stored.file))) != location)
    CheckPlaces(call, call.Name(), {location});
  const iceberg::LocatedTable located(iceberg::Metadata::Of(stored.document), "");
  const TableServices services{.storage = call.shared.boundary.Guarding(call.home.storage()),
                               .context = call.home.context()};
  const auto table =
      iceberg::IcebergTable::Of(TableAt(*FindKind("iceberg"), call.Name(), location), located, {}, services);

  iceberg::PathSet reached = {stored.file};
  iceberg::AddFilesOfPast(*table, located, {}, reached);
  for (const json& entry : stored.document.at("metadata-log"))
    reached.insert(entry.value("metadata-file", "/"));
  for (FileInfo& file : ListAll(*services.storage,
                                {.prefix = location + "/_lochan/", .recursive = true, .links_as_files = true})
                            .files)
    reached.insert(std::move(file.path));

  std::vector<std::string> paths;
  for (const std::string& recorded : reached) {
    if (std::string path = PathIfReachable(recorded); IsWithin(path, location) && path != location)
      paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace

Answer DropTable(const Call& call) {
  const std::string purge = Lower(call.Parameter("purgeRequested"));
  if (purge != "true") {
    if (!purge.empty() && purge != "false")
      Fail(ErrorCode::kInvalidArgument, "purgeRequested cannot be {}. Give true or false.", Excerpt(purge));
    DropEntry(call, Type::kTable, "");
    return {};
  }

  std::vector<std::string> paths;
  const StoredMetadata dropped = DropAfterLook(call, Type::kTable, [&](const StoredMetadata& table) {
    try {
      paths = FilesToPurge(call, table);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kIo || error.code() == ErrorCode::kCancelled) throw;
      throw Failure(error.code() == ErrorCode::kPermissionDenied ? 403 : 400,
                    Format("{} Nothing was dropped. Drop the table without a purge.", error.what()));
    }
  });
  if (paths.empty()) return {};
  Storage& storage = *call.home.storage();
  const std::string location = NormalizeLocation(dropped.document.at("location").get<std::string>());
  try {
    DeleteFiles(storage, paths, call.home.context(), RequestWidth(location));
    storage.RemoveDirectory(location, Storage::Removal::kIfWithoutFiles);
  } catch (const Error& error) {
    throw Failure(500, Format("{} The table is dropped, but some of its files are left in {}.", error.what(),
                              location));
  }
  return {};
}

Answer UnregisterTable(const Call& call) {
  return ResultOf(DropAfterLook(call, Type::kTable, [](const StoredMetadata& /*table*/) {}));
}

// A view whose file cannot be read must still go.
Answer DropView(const Call& call) {
  std::string file;
  do {
    file = call.Require(call.Name(), Type::kView);
  } while (!DropEntry(call, Type::kView, file));
  try {
    if (AllowsDeletion(ReadMetadataFile(call, file, Type::kView).document))
      DeleteMetadataFile(call, file, std::string(ParentOf(file)));
  } catch (const std::exception& problem) {
    call.home.context().Warn(problem.what());
  }
  return {};
}

}  // namespace lochan::iceberg_server

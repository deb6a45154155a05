#include "table/iceberg/maintain/reachable.h"

#include <mutex>

#include "base/tasks/task_window.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/snapshot/garbage.h"

namespace lochan::iceberg {
namespace {

// `attempt` runs each read. Nothing in `known` is added or read.
void AddReached(const IcebergTable& table, const LocatedTable& located, const PathSet& known, PathSet& found,
                const std::function<void(const std::function<void()>&)>& attempt) {
  std::mutex mutex;
  const auto add = [&](const std::string& recorded) {
    std::string path = located.Resolve(recorded);
    const std::scoped_lock lock(mutex);
    return !known.contains(path) && found.insert(std::move(path)).second;
  };
  const Metadata& metadata = located.metadata();
  for (const char* key : {"statistics", "partition-statistics"}) {
    for (const nlohmann::json& file : Optional(*metadata.document, key)) add(file.at("statistics-path"));
  }

  std::vector<const Snapshot*> snapshots;
  for (const Snapshot& snapshot : metadata.snapshots | std::views::values) {
    if (snapshot.manifest_list.empty() || add(snapshot.manifest_list)) snapshots.push_back(&snapshot);
  }
  Context inner = table.context();
  inner.executor = &Executor::Inner();
  inner.listener = nullptr;
  const ManifestReader reader(*table.storage(), located, inner);
  ForEach(
      table.context(), RequestWidth(table.location()), snapshots.size(),
      [&](std::size_t i) {
        attempt([&] {
          for (const Manifest& manifest : reader.List(snapshots[i])) {
            if (!add(manifest.path)) continue;
            attempt([&] {
              reader.ReadInOrder({manifest}, [&](const Manifest& /*manifest*/, const avro::File& file) {
                ReadManifest(file, manifest, metadata, {},
                             [&](const Entry& entry) { add(entry.file().path); });
              });
            });
          }
        });
      },
      "reading snapshots");
}

}  // namespace

PathSet FilesInUse(const IcebergTable& table, const LocatedTable& located) {
  PathSet paths;
  AddReached(table, located, {}, paths, [](const std::function<void()>& read) { read(); });
  if (!located.file().empty()) paths.insert(NormalizeLocation(located.file()));
  for (const nlohmann::json& entry : Optional(*located.metadata().document, "metadata-log"))
    paths.insert(located.Resolve(entry.at("metadata-file").get<std::string>()));
  return paths;
}

void AddFilesOfPast(const IcebergTable& table, const LocatedTable& earlier, const PathSet& in_use,
                    PathSet& found) {
  AddReached(table, earlier, in_use, found, IfStillThere);
}

}  // namespace lochan::iceberg

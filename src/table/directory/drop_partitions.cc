#include "base/errors.h"
#include "storage/bulk.h"
#include "table/directory/markers.h"

namespace lochan {
namespace {
std::vector<std::string> CatalogNames(const std::vector<PartitionDirectory>& directories) {
  std::vector<std::string> names;
  for (const PartitionDirectory& directory : directories) names.push_back(directory.name);
  return names;
}
// Markers go first, so that none stands beside half a partition. The catalog forgets before the files go.
void DeletePartitions(const DirectoryTable& table, const std::vector<PartitionDirectory>& dropped) {
  std::vector<const PartitionDirectory*> own;
  std::vector<std::string> paths;
  for (const PartitionDirectory& directory : dropped) {
    if (directory.custom_location) continue;
    own.push_back(&directory);
    paths.push_back(directory.path);
  }
  DeleteMarkers(table, own, table.context());
  if (table.registry() != nullptr) table.registry()->Unregister(CatalogNames(dropped));
  try {
    DeleteTrees(*table.storage(), paths, table.context().Insistent(), table.Width(option::kCleanupThreads));
  } catch (const Error& error) {
    throw error.Reworded(
        ErrorCode::kCommitUnknown,
        std::format("{}\nSome files of the dropped partitions are left. {}un the statement again.",
                    error.what(),
                    table.registry() != nullptr ? "Register them with MSCK REPAIR TABLE, and r" : "R"));
  }
  for (const std::string& path : paths) {
    for (auto parent = ParentOf(path); parent != table.location(); parent = ParentOf(parent)) {
      table.storage()->RemoveDirectory(std::string(parent), Storage::Removal::kIfEmpty);
    }
  }
}

}  // namespace

void DirectoryTable::DropPartitions(const std::vector<PartitionPattern>& patterns) const {
  std::map<std::string, PartitionDirectory> by_name;
  for (const PartitionPattern& pattern : patterns) {
    for (PartitionDirectory& directory : FindPartitions(*this, PartitionSelector::With(pattern)))
      by_name.emplace(directory.name, directory);
  }
  std::vector<PartitionDirectory> dropped;
  for (auto& [name, directory] : by_name) dropped.push_back(std::move(directory));
  DeletePartitions(*this, dropped);
}

std::vector<std::string> DirectoryTable::LocationsKeptByDrop(const std::vector<Partition>& partitions) const {
  std::vector<std::string> kept;
  for (const PartitionDirectory& directory :
       RegisteredPartitions(*this, PartitionSelector::Under(partitions))) {
    if (directory.custom_location) kept.push_back(directory.path);
  }
  return kept;
}

}  // namespace lochan

#include "table/directory/markers.h"

#include <set>

#include "base/errors.h"
#include "base/option_list.h"
#include "base/task_window.h"
#include "base/text.h"
#include "storage/bulk.h"

namespace lochan {

std::string MarkerPath(const PartitionDirectory& directory) { return JoinPath(directory.path, kMarkerName); }

void DeleteMarkers(const DirectoryTable& table, const std::vector<const PartitionDirectory*>& directories,
                   const Context& context) {
  std::set<std::string> paths;
  for (const PartitionDirectory* directory : directories) paths.insert(MarkerPath(*directory));
  try {
    DeleteFiles(*table.storage(), {paths.begin(), paths.end()}, context,
                table.Width(option::kCleanupThreads));
  } catch (const Error& error) {
    throw error.Reworded(
        error.code(),
        std::format("{}\nThe old {} markers must go before any data changes. Some may be gone already.",
                    error.what(), kMarkerName));
  }
}

std::int64_t WriteMarkers(const DirectoryTable& table, std::vector<const PartitionDirectory*> directories,
                          const Context& context) {
  std::vector<std::string> skipped;
  std::erase_if(directories, [&](const PartitionDirectory* directory) {
    if (directory->custom_location) skipped.push_back(table.names().Display(directory->values));
    return directory->custom_location;
  });
  if (!skipped.empty())
    context.Warn(std::format("Not marked done, being at a custom location: {}", JoinSome(skipped)));
  std::vector<char> written(directories.size());
  try {
    ForEach(
        context, table.Width(option::kPublishThreads), directories.size(),
        [&](std::size_t i) {
          table.storage()->Write(MarkerPath(*directories[i]), "");
          written[i] = 1;
        },
        "marking partitions");
  } catch (const Error& error) {
    std::vector<std::string> unmarked;
    for (std::size_t i = 0; i < directories.size(); ++i) {
      if (written[i] == 0) unmarked.push_back(table.Describe(directories[i]->values));
    }
    throw error.Reworded(error.code(),
                         std::format("{}\nNot marked done: {}.", error.what(), JoinSome(unmarked)));
  }
  return std::ssize(directories);
}

std::vector<PartitionDirectory> DirectoriesToMark(const DirectoryTable& table,
                                                  const std::vector<Partition>& partitions) {
  std::vector<PartitionDirectory> directories = FindPartitions(table, PartitionSelector::Under(partitions));
  std::set<Partition, PartitionLess> missing(partitions.begin(), partitions.end());
  for (const PartitionDirectory& directory : directories) missing.erase(directory.values);
  std::vector<std::string> names;
  for (const Partition& values : missing) {
    names.push_back(table.Describe(values));
    if (table.registry() == nullptr) directories.push_back(NewPartitionDirectory(table, values));
  }
  if (!names.empty()) {
    table.context().Warn(
        std::format("{}: {}",
                    table.registry() != nullptr
                        ? "Not marked done until ALTER TABLE ... ADD PARTITION, being not registered"
                        : "Marked done, but without data",
                    JoinSome(names)));
  }
  return directories;
}

std::int64_t DirectoryTable::MarkDone(const std::vector<Partition>& partitions, bool dry_run) const {
  const std::vector<PartitionDirectory> directories = DirectoriesToMark(*this, partitions);
  std::vector<const PartitionDirectory*> pointers;
  for (const PartitionDirectory& directory : directories) pointers.push_back(&directory);
  return dry_run ? std::ssize(directories) : WriteMarkers(*this, pointers, context());
}

WritableTable::DoneTimes DirectoryTable::FindDone(const std::vector<Partition>& partitions) const {
  const PartitionSelector selector = PartitionSelector::Under(partitions);
  const std::vector<PartitionDirectory> directories =
      registry() != nullptr ? RegisteredPartitions(*this, selector) : LocatePartitions(*this, selector);
  std::vector<std::optional<FileInfo>> markers(directories.size());
  ForEach(context(), Width(option::kListParallelism), directories.size(),
          [&](std::size_t i) { markers[i] = storage()->Stat(MarkerPath(directories[i])); });
  DoneTimes done;
  for (std::size_t i = 0; i < directories.size(); ++i) {
    if (directories[i].custom_location) {
      context().Warn(
          std::format("{} is at a custom location, which lochan never marks. Another tool must write {}.",
                      Describe(directories[i].values), MarkerPath(directories[i])));
    }
    if (!markers[i]) continue;
    std::int64_t& time = done[directories[i].values];
    time = std::max(time, markers[i]->modified_millis);
  }
  return done;
}

}  // namespace lochan

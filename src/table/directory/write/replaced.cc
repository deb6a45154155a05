#include "table/directory/write/replaced.h"
#include "table/directory/history/kept_files.h"
#include "table/write/write_steps.h"

#include <algorithm>
#include <map>

namespace lochan {

std::vector<PartitionDirectory> ListReplaced(const DirectoryTable& table, const WriteMode& mode,
                                             const std::vector<Partition>& written) {
  if (mode.kind == WriteMode::Kind::kAppend) return {};
  if (mode.kind == WriteMode::Kind::kRewrite) {
    std::vector<PartitionDirectory> directories;
    for (RewrittenDirectory& rewritten : ListRewritten(table, *mode.removed_files))
      directories.push_back(std::move(rewritten.directory));
    return directories;
  }
  const bool dynamic = mode.kind == WriteMode::Kind::kDynamicOverwrite;
  PartitionSelector selector =
      dynamic ? PartitionSelector::Under(written) : PartitionSelector::With(mode.values);
  const std::vector<PartitionDirectory> registered = RegisteredPartitions(table, selector);
  if (table.registry() != nullptr &&
      (mode.kind == WriteMode::Kind::kTruncate || (!dynamic && selector.depth == 0))) {
    // The table is its registered partitions. Other directories are not its own until it writes there.
    std::vector<Partition> own = written;
    for (const PartitionDirectory& directory : registered) own.push_back(directory.values);
    selector = PartitionSelector::Under(own);
  }
  std::vector<PartitionDirectory> replaced = DiscoverPartitions(table, selector);

  std::map<std::string_view, const PartitionDirectory*> unmatched;
  for (const PartitionDirectory& directory : registered) unmatched.emplace(directory.name, &directory);
  // If a partition has a custom location, the files at its default location are not its own.
  std::erase_if(replaced, [&](const PartitionDirectory& directory) {
    const auto found = unmatched.find(directory.name);
    return found != unmatched.end() && found->second->custom_location;
  });
  for (PartitionDirectory& directory : replaced) {
    if (const auto match = unmatched.extract(directory.name))
      directory.registered = match.mapped()->registered;
  }
  std::vector<PartitionDirectory> relocated;
  for (const auto& [name, directory] : unmatched) {
    if (directory->custom_location) {
      relocated.push_back(*directory);
    } else {
      replaced.push_back(*directory);
    }
  }
  ListFiles(table, relocated);
  std::ranges::move(relocated, std::back_inserter(replaced));
  return replaced;
}

std::vector<RewrittenDirectory> ListRewritten(const DirectoryTable& table,
                                              const std::vector<RemovedFile>& files) {
  if (files.empty()) return {};
  std::map<std::string, const RemovedFile*> wanted;
  PartitionSet partitions;
  for (const RemovedFile& removed : files) {
    wanted.emplace(IdentityOf(removed.file), &removed);
    partitions.insert(removed.partition);
  }
  std::vector<RewrittenDirectory> found;
  for (PartitionDirectory& directory :
       ListPartitions(table, PartitionSelector::Under({partitions.begin(), partitions.end()}))) {
    std::vector<FileInfo> listed = std::exchange(directory.files, {});
    RewrittenDirectory rewritten{std::move(directory)};
    for (FileInfo& file : listed) {
      if (const auto removed = wanted.extract(IdentityOf(file))) {
        AddCount(rewritten.removed_rows, removed.mapped()->rows);
        rewritten.directory.files.push_back(std::move(file));
      } else {
        rewritten.staying.push_back(std::move(file));
      }
    }
    if (!rewritten.directory.files.empty()) found.push_back(std::move(rewritten));
  }
  if (!wanted.empty()) table.FailOutdated("removed a file of");
  return found;
}

std::vector<DirectoryChange> DirectoriesOfStuckCommits(const CommitLog& log, const LogState& state,
                                                       const PartitionSelector& selector) {
  std::vector<DirectoryChange> held;
  for (const LogEntry* stuck : state.stuck()) {
    for (const DirectoryChange& change : log.Remainder(*stuck).changes) {
      if (selector.may_contain(change.values))
        held.push_back({change.values, change.name, change.path, change.custom_location});
    }
  }
  return held;
}

}  // namespace lochan

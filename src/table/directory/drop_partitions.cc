#include <map>

#include "base/errors.h"
#include "table/directory/commit.h"
#include "table/directory/inspect.h"
#include "table/directory/replaced.h"

namespace lochan {

// The whole directory goes, by the exact names of its files, so that a late repeat spares what is written
// later.
void DirectoryTable::DropPartitions(const std::vector<PartitionPattern>& patterns) const {
  using enum DirectoryChange::Data;
  const auto plan = [&](const CommitLog& log, const LogState& state) -> std::optional<CommitRecord> {
    if (HasReceipt(*this)) return std::nullopt;
    std::map<std::string, DirectoryChange> by_name;
    for (const PartitionPattern& pattern : patterns) {
      const PartitionSelector selector = PartitionSelector::With(pattern);
      for (const PartitionDirectory& directory : FindPartitions(*this, selector))
        by_name.emplace(directory.name, DirectoryChange::Of(directory, kDropped));
      for (const DirectoryChange& held : HeldIn(log, state, selector))
        by_name.emplace(held.name, held).first->second.data = kDropped;
    }
    CommitRecord record{.commit_id = commit_id()};
    std::vector<std::string> paths;
    for (auto& [name, change] : by_name) {
      change.unmarks = !change.custom_location;
      if (record.changes.emplace_back(std::move(change)).unmarks) paths.push_back(record.changes.back().path);
    }
    std::vector<std::vector<FileInfo>> trees = ListEverything(*this, paths);
    auto tree = trees.begin();
    for (DirectoryChange& change : record.changes) {
      if (change.custom_location) continue;
      const std::string marker = JoinPath(change.path, kMarkerName);
      for (FileInfo& file : *tree++)
        file.path == marker ? void(change.old_marker_millis = file.modified_millis)
                            : change.old_files.push_back(std::move(file));
    }
    return record;
  };
  Job job(*this);
  WriteSummary summary;
  try {
    Commit(*this, job, plan, summary);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCommitUnknown) throw;
    throw Reworded(error, error.code(),
                   std::format("{}\nNothing was dropped from {}.", error.what(), name()));
  }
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

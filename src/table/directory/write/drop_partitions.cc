#include <map>

#include "base/errors.h"
#include "table/directory/commit/commit.h"
#include "table/directory/commit/inspect.h"
#include "table/directory/history/file_keeper.h"
#include "table/directory/read/read_view.h"
#include "table/directory/write/replace_checks.h"
#include "table/directory/write/replaced.h"
#include "table/files/listing_rule.h"
#include "table/files/other_formats.h"
#include "table/write/marker_rule.h"

namespace lochan {

// Deletes the data files, and the files that mean nothing without them. Each is deleted by its exact name, so
// that a late delete cannot remove a newer file. The directory is removed too if that leaves it empty.
std::optional<std::int64_t> DirectoryTable::DropPartitions(
    const std::vector<PartitionPattern>& patterns) const {
  using enum DirectoryChange::Data;
  Job job(*this);
  FileKeeper keeper(*this, job, job.id());
  const auto plan = [&](const CommitLog& log, const LogState& state) -> std::optional<CommitRecord> {
    if (HasReceipt(*this)) return std::nullopt;
    CheckReadsAreCurrent(*this);
    std::map<std::string, DirectoryChange> by_name;
    const PartitionSelector selector = PartitionSelector::WithAny(patterns);
    for (const PartitionDirectory& directory : FindPartitions(*this, selector))
      by_name.emplace(directory.name, DirectoryChange::Of(directory, kDropped));
    for (const DirectoryChange& held : DirectoriesOfStuckCommits(log, state, selector))
      by_name.emplace(held.name, held).first->second.data = kDropped;

    CommitRecord record = CommitRecord::ForStatement(*this);
    std::vector<std::string> paths;
    for (auto& [name, change] : by_name) {
      change.unmarks = !change.custom_location;
      if (!change.custom_location) paths.push_back(change.path);
      record.changes.push_back(std::move(change));
    }

    std::vector<std::vector<FileInfo>> trees = ListEverything(*this, paths);
    auto tree = trees.begin();
    for (DirectoryChange& change : record.changes) {
      if (change.custom_location) continue;
      for (FileInfo& file : *tree++) {
        RefuseOtherFormatAt(change.path, file.path);
        const std::string relative = file.path.substr(std::min(file.path.size(), change.path.size() + 1));
        if (relative == kMarkerName) {
          change.old_marker_millis = file.modified_millis;
        } else if (GoesWithData(relative) ||
                   RoleOf(relative, file.size, format()->name()) == FileRole::kData) {
          change.old_files.push_back(std::move(file));
        }
      }
    }
    CheckCanDelete(*this, record.changes);
    keeper.Complete(record);
    return record;
  };

  WriteSummary summary;
  try {
    StartCheckForOtherFormats(*this).get();
    keeper.Expect(patterns);
    keeper.Await();
    Commit(*this, job, plan, summary);
  } catch (const Error& cause) {
    if (cause.code() == ErrorCode::kCommitUnknown) throw;
    Error error =
        Reworded(cause, cause.code(), Format("{}\nNothing was dropped from {}.", cause.what(), name()));
    try {
      keeper.Discard();
    } catch (const Error& failure) {
      job.KeepHeartbeat();
      error.Attach(failure);
    }
    throw Error(error);
  }
  keeper.DeleteSurplus();
  return summary.version;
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

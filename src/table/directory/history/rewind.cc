#include "table/directory/history/rewind.h"

#include <ranges>

#include "base/errors.h"
#include "options/history_options.h"
#include "table/directory/read/read_view.h"

namespace lochan {
namespace {

class Rewinder {
 public:
  Rewinder(const DirectoryTable& table, VersionFiles now) : table_(table), result_{.version = now.version} {
    for (PartitionDirectory& directory : now.directories) {
      std::string path = directory.path;
      by_path_.emplace(std::move(path), std::move(directory));
    }
  }

  void Undo(const PastCommit& commit, const PartitionSelector& selector) {
    // The commit replaced every file. Any that another tool has added since has the new columns.
    if (commit.record->redefinition) {
      for (PartitionDirectory& directory : by_path_ | std::views::values) directory.files.clear();
    }
    for (const DirectoryChange& change : commit.record->changes) {
      if (!selector.may_contain(change.values)) continue;
      // Until this commit, the directory was as a stuck one had left it.
      for (const auto& [stuck, names] : commit.record->covers) {
        if (std::ranges::contains(names, change.name)) FailAcrossUnfinished(table_, stuck);
      }
      if (change.data == DirectoryChange::Data::kUntouched) continue;
      if (commit.outcome != CommitLog::Outcome::kPublished) FailAcrossUnfinished(table_, commit.number);
      Undo(commit, change);
    }
  }

  VersionFiles Finish() && {
    for (PartitionDirectory& directory : by_path_ | std::views::values) {
      for (const FileInfo& file : directory.files) {
        if (const auto lost = unkept_.find(IdentityOf(file)); lost != unkept_.end()) FailUnkept(lost->second);
      }
      std::ranges::sort(directory.files, {}, &FileInfo::path);
      SortAsWritten(directory.files);
      result_.directories.push_back(std::move(directory));
    }
    std::ranges::stable_sort(result_.directories, PartitionLess(), &PartitionDirectory::values);
    return std::move(result_);
  }

 private:
  void Undo(const PastCommit& commit, const DirectoryChange& change) {
    if (change.registers) {
      by_path_.erase(change.path);
      return;
    }
    std::vector<PartitionDirectory> bare = {
        {change.values, change.name, change.path, change.custom_location}};
    // Such a drop left the files where they were.
    if (change.data == DirectoryChange::Data::kDropped && change.custom_location) ListFiles(table_, bare);
    PartitionDirectory& directory = by_path_.try_emplace(change.path, std::move(bare[0])).first->second;
    directory.registered.reset();
    if (change.unmarks || change.marks) directory.marked_millis = change.old_marker_millis;

    const auto added = std::ranges::to<std::set>(change.new_files | std::views::transform(&StagedFile::path));
    std::erase_if(directory.files, [&](const FileInfo& file) { return added.contains(file.path); });
    for (const FileInfo* file : change.RemovedDataFiles()) {
      directory.files.push_back(*file);
      if (commit.record->keeping == CommitRecord::Keeping::kInHistory) {
        result_.kept[IdentityOf(*file)] = PlaceOf(table_, commit.number, *commit.record, change, *file);
      } else {
        unkept_[IdentityOf(*file)] = commit.number;
      }
    }
  }

  [[noreturn]] void FailUnkept(std::int64_t commit) const {
    Fail(ErrorCode::kNotFound,
         "Cannot read {0} as it was before commit {1}, which kept no files since '{2}' was 0. Choose version "
         "{1} or "
         "a later one.",
         table_.name(), commit, option::kHistoryRetention.key);
  }

  const DirectoryTable& table_;
  VersionFiles result_;
  std::map<std::string, PartitionDirectory> by_path_;
  std::map<std::string, std::int64_t> unkept_;  // The commit that deleted each.
};

}  // namespace

VersionFiles Rewind(const DirectoryTable& table, VersionFiles now, const std::vector<PastCommit>& commits,
                    const PartitionSelector& selector) {
  Rewinder rewinder(table, std::move(now));
  for (const PastCommit& commit : commits) rewinder.Undo(commit, selector);
  return std::move(rewinder).Finish();
}

std::vector<PastCommit> CommitsSince(const DirectoryTable& table, std::int64_t version) {
  const std::int64_t newest = PinVersion(table);
  std::vector<PastCommit> commits = CommitHistory(table).Since(version, newest);
  const std::scoped_lock lock(table.pin().mutex);
  table.pin().oldest_read = std::min(version, table.pin().oldest_read.value_or(version));
  return commits;
}

void FailAcrossUnfinished(const DirectoryTable& table, std::int64_t commit) {
  Fail(ErrorCode::kNotFound,
       "Cannot read {0} across commit {1}, which got stuck or was given up, so it is unknown what it "
       "changed. Choose "
       "a later version, or only the partitions that it left alone.",
       table.name(), commit);
}

}  // namespace lochan

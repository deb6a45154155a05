#include "table/directory/commit/inspect.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/files/listing_rule.h"

namespace lochan {
namespace {

using enum DirectoryChange::Data;

// A recorded file without a time was never listed: it is a stuck commit's, which may be published late.
bool IsSameFile(const FileInfo& recorded, const FileInfo& found) {
  if (recorded.size != found.size) return false;
  if (!recorded.etag.empty()) return recorded.etag == found.etag;
  return recorded.modified_millis == 0 || recorded.modified_millis == found.modified_millis;
}

// Removes from `change` the work that `listed` shows to be done, and notes data files that the commit does
// not know.
void Compare(const DirectoryTable& table, const std::vector<FileInfo>& listed, DirectoryChange& change,
             Inspection::Finding& finding) {
  std::map<std::string_view, const FileInfo*> unknown;
  for (const FileInfo& file : listed) unknown.emplace(file.path, &file);
  std::erase_if(change.new_files, [&](const StagedFile& file) {
    const bool published = unknown.erase(file.path) > 0;
    finding.begun = finding.begun || published;
    return published;
  });
  std::erase_if(change.old_files, [&](const FileInfo& file) {
    const auto found = unknown.find(file.path);
    const bool there = found != unknown.end() && IsSameFile(file, *found->second);
    if (there) unknown.erase(found);
    const bool deleted = !there && file.modified_millis != 0;
    finding.begun = finding.begun || deleted;
    return deleted;
  });
  for (const std::string& path : change.staying) unknown.erase(path);
  for (const auto& [path, file] : unknown) {
    const std::string_view relative = path.substr(std::min(path.size(), change.path.size() + 1));
    if (change.data >= kRewritten && RoleOf(relative, file->size, table.format()->name()) == FileRole::kData)
      finding.foreign.emplace_back(path);
  }
}

// The part of Inspect() that needs only a listing. It does not look for lost files.
Inspection InspectListing(const DirectoryTable& table, const CommitRecord& record) {
  Inspection result{record, std::vector<Inspection::Finding>(record.changes.size())};
  std::vector<DirectoryChange>& changes = result.rest.changes;
  for (const bool dropped : {false, true}) {
    std::vector<std::size_t> positions;
    std::vector<std::string> paths;
    for (std::size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].data == kUntouched || (changes[i].data == kDropped) != dropped ||
          (dropped && changes[i].custom_location))
        continue;
      positions.push_back(i);
      paths.push_back(changes[i].path);
    }
    const auto trees =
        dropped ? ListEverything(table, paths)
                : ListTrees(*table.storage(), paths, table.context(), table.Width(option::kListParallelism));
    for (std::size_t i = 0; i < trees.size(); ++i)
      Compare(table, trees[i], changes[positions[i]], result.findings[positions[i]]);
  }
  return result;
}

}  // namespace

std::vector<std::vector<FileInfo>> ListEverything(const DirectoryTable& table,
                                                  const std::vector<std::string>& directories) {
  const std::size_t width = table.Width(option::kListParallelism);
  std::vector<std::vector<FileInfo>> trees(directories.size());
  if (!AbilitiesOf(table.location()).stages_in_files) {
    // On an object store, ListTrees() includes hidden files.
    trees = ListTrees(*table.storage(), directories, table.context(), width);
  } else {
    ForEach(table.context(), width, directories.size(), [&](std::size_t i) {
      trees[i] = ListAll(*table.storage(),
                         {.prefix = directories[i] + "/", .recursive = true, .links_as_files = true})
                     .files;
    });
  }
  return trees;
}

bool ShowsDecision(const DirectoryTable& table, const CommitRecord& record) {
  const Inspection found = InspectListing(table, record);
  return std::ranges::any_of(found.findings, &Inspection::Finding::begun) && found.Obstacle().empty();
}

Inspection Inspect(const DirectoryTable& table, const CommitRecord& record) {
  Inspection result = InspectListing(table, record);
  std::vector<DirectoryChange>& changes = result.rest.changes;
  std::vector<std::pair<std::size_t, StagedFile*>> waiting;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    for (StagedFile& file : changes[i].new_files) waiting.emplace_back(i, &file);
  }
  std::vector<char> lost(waiting.size());
  // A file that is no longer staged is not lost if its writer had only stalled, and has published it since
  // the listing.
  ForEach(
      table.context(), table.Width(option::kListParallelism), waiting.size(),
      [&](std::size_t i) {
        const StagedFile& file = *waiting[i].second;
        if (!table.storage()->IsStaged(file) && !table.storage()->Stat(file.path)) lost[i] = 1;
      },
      "checking staged files");

  for (std::size_t i = 0; i < waiting.size(); ++i) {
    if (lost[i] != 0)
      result.findings[waiting[i].first].lost.push_back(std::exchange(waiting[i].second->path, ""));
  }
  for (DirectoryChange& change : changes)
    std::erase_if(change.new_files, [](const StagedFile& file) { return file.path.empty(); });
  return result;
}

std::string Inspection::Obstacle() const {
  std::vector<std::string> lost;
  std::vector<std::string> foreign;
  for (const Finding& finding : findings) {
    lost.insert(lost.end(), finding.lost.begin(), finding.lost.end());
    foreign.insert(foreign.end(), finding.foreign.begin(), finding.foreign.end());
  }
  if (!foreign.empty()) return Format("Another tool has written {} since it began.", JoinSome(foreign, 3));
  if (lost.empty()) return "";
  return Format("What it staged for {} is gone. A lifecycle rule or a clean-up may have removed that.",
                JoinSome(lost, 3));
}

}  // namespace lochan

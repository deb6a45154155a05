#include "table/lifecycle/own_files.h"

#include <set>

#include "storage/path.h"
#include "table/files/other_formats.h"

namespace lochan {

void SortedFiles::Add(FileFate fate, const std::string& path) {
  if (fate == FileFate::kReusable) reusable.push_back(path);
  if (fate == FileFate::kData) data.push_back(path);
  if (fate == FileFate::kKept) kept.push_back(path);
}

SortedFiles SortFiles(const TableDefinition& table, const std::vector<FileInfo>& files) {
  std::set<std::string_view> other_tables;
  for (const FileInfo& file : files) {
    const std::optional<std::string_view> root = FindOtherFormat(file.path);
    if (root && IsWithin(*root, table.location) && !table.kind().IsOwnDirectory(table, *root))
      other_tables.insert(*root);
  }
  SortedFiles sorted;
  for (const FileInfo& file : files) {
    const std::string_view relative =
        std::string_view(file.path).substr(std::min(file.path.size(), table.location.size() + 1));
    if (IsWithin(relative, "_lochan")) continue;
    const bool is_others =
        std::ranges::any_of(other_tables, [&](std::string_view root) { return IsWithin(file.path, root); });
    sorted.Add(is_others ? FileFate::kKept : table.kind().FateOf(table, relative, file.size), file.path);
  }
  return sorted;
}

}  // namespace lochan

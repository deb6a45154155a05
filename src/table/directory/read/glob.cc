#include "table/files/glob.h"
#include "base/text.h"
#include "table/directory/read/read_view.h"

namespace lochan {
namespace {

// The path that a partition would have if directories were named by their values alone. Without the table's
// definition it is unknown whether they are, so Glob() tests both paths.
std::string ValueOnlyPath(const std::string& location, std::string_view name) {
  std::string path = location;
  for (const std::string_view part : Split(name, '/')) path = JoinPath(path, part.substr(part.find('=') + 1));
  return path;
}

}  // namespace

std::vector<FileInfo> DirectoryTable::Glob(const std::string& pattern,
                                           const std::function<std::vector<FileInfo>()>& list) const {
  const auto selects = [&](const DirectoryChange& change) {
    return Reaches(pattern, change.path) || Reaches(pattern, ValueOnlyPath(location(), change.name));
  };
  // The files in `_lochan/` hold no rows, and change with every commit.
  const auto list_data = [list, own = location() + "/_lochan"] {
    std::vector<FileInfo> files = list();
    std::erase_if(files, [&](const FileInfo& file) { return IsWithin(file.path, own); });
    return std::vector{PartitionDirectory{.files = std::move(files)}};
  };
  std::vector<PartitionDirectory> found = ListPinned(*this, selects, Purpose::kRows, list_data);
  NoteRead(*this, found, list_data);
  return std::move(found[0].files);
}

}  // namespace lochan

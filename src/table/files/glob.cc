#include "table/files/glob.h"

#include <fnmatch.h>
#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "schema/partition_names.h"
#include "storage/bulk.h"
#include "storage/pvfs.h"
#include "table/files/listing_rule.h"
#include "table/files/other_formats.h"

namespace lochan {
namespace {

// A part of the pattern that itself starts with `_` or `.` asks for such names.
bool IsHiddenFrom(std::span<const std::string_view> wanted, std::string_view relative) {
  return std::ranges::any_of(Split(relative, '/'), [&](std::string_view name) {
    return IsHiddenName(name) && std::ranges::none_of(wanted, [&](std::string_view part) {
             return IsHiddenName(part) &&
                    fnmatch(std::string(part).c_str(), std::string(name).c_str(), 0) == 0;
           });
  });
}

}  // namespace

bool Reaches(std::string_view pattern, std::string_view directory) {
  const std::vector<std::string_view> wanted = Split(pattern, '/');
  const std::vector<std::string_view> parts = Split(directory, '/');
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (wanted[i] == "**") return true;
    if (i + 1 == wanted.size() ||
        fnmatch(std::string(wanted[i]).c_str(), std::string(parts[i]).c_str(), 0) != 0)
      return false;
  }
  return true;
}

std::vector<FileInfo> ListMatches(Storage& storage, const std::string& pattern,
                                  const std::function<std::vector<FileInfo>()>& list,
                                  const Context& context) {
  std::vector<std::string> metadata_files;
  std::vector<FileInfo> files = list ? list() : Glob(storage, pattern, [&](const FileInfo& file) {
    if (FindOtherFormat(file.path)) metadata_files.push_back(file.path);
  });
  const std::size_t wildcard = pattern.find_first_of("*?[");
  if (wildcard == std::string::npos || (files.size() == 1 && files[0].path == pattern)) return files;
  const std::string top = pattern.substr(0, pattern.rfind('/', wildcard) + 1);
  const std::vector<std::string_view> wanted = Split(std::string_view(pattern).substr(top.size()), '/');
  // A link may have led elsewhere.
  const auto relative = [&](const FileInfo& file) {
    return file.path.starts_with(top) ? std::string_view(file.path).substr(top.size())
                                      : FileNameOf(file.path);
  };
  const auto hidden = std::ranges::stable_partition(
      files, [&](const FileInfo& file) { return !IsHiddenFrom(wanted, relative(file)); });
  std::set<std::string> keys;
  for (auto file = files.begin(); file != hidden.begin() && !hidden.empty(); ++file) {
    for (const std::string_view name : Split(relative(*file), '/')) {
      if (name.contains('=')) keys.insert(UnescapePathName(Split(name, '=')[0]));
    }
  }
  for (const FileInfo& file : hidden) RefuseUnderscoreKey(top, relative(file), {keys.begin(), keys.end()});
  files.erase(hidden.begin(), hidden.end());
  RefuseOtherFormatsAmong(storage, pattern, files, metadata_files, context);
  return files;
}

std::optional<std::string> FindTableAround(Storage& storage, const std::string& pattern,
                                           const Context& context) {
  const std::size_t wildcard = pattern.find_first_of("*?[");
  if (wildcard == std::string::npos) return std::nullopt;  // One file is there whole, or not at all.
  const std::size_t shortest = pattern.starts_with(PvfsPath::kScheme)
                                   ? pattern.size() - PvfsPath(pattern).rest.size()
                                   : std::max<std::size_t>(StoreOf(pattern).size(), 1);
  std::vector<std::string> directories;
  for (std::size_t end = pattern.rfind('/', wildcard); end != std::string::npos && end >= shortest;
       end = pattern.rfind('/', end - 1))
    directories.push_back(pattern.substr(0, end));
  std::vector<char> has_log(directories.size());
  ForEach(context, 16, directories.size(), [&](std::size_t i) {
    try {
      has_log[i] = storage.List({.prefix = directories[i] + "/_lochan/log/"}).files.empty() ? 0 : 1;
    } catch (const Error& error) {
      // The user may lack the right to list the directories above the pattern.
      if (error.code() != ErrorCode::kPermissionDenied) throw;
    }
  });
  const auto found = std::ranges::find(has_log, 1);
  return found != has_log.end() ? std::optional(directories[found - has_log.begin()]) : std::nullopt;
}

}  // namespace lochan

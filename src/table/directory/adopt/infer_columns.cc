#include "table/directory/adopt/infer_columns.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "schema/partition_names.h"
#include "schema/widen.h"
#include "storage/bulk.h"
#include "table/directory/adopt/adopt.h"
#include "table/files/listing_rule.h"
#include "table/files/other_formats.h"

namespace lochan {
namespace {

using enum TypeKind;

void RequireKeys(const std::string& location, std::string_view relative,
                 const std::vector<std::string>& keys) {
  std::vector<std::string> found;
  for (const std::string_view name : Split(relative, '/')) {
    if (name.contains('=') && name.end() != relative.end())
      found.push_back(UnescapePathName(Split(name, '=')[0]));
  }
  if (found.size() <= keys.size()) return;
  Fail(ErrorCode::kInvalidArgument,
       "The files in {} are partitioned by {}. Write PARTITIONED BY ({} STRING), with each key's own type, "
       "such as DATE or INT, in place of STRING.",
       location, Join(found, ", "), Join(found, " STRING, "));
}

bool IsInPartition(const PartitionNames& names, std::string_view relative) {
  const std::vector<std::string_view> segments = Split(relative, '/');
  for (std::size_t level = 0; level < names.depth(); ++level) {
    if (level + 1 >= segments.size() || !names.ParseSegment(level, segments[level])) return false;
  }
  return true;
}

std::vector<FileInfo> DataFiles(Storage& storage, const std::string& location, const FileFormat& format,
                                const std::vector<std::string>& keys, const Options& options) {
  TableSchema layout{.partition_keys = keys, .options = options};
  for (const std::string& key : keys) layout.fields.push_back({key, {kVarChar}});
  const PartitionNames names(layout);
  std::vector<FileInfo> files;
  for (FileInfo& file :
       ListAll(storage, {.prefix = location + "/", .recursive = true, .skip_hidden = true}).files) {
    const std::string_view relative = std::string_view(file.path).substr(location.size() + 1);
    if (RoleOf(relative, file.size, format.name()) != FileRole::kData || !IsInPartition(names, relative))
      continue;
    RequireKeys(location, relative, keys);
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace

std::vector<Field> InferColumns(const std::shared_ptr<Storage>& storage, const std::string& location,
                                const Options& options, const std::vector<std::string>& keys,
                                const Context& context) {
  constexpr std::string_view kRemedy = "List the columns after the table's name.";
  constexpr std::size_t kWidth = 64;
  constexpr std::size_t kHeldAtOnce = 1024;
  RefuseOtherFormats(*storage, location, true, context);
  const std::shared_ptr<const FileFormat> format = FileFormat::From(options);
  const std::vector<FileInfo> files = DataFiles(*storage, location, *format, keys, options);
  if (files.empty()) RefuseUnderscoreKeys(*storage, location);
  std::vector<Field> columns;
  for (std::size_t first = 0; first < files.size(); first += kHeldAtOnce) {
    std::vector<std::vector<Field>> found(std::min(kHeldAtOnce, files.size() - first));
    ForEach(context, kWidth, found.size(), [&](std::size_t i) {
      try {
        found[i] = format->ReadColumns({storage, files[first + i]}).value_or(std::vector<Field>());
        CheckDistinctNames(found[i]);
      } catch (const std::exception&) {
        throw ReadError(files[first + i].path, kRemedy);
      }
    });
    for (std::size_t i = 0; i < found.size(); ++i) {
      std::erase_if(found[i], [&](const Field& field) {
        return std::ranges::any_of(keys,
                                   [&](const std::string& key) { return EqualsIgnoreCase(key, field.name); });
      });
      AddColumnsOfFile(columns, found[i], files[first + i].path, kRemedy);
    }
    context.Progress("reading footers", static_cast<std::int64_t>(first + found.size()), std::ssize(files));
  }
  return WithUnknownAsText(std::move(columns));
}

}  // namespace lochan

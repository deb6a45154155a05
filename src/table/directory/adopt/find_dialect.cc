#include "table/directory/adopt/find_dialect.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "schema/value_text.h"
#include "storage/path.h"
#include "table/files/listing_rule.h"
#include "table/job/job.h"

namespace lochan {
namespace {

bool IsOfOtherTool(const FileInfo& file) { return FindJobMark(FileNameOf(file.path)).empty(); }

// Whether the dialect has features that lochan writes only when it copies them from another tool's files.
bool IsLearnt(const Dialect& dialect) {
  const auto is_learnt = [](const auto& leaf) {
    constexpr auto kStarts = std::to_array<std::string_view>(
        {"u", "json", "enum", "bson", "halffloat", "fixed", "timestamp[ns", "time64[ns", "iso"});
    return std::ranges::any_of(kStarts,
                               [&](std::string_view start) { return leaf.second.name.starts_with(start); });
  };
  return !dialect.writer.empty() || dialect.has_keys || !dialect.arrow_fields.empty() ||
         !dialect.notes.empty() || std::ranges::any_of(dialect.leaves, is_learnt);
}

}  // namespace

std::optional<Dialect> FindDialect(const DirectoryTable& table, const std::vector<FileInfo>& files) {
  const std::string_view format = table.format()->name();
  if (format == "text") return std::nullopt;
  const bool has_footer = format == "parquet" || format == "orc";
  const auto of_others = std::ranges::to<std::vector>(files | std::views::filter(IsOfOtherTool));
  const std::vector<FileInfo> sample =
      of_others.empty() ? SpreadOver(files, 1) : SpreadOver(of_others, has_footer ? 64 : 8);
  std::vector<Dialect> found(sample.size());
  ForEach(table.context(), table.Width(option::kListParallelism), sample.size(), [&](std::size_t i) {
    try {
      found[i] =
          table.format()->ReadDialect({table.storage(), sample[i]}, table.DataFields(), table.names().keys());
    } catch (const std::exception&) {
      // A damaged file tells nothing, and an overwrite is how it is mended.
      const ErrorCode code = CurrentError().code();
      if (code == ErrorCode::kNotFound || (code == ErrorCode::kUnsupported && !has_footer)) return;
      if (const Error error = ReadError(sample[i].path); error.code() != ErrorCode::kCorrupt)
        throw Error(error);
    }
  });
  Dialect dialect;
  for (const Dialect& one : found) dialect.Add(one);
  return !of_others.empty() || IsLearnt(dialect) ? std::optional(dialect) : std::nullopt;
}

std::vector<FileInfo> ListSomeFiles(const DirectoryTable& table) {
  constexpr std::size_t kDirectories = 8;
  ListPage top = table.storage()->List({.prefix = table.location() + "/"});
  std::erase_if(top.directories, [](const std::string& path) { return IsHiddenName(FileNameOf(path)); });
  const std::vector<std::string> directories = SpreadOver(top.directories, kDirectories);
  std::vector<ListPage> pages(directories.size());
  ForEach(table.context(), kDirectories, directories.size(), [&](std::size_t i) {
    pages[i] =
        table.storage()->List({.prefix = directories[i] + "/", .recursive = true, .skip_hidden = true});
  });
  std::vector<FileInfo> files = std::move(top.files);
  for (const ListPage& page : pages | std::views::reverse)
    files.insert(files.end(), page.files.begin(), page.files.end());
  std::erase_if(files, [&](const FileInfo& file) {
    return RoleOf(std::string_view(file.path).substr(table.location().size() + 1), file.size,
                  table.format()->name()) != FileRole::kData;
  });
  return files;
}

std::string FindPartitionTimeZone(const DirectoryTable& table, const std::vector<FileInfo>& files) {
  std::string zone;
  const std::vector<Field>& keys = table.names().keys();
  for (std::size_t level = 0; level < keys.size() && !table.options().Has(option::kPartitionTimeZone);
       ++level) {
    if (keys[level].type.kind != TypeKind::kTimestampLtz) continue;
    for (const FileInfo& file : files | std::views::filter(IsOfOtherTool)) {
      const std::vector<std::string_view> names =
          Split(std::string_view(file.path).substr(table.location().size() + 1), '/');
      if (level + 1 >= names.size()) continue;
      const std::string text = UnescapePathName(names[level].substr(names[level].find('=') + 1));
      // Java Paimon's old spelling, with a T, is in UTC.
      if (HasOffset(text)) {
        zone = kNamesHaveOffsets;
      } else if (text.contains(':') && !text.contains('T')) {
        RefuseUnknownPartitionTimeZone(table, "");
      }
    }
  }
  return zone;
}

void RefuseUnknownPartitionTimeZone(const DirectoryTable& table, std::string_view known) {
  Fail(ErrorCode::kInvalidArgument,
       "{} is partitioned by an instant, and does not say in which time zone its directories are named. Set "
       "its option '{}' to {}.",
       table.location(), option::kPartitionTimeZone.key,
       known.empty() ? "the zone of the job that wrote them, such as 'UTC' or 'Asia/Tokyo'"
                     : QuoteString(known));
}

}  // namespace lochan

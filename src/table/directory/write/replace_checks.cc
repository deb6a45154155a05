#include "table/directory/write/replace_checks.h"

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/stores.h"
#include "table/files/listing_rule.h"
#include "table/files/null_directories.h"
#include "table/files/other_formats.h"
#include "table/files/shared_files.h"
#include "table/job/job.h"

#include <filesystem>

namespace lochan {
namespace {

[[noreturn]] void RefuseToLose(const DirectoryTable& table, const std::string& file, const std::string& what,
                               std::string_view remedy) {
  Fail(ErrorCode::kInvalidArgument,
       "{} has {}, which {} does not declare, and this statement would delete it. {}; or, to lose those "
       "values, set '{}' = 'true'.",
       file, what, table.name(), remedy, option::kDiscardUndeclared.key);
}

void RefuseToLoseColumn(const DirectoryTable& table, const std::string& file, const std::string& column) {
  if (!column.empty())
    RefuseToLose(table, file, "the column " + Excerpt(column),
                 column.contains('.') ? "Define the table anew, with that field"
                                      : "Add it with ALTER TABLE ... ADD COLUMNS");
}

// The first link on the way down from `top` to `directory`; else empty.
std::string FindLink(const std::string& top, std::string_view directory) {
  std::string link;
  for (; AbilitiesOf(top).has_directories && directory.size() > top.size(); directory = ParentOf(directory)) {
    if (std::error_code absent; std::filesystem::is_symlink(directory, absent)) link = directory;
  }
  return link;
}

// Files behind a link also belong to another directory, so deleting them is refused. New files may be written
// through a link, unless it points into the table itself.
void CheckCrossesNoLink(const DirectoryTable& table, const DirectoryChange& change) {
  const std::string& top = change.custom_location ? change.path : table.location();
  if (!AbilitiesOf(top).has_directories) return;
  std::set<std::string_view> directories;
  for (const FileInfo& file : change.old_files) directories.insert(ParentOf(file.path));
  if (!change.new_files.empty() && !FindLink(top, change.path).empty() &&
      IsWithin(NormalizeLocation(change.path), NormalizeLocation(top)))
    directories.insert(change.path);
  for (const std::string_view directory : directories) {
    if (const std::string link = FindLink(top, directory); !link.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "{} is a link, and this statement would change the files of {}. Remove the link first, or write "
           "to what it points to.",
           link, NormalizeLocation(link));
    }
  }
}

// Newer DuckDB writes `key=NULL` for the text 'NULL'. A table whose stored name for the null partition is
// NULL takes such a directory for null, and must not delete its files.
void CheckIsNoTextNull(const DirectoryTable& table, const FileInfo& file) {
  if (table.options().Text(option::kDefaultPartitionName) != kDuckDbNull ||
      table.format()->name() != "parquet" || !file.path.contains("=NULL/") ||
      !IsOfNewerDuckDb(table.storage(), file))
    return;
  Fail(ErrorCode::kInvalidArgument,
       "{} has the text 'NULL' for a key, which {} takes for null, and this statement would delete it. Drop "
       "the table, which keeps its files, and adopt it again.",
       file.path, table.name());
}

// A damaged file shows no values that could be lost, and an overwrite is how it is mended.
std::string ReadUndeclaredColumn(const DirectoryTable& table, const FileInfo& file) {
  try {
    return table.format()->FindUndeclaredColumn({table.storage(), file}, table.DataFields(),
                                                table.schema().partition_keys);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kNotFound) throw;
    return "";
  }
}

}  // namespace

std::future<void> StartCheckForOtherFormats(const DirectoryTable& table) {
  return std::async(std::launch::async, [&table] {
    RefuseOtherFormats(*table.storage(), table.location(), table.definition().external, table.context());
  });
}

void RefuseLenientReading(const DirectoryTable& table) {
  const auto refuse = [&](const OptionInfo& option) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is read with '{}' = {}, so rewriting a file would lose its malformed rows. Run SET '{}' = {} "
         "first.",
         table.name(), option.key, table.options().Text(option), option.key,
         QuoteString(option.default_value));
  };
  const std::string_view format = table.format()->name();
  if (format == "csv" &&
      !EqualsIgnoreCase(table.options().Text(option::kCsvMode), option::kCsvMode.default_value))
    refuse(option::kCsvMode);
  if (format == "json" && table.options().Flag(option::kJsonIgnoreErrors)) refuse(option::kJsonIgnoreErrors);
}

std::string UndeclaredLevel(const DirectoryTable& table, std::string_view directory, std::string_view file) {
  std::vector<std::string_view> parts = Split(file.substr(std::min(file.size(), directory.size() + 1)), '/');
  parts.pop_back();
  for (const std::string_view part : parts) {
    const std::string key = UnescapePathName(Split(part, '=')[0]);
    if (part.contains('=') && FindField(table.names().keys(), key) < 0) return key;
  }
  return "";
}

// Footers are read only for other tools' files, in an external table or at a custom location. All other files
// were written for the table's definition.
void CheckCanDelete(const DirectoryTable& table, const std::vector<DirectoryChange>& changes) {
  const std::string_view format = table.format()->name();
  const std::string suffixes = table.options().Text(option::kDataSuffixes);
  const bool keeps_values = !table.options().Flag(option::kDiscardUndeclared);
  std::vector<const FileInfo*> of_other_tools;
  std::unique_lock lock(table.pin().mutex);
  for (const DirectoryChange& change : changes) {
    CheckCrossesNoLink(table, change);
    for (const FileInfo& file : change.old_files) {
      const std::string_view relative =
          std::string_view(file.path).substr(std::min(file.path.size(), change.path.size() + 1));
      if (GoesWithData(relative)) continue;
      RefuseIfFilesAreShared(table.definition());
      if (!IsNamedAsData(FileNameOf(file.path), format, suffixes)) {
        Fail(ErrorCode::kInvalidArgument,
             "{} may not be a data file of {}, and this statement would delete it. Move it away, or put '_' "
             "before its name; if it is data, add its suffix to the option '{}'.",
             file.path, table.name(), option::kDataSuffixes.key);
      }
      if (!keeps_values) continue;
      if (const std::string key = UndeclaredLevel(table, change.path, file.path); !key.empty())
        RefuseToLose(table, file.path, "the partition level " + Excerpt(key),
                     "Define a table with that key in PARTITIONED BY");
      if (const auto seen = table.pin().undeclared.find(file.path); seen != table.pin().undeclared.end())
        RefuseToLoseColumn(table, file.path, seen->second);
      if ((table.definition().external || change.custom_location) &&
          FindJobMark(FileNameOf(file.path)).empty())
        of_other_tools.push_back(&file);
    }
  }
  lock.unlock();
  ForEach(
      table.context(), table.Width(option::kListParallelism), of_other_tools.size(),
      [&](std::size_t i) {
        CheckIsNoTextNull(table, *of_other_tools[i]);
        RefuseToLoseColumn(table, of_other_tools[i]->path, ReadUndeclaredColumn(table, *of_other_tools[i]));
      },
      "checking the files to replace");
}

}  // namespace lochan

#include "table/directory/adopt/adopt.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/text/csv_records.h"
#include "format/text/json_records.h"
#include "format/text/line_format.h"
#include "storage/bulk.h"
#include "table/directory/adopt/conventions.h"
#include "table/directory/write/replace_checks.h"
#include "table/files/listing_rule.h"
#include "table/files/other_formats.h"

namespace lochan {
namespace {

void CheckForUndeclaredKeys(const DirectoryTable& table, const PartitionDirectory& directory) {
  for (const FileInfo& file : directory.files) {
    if (const std::string key = UndeclaredLevel(table, directory.path, file.path); !key.empty())
      Fail(ErrorCode::kInvalidArgument, "The files in {} are partitioned by '{}'. Add it to PARTITIONED BY.",
           directory.path, key);
  }
}

// Walks down from the table's directory along one branch, which stands for all. `visit` sees the first page
// of each level's listing, and returns the directory to go on in, or nothing to stop.
void WalkLayout(const DirectoryTable& table,
                const std::function<std::string(std::size_t level, const ListPage&)>& visit) {
  std::string directory = table.location();
  for (std::size_t level = 0; !directory.empty(); ++level)
    directory = visit(level, table.storage()->List({.prefix = directory + "/"}));
}

std::string KeyOfDirectory(std::string_view path) {
  return UnescapePathName(Split(FileNameOf(path), '=')[0]);
}

void CheckOrderOfKeys(const DirectoryTable& table) {
  const std::vector<Field> keys = table.schema().PartitionFields();
  if (keys.size() < 2) return;
  WalkLayout(table, [&](std::size_t level, const ListPage& page) {
    std::string next;
    for (const std::string& path : page.directories) {
      const int key = FindField(keys, KeyOfDirectory(path));
      if (key < 0) continue;
      if (std::cmp_not_equal(key, level)) {
        Fail(ErrorCode::kInvalidArgument, "In {}, '{}' comes before '{}'. Give PARTITIONED BY in that order.",
             table.location(), keys[key].name, keys[level].name);
      }
      next = path;
    }
    // Once all the other keys are in order, the last is too.
    return level + 2 < keys.size() ? next : "";
  });
}

void WarnOfUndeclaredColumn(const DirectoryTable& table, const FileInfo& file) {
  try {
    const std::string column = table.format()->FindUndeclaredColumn(
        {table.storage(), file}, table.DataFields(), table.schema().partition_keys);
    if (column.empty()) return;
    table.context().Warn(
        Format("{} has the column {}, which {} does not declare. It is not read, and a write that would "
               "delete it is refused.",
               file.path, Excerpt(column), table.name()));
  } catch (const std::exception&) {
    table.context().Warn(
        Format("{} It counts as data, so an overwrite will delete it.", ReadError(file.path).what()));
  }
}

// The names that a file gives its columns, in lower case. Nothing if its columns go by position, or if it is
// damaged.
std::optional<std::set<std::string>> NamesIn(const DirectoryTable& table, const FileInfo& file) {
  std::set<std::string> names;
  try {
    if (table.format()->name() == "json") {
      for (JsonRecords records(
               {{table.storage(), file}, TextEncoding::From(table.options(), option::kTextEncoding)}, "");
           records.Next();) {
        if (!records.problem().empty()) return std::nullopt;
        for (const JsonNode& member : records.record().children) names.insert(Lower(member.key));
      }
      return names;
    }
    const std::optional<std::vector<Field>> columns = table.format()->ReadColumns({table.storage(), file});
    if (!columns || columns->empty() || columns->front().name == "_col0") return std::nullopt;
    for (const Field& column : *columns) names.insert(Lower(column.name));
    return names;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kUnsupported) throw;
    return std::nullopt;
  }
}

// Refuses a declared column that no file has. Files are read until each column has been seen, which usually
// takes only one.
void CheckColumnsExist(const DirectoryTable& table, const std::vector<const FileInfo*>& files) {
  std::vector<Field> unseen = table.DataFields();
  std::set<std::string> others;
  for (std::size_t first = 0, count = 1; first < files.size() && !unseen.empty();
       first += count, count = 64) {
    std::vector<std::optional<std::set<std::string>>> names(std::min(count, files.size() - first));
    ForEach(table.context(), count, names.size(),
            [&](std::size_t i) { names[i] = NamesIn(table, *files[files.size() - 1 - first - i]); });
    for (const std::optional<std::set<std::string>>& some : names) {
      if (!some) return;
      std::erase_if(unseen, [&](const Field& field) { return some->contains(Lower(field.name)); });
      others.insert(some->begin(), some->end());
    }
  }
  if (unseen.empty()) return;
  Fail(ErrorCode::kInvalidArgument,
       "No file in {} has the column '{}'.{} Correct its name; or, if it is new, add it afterwards with "
       "ALTER TABLE ... ADD COLUMNS.",
       table.location(), unseen[0].name, Suggest(unseen[0].name, {others.begin(), others.end()}));
}

// Without a catalog, the files are all that says what the columns are.
void CheckSameColumns(const DirectoryTable& table, const FileInfo& file) {
  const std::optional<std::vector<Field>> stored = table.format()->ReadColumns({table.storage(), file});
  const auto family = [](const DataType& type) {
    using enum TypeKind;
    if (type.is_text()) return kVarChar;
    if (type.is_bytes()) return kVarBinary;
    if (type.is_timestamp()) return kTimestamp;
    return type.kind;
  };
  for (const Field& column : stored.value_or(std::vector<Field>())) {
    const int own = FindField(table.schema().fields, column.name);
    const bool has_no_type = column.type.kind == TypeKind::kRow && column.type.children.empty();
    if (own < 0 || has_no_type || std::ranges::contains(table.key_columns(), own) ||
        family(column.type) == family(table.schema().fields[own].type))
      continue;
    Fail(ErrorCode::kInvalidArgument,
         "Column '{}' is {} in {}, but {} in the frame. Cast it, or write elsewhere.", column.name,
         column.type.ToString(), file.path, table.schema().fields[own].type.ToString());
  }
  std::string missing = table.format()->FindUndeclaredColumn({table.storage(), file}, table.DataFields(),
                                                             table.schema().partition_keys);
  if (table.format()->name() == "csv" && table.options().Flag(option::kCsvHeader)) {
    CsvRecords records = RecordsOf(table, file);
    records.Next();
    for (const CsvField& name : records.fields()) {
      if (FindField(table.schema().fields, Trim(name.text)) < 0) missing = name.text;
    }
  }
  if (missing.empty() || table.options().Flag(option::kDiscardUndeclared)) return;
  Fail(ErrorCode::kInvalidArgument,
       "{} has the column {}, which the frame lacks. Add it, write elsewhere, or set '{}' = 'true'.",
       file.path, Excerpt(missing), option::kDiscardUndeclared.key);
}

}  // namespace

std::vector<PartitionDirectory> InspectAdopted(const DirectoryTable& table) {
  RefuseOtherFormats(*table.storage(), table.location(), true, table.context());
  CheckOrderOfKeys(table);
  std::vector<PartitionDirectory> found = DiscoverPartitions(table, {});
  std::vector<const FileInfo*> files;
  for (const PartitionDirectory& directory : found) {
    CheckForUndeclaredKeys(table, directory);
    for (const FileInfo& file : directory.files) files.push_back(&file);
  }
  if (files.empty()) {
    RefuseUnderscoreKeys(*table.storage(), table.location());
  } else {
    CheckColumnsExist(table, files);
    WarnOfUndeclaredColumn(table, *files[0]);
  }
  return found;
}

void RefuseUnderscoreKeys(Storage& storage, const std::string& location) {
  for (const FileInfo& file :
       ListAll(storage, {.prefix = location + "/", .recursive = true, .skip_hidden = true}).files)
    RefuseUnderscoreKey(location, std::string_view(file.path).substr(location.size() + 1), {});
}

void CheckDatasetLayout(const DirectoryTable& table, bool replaces_all) {
  RefuseOtherFormats(*table.storage(), table.location(), true, table.context());
  const std::vector<std::string>& wanted = table.schema().partition_keys;
  const auto refuse = [&](const std::string& path) {
    Fail(ErrorCode::kInvalidArgument,
         "{} holds {}, which is no part of a {} dataset partitioned by {}. Give the keys and the format that "
         "it has, or write elsewhere.",
         table.location(), path.substr(table.location().size() + 1), table.format()->name(),
         wanted.empty() ? "nothing" : Join(wanted, ", "));
  };
  bool has_compared = replaces_all;
  const bool named = !table.options().Flag(option::kValueOnlyPaths);
  WalkLayout(table, [&](std::size_t level, const ListPage& page) {
    std::string next;
    for (const std::string& path : page.directories) {
      const std::string_view name = FileNameOf(path);
      if (IsHiddenName(name) && !(IsUnderscoreKey(name) && level == wanted.size())) continue;
      if (level == wanted.size() || (named && !EqualsIgnoreCase(KeyOfDirectory(path), wanted[level])))
        refuse(path);
      if (next.empty()) next = path;
    }
    for (const FileInfo& file : page.files) {
      const auto is_data = [&](std::string_view format) {
        return RoleOf(FileNameOf(file.path), file.size, format) == FileRole::kData;
      };
      if (is_data(table.format()->name()) ? level < wanted.size() : is_data("parquet") || is_data("orc"))
        refuse(file.path);
      if (is_data(table.format()->name()) && !has_compared) {
        has_compared = true;
        CheckSameColumns(table, file);
      }
    }
    return next;
  });
}

}  // namespace lochan

#include "sql/adopt.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/listing_rule.h"

namespace lochan {
namespace {

void CheckForUndeclaredKeys(const DirectoryTable& table, const PartitionDirectory& directory) {
  const std::string_view below = std::string_view(directory.files[0].path).substr(directory.path.size() + 1);
  const std::size_t equals = below.find('=');
  if (!below.contains('/') || equals > below.find('/')) return;
  const std::string key = UnescapePathName(below.substr(0, equals));
  if (FindField(table.DataFields(), key) >= 0) {
    Fail(ErrorCode::kInvalidArgument, "The files in {} are partitioned by '{}'. Add it to PARTITIONED BY.",
         directory.path, key);
  }
  table.context().Warn(
      std::format("The files in {} are partitioned by '{}', which {} does not declare. An overwrite will "
                  "replace all its values together.",
                  directory.path, key, table.name()));
}

void CheckOrderOfKeys(const DirectoryTable& table) {
  const std::vector<Field> keys = table.schema().PartitionFields();
  std::string directory = table.location();
  for (std::size_t level = 0; level + 1 < keys.size() && !directory.empty(); ++level) {
    const ListPage page = table.storage()->List({.prefix = std::exchange(directory, "") + "/"});
    for (const std::string& path : page.directories) {
      const int key = FindField(keys, UnescapePathName(Split(FileNameOf(path), '=')[0]));
      if (key < 0) continue;
      if (std::cmp_not_equal(key, level)) {
        Fail(ErrorCode::kInvalidArgument, "In {}, '{}' comes before '{}'. Give PARTITIONED BY in that order.",
             table.location(), keys[key].name, keys[level].name);
      }
      directory = path;
    }
  }
}

void CompareColumns(const DirectoryTable& table, const FileInfo& file, std::vector<std::string> names) {
  std::erase_if(names, [&](const std::string& name) { return FindField(table.schema().fields, name) >= 0; });
  if (names.empty()) return;
  table.context().Warn(
      std::format("{} has columns that {} does not declare: {}. They are not read, and are lost if a "
                  "partition is rewritten.",
                  file.path, table.name(), JoinSome(names)));
}

void TryToOpen(const DirectoryTable& table, const FileInfo& file) {
  try {
    const auto request = std::make_shared<ReadRequest>(table.DataFields());
    request->on_columns = [&](const std::vector<std::string>& names) { CompareColumns(table, file, names); };
    table.format()->OpenReader({table.storage(), file}, request, {});
  } catch (const std::exception&) {
    table.context().Warn(
        std::format("{} It counts as data, so an overwrite will delete it.", ReadError(file.path).what()));
  }
}

}  // namespace

void RefuseSnapshotTables(Storage& storage, const std::string& location) {
  struct Sign {
    std::string_view kind;
    std::string_view start;
    std::string_view part;
  };
  for (const Sign& sign :
       {Sign{"a Paimon snapshot", "snapshot/", "/snapshot-"},
        Sign{"an Iceberg", "metadata/", ".metadata.json"}, Sign{"a Delta", "_delta_log/", ".json"},
        Sign{"a Hudi", ".hoodie/", "/hoodie.properties"}}) {
    const ListPage page = storage.List({.prefix = JoinPath(location, sign.start)});
    if (std::ranges::any_of(page.files, [&](const FileInfo& file) {
          return file.path.find(sign.part, location.size()) != std::string::npos;
        })) {
      Fail(ErrorCode::kUnsupported,
           "{} holds {} table, whose rows are not simply its files. It cannot be adopted as a directory "
           "table.{}",
           location, sign.kind,
           sign.start == "metadata/"   ? " Write USING iceberg."
           : sign.start == "snapshot/" ? " Write USING paimon."
                                       : "");
    }
  }
}

std::vector<PartitionDirectory> InspectAdopted(const DirectoryTable& table) {
  RefuseSnapshotTables(*table.storage(), table.location());
  std::vector<PartitionDirectory> found = DiscoverPartitions(table, {});
  const auto first = std::ranges::find_if(
      found, [](const PartitionDirectory& directory) { return !directory.files.empty(); });
  if (first != found.end()) {
    CheckForUndeclaredKeys(table, *first);
    TryToOpen(table, first->files[0]);
  } else {
    CheckOrderOfKeys(table);
  }
  return found;
}

void CheckDatasetLayout(const DirectoryTable& table) {
  RefuseSnapshotTables(*table.storage(), table.location());
  const std::vector<std::string>& wanted = table.schema().partition_keys;
  const auto refuse = [&](const std::string& path) {
    Fail(ErrorCode::kInvalidArgument,
         "{} holds {}, which is no part of a {} dataset partitioned by {}. Give the keys and the format that "
         "it has, or write elsewhere.",
         table.location(), path.substr(table.location().size() + 1), table.format()->name(),
         wanted.empty() ? "nothing" : Join(wanted, ", "));
  };
  const bool named = !table.options().Flag(option::kValueOnlyPaths);
  std::string directory = table.location();
  for (std::size_t level = 0; !directory.empty(); ++level) {
    const ListPage page = table.storage()->List({.prefix = std::exchange(directory, "") + "/"});
    for (const std::string& path : page.directories) {
      const std::string_view name = FileNameOf(path);
      if (IsHiddenName(name)) continue;
      if (level == wanted.size() ||
          (named && !EqualsIgnoreCase(UnescapePathName(Split(name, '=')[0]), wanted[level])))
        refuse(path);
      if (directory.empty()) directory = path;
    }
    for (const FileInfo& file : page.files) {
      const auto is_data = [&](std::string_view format) {
        return RoleOf(FileNameOf(file.path), file.size, format) == FileRole::kData;
      };
      if (is_data(table.format()->name()) ? level < wanted.size() : is_data("parquet") || is_data("orc"))
        refuse(file.path);
    }
  }
}

bool HasHiveNulls(const std::vector<PartitionDirectory>& directories) {
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(
        directories, [&](const PartitionDirectory& one) { return (one.path + "/").contains(name); });
  };
  return has("=__HIVE_DEFAULT_PARTITION__/") && !has("=__DEFAULT_PARTITION__/");
}

bool HasDuckDbNulls(const std::vector<PartitionDirectory>& directories) {
  return std::ranges::any_of(directories, [](const PartitionDirectory& directory) {
    return std::ranges::contains(directory.values, Value("NULL")) &&
           std::ranges::any_of(directory.files, [](const FileInfo& file) {
             // With APPEND, DuckDB names a file by a UUID alone.
             const std::string_view stem = Split(FileNameOf(file.path), '.')[0];
             return stem.starts_with("data_") || (stem.size() == 36 && std::ranges::count(stem, '-') == 4);
           });
  });
}

}  // namespace lochan

#include "sql/adopt.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

void RefuseSnapshotTables(const DirectoryTable& table) {
  struct Sign {
    std::string_view kind;
    std::string_view start;
    std::string_view part;
  };
  for (const Sign& sign :
       {Sign{"a Paimon snapshot", "snapshot/", "/snapshot-"},
        Sign{"an Iceberg", "metadata/", ".metadata.json"}, Sign{"a Delta", "_delta_log/", ".json"}}) {
    const ListPage page = table.storage()->List({.prefix = JoinPath(table.location(), sign.start)});
    if (std::ranges::any_of(page.files, [&](const FileInfo& file) {
          return file.path.find(sign.part, table.location().size()) != std::string::npos;
        })) {
      Fail(ErrorCode::kUnsupported,
           "{} holds {} table, whose rows are not simply its files. It cannot be adopted as a directory "
           "table.{}",
           table.location(), sign.kind,
           sign.start == "metadata/"   ? " Write USING iceberg."
           : sign.start == "snapshot/" ? " Write USING paimon."
                                       : "");
    }
  }
}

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

void TryToOpen(const DirectoryTable& table, const FileInfo& file) {
  try {
    table.format()->OpenReader({table.storage(), file}, std::make_shared<ReadRequest>(table.DataFields()),
                               {});
  } catch (const std::exception&) {
    table.context().Warn(
        std::format("{} It counts as data, so an overwrite will delete it.", ReadError(file.path).what()));
  }
}

}  // namespace

std::vector<PartitionDirectory> InspectAdopted(const DirectoryTable& table) {
  RefuseSnapshotTables(table);
  std::vector<PartitionDirectory> found = DiscoverPartitions(table, {});
  const auto first = std::ranges::find_if(
      found, [](const PartitionDirectory& directory) { return !directory.files.empty(); });
  if (first != found.end()) {
    CheckForUndeclaredKeys(table, *first);
    TryToOpen(table, first->files[0]);
  }
  return found;
}

bool HasDuckDbNulls(const std::vector<PartitionDirectory>& directories) {
  return std::ranges::any_of(directories, [](const PartitionDirectory& directory) {
    return std::ranges::contains(directory.values, Value("NULL")) &&
           std::ranges::any_of(directory.files, [](const FileInfo& file) {
             return FileNameOf(file.path).starts_with("data_");
           });
  });
}

}  // namespace lochan

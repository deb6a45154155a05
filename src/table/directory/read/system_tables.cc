#include "table/directory/read/system_tables.h"

#include "base/errors.h"
#include "table/directory/read/read_view.h"
#include "table/directory/read/statistics.h"
#include "table/scan/computed_table.h"

namespace lochan {
namespace {

const DataType kCount{TypeKind::kBigInt};
const DataType kInstant{TypeKind::kTimestampLtz, 3};

bool IsAnyChange(const DirectoryChange& /*change*/) { return true; }

// The catalog has all but `done`, so storage is listed only if that is asked for.
Rows PartitionRows(const DirectoryTable& table, bool with_done) {
  const auto list = [&] {
    return table.registry() != nullptr && !with_done ? RegisteredPartitions(table, {})
                                                     : ListPartitions(table, {});
  };
  const std::vector<PartitionDirectory> directories =
      ListPinned(table, IsAnyChange, Purpose::kMeasuring, list);
  std::vector<PartitionStatistics> statistics;
  for (const PartitionDirectory& directory : directories)
    statistics.push_back(directory.registered.value_or(directory.Measure()));
  Rows rows;
  for (const auto& [name, size, done] : SummarizeByValue(table, directories, statistics))
    rows.push_back(PartitionRow(name, size, done));
  return rows;
}

Rows FileRows(const DirectoryTable& table, bool with_counts) {
  const std::vector<PartitionDirectory> directories =
      ListPinned(table, IsAnyChange, Purpose::kRows, [&] { return ListPartitions(table, {}); });
  const auto counts =
      with_counts ? CountRowsInFooters(table, directories) : std::vector<std::optional<std::int64_t>>();
  Rows rows;
  for (const PartitionDirectory& directory : directories) {
    const Value partition = TextOrNull(table.names().Display(directory.values));
    for (const FileInfo& file : directory.files) {
      rows.push_back({partition, file.path, std::string(table.format()->name()),
                      with_counts ? OrNull(counts[rows.size()]) : Value(), file.size, file.modified_millis});
    }
  }
  return rows;
}

}  // namespace

std::shared_ptr<const Table> OpenSystemTable(std::shared_ptr<const DirectoryTable> table,
                                             std::string_view kind) {
  TableName name = table->definition().name;
  name.table += Format("${}", kind);
  if (kind == "history") return HistoryTable(std::move(table));
  if (kind == "partitions") {
    return MakeComputedTable(name, PartitionColumns(), [table = std::move(table)](const auto& is_needed) {
      return PartitionRows(*table, is_needed("done"));
    });
  }
  if (kind == "files") {
    return MakeComputedTable(name,
                             {{"partition"},
                              {"file_path"},
                              {"file_format"},
                              {"record_count", kCount},
                              {"file_size_in_bytes", kCount},
                              {"creation_time", kInstant}},
                             [table = std::move(table)](const auto& is_needed) {
                               return FileRows(*table, is_needed("record_count"));
                             });
  }
  Fail(ErrorCode::kUnsupported,
       "There is no system table {}. A directory table has $history, $partitions and $files.",
       name.ToString());
}

}  // namespace lochan

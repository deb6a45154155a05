#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "table/change/spool.h"
#include "table/iceberg/write/file_metrics.h"
#include "table/iceberg/write/partition_selection.h"
#include "table/snapshot/job_files.h"
#include "table/write/fanout_writer.h"

namespace lochan::iceberg {

/// How the table's properties have new files written. `format` is `parquet` or `orc`.
FileRules RulesOfNewFiles(const IcebergTable& table, const std::string& format, std::vector<Field> fields);
/// The directory of all the table's new data and delete files, and that for one partition.
std::string DataDirectoryOf(const IcebergTable& table);
std::string DirectoryFor(const IcebergTable& table, const PartitionSpec& spec, const Partition& partition);
/// Refuses a table whose rows lochan cannot store.
void CheckCanStoreRows(const IcebergTable& table);

/// The rows' values of each field of the table's partition spec.
class PartitionColumnsOf {
 public:
  explicit PartitionColumnsOf(const IcebergTable& table);
  arrow::ArrayVector operator()(const arrow::RecordBatch& rows) const;

 private:
  const PartitionSpec& spec_;
  std::vector<SourceOfTerm> sources_;
};

/// Writes rows that come in any order as the data files of the table's present partition spec, within the
/// memory limit. If the table has a sort order, they wait on disk and are sorted at the end. Use it from one
/// thread.
class DataWriter {
 public:
  /// With kCarried, the rows have the LineageColumns() after the table's.
  enum class Lineage : std::uint8_t { kNew, kCarried };
  /// `order`, if it has keys, takes the place of the table's.
  DataWriter(const IcebergTable& table, JobFiles& files, Lineage lineage, RowOrder order = {});
  DataWriter(const DataWriter&) = delete;
  DataWriter& operator=(const DataWriter&) = delete;

  void Write(const arrow::RecordBatch& rows);
  void WriteAll(RowSource& rows);
  std::vector<Entry> Finish();

 private:
  const IcebergTable& table_;
  const MetricsRules metrics_;
  const PartitionColumnsOf partition_columns_;
  const FileRules rules_;
  /// The columns of the files, then one for each partition field, and then one for each of `sort_sources_`.
  std::vector<Field> wide_fields_;
  std::shared_ptr<arrow::Schema> wide_schema_;
  std::vector<SourceOfTerm> sort_sources_;
  RowOrder order_;
  std::optional<std::int64_t> sort_order_id_;
  std::shared_ptr<Spool> unsorted_;
  std::vector<Partition> partitions_;
  std::optional<FanoutWriter> fanout_;
};

}  // namespace lochan::iceberg

#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "table/iceberg/iceberg_table.h"
#include "table/iceberg/read/delete_loader.h"

namespace lochan::iceberg {

/// By the recorded path of a data file.
using PositionsByFile = std::unordered_map<std::string, Positions>;

/// A scan of some of a table's data files, less their deleted rows. After the table's columns, Project()
/// takes the two LineageColumns().
class FilesPlan final : public ScanPlan {
 public:
  /// `table` must outlive the plan. The rows in `left_out` are skipped too.
  FilesPlan(const IcebergTable& table, std::shared_ptr<const PlannedFiles> files, Filter filter = {},
            PositionsByFile left_out = {})
      : table_(table), files_(std::move(files)), filter_(std::move(filter)), left_out_(std::move(left_out)) {}

  const PlannedFiles& files() const { return *files_; }

  std::size_t file_count() const override { return files_->tasks.size(); }
  const FileInfo& file(std::size_t index) const override { return files_->tasks[index].location; }
  std::span<const std::uint32_t> deletes(std::size_t index) const override {
    return files_->tasks[index].deletes;
  }
  std::string delete_path(std::uint32_t number) const override {
    return table_.located().Resolve(files_->deletes[number].file.path);
  }
  std::optional<std::size_t> partition_count() const override;
  std::optional<std::int64_t> estimated_rows() const override;
  std::optional<std::string> Save(std::size_t begin, std::size_t end) const override;
  Partition partition_of(std::size_t index) const override;
  bool knows_partitions() const override;
  bool has_positions() const override { return true; }
  Opener Project(std::vector<int> columns) const override;

 private:
  std::unique_ptr<FileReader> Open(const Task& task, const std::vector<int>& columns, Deletes deletes) const;

  const IcebergTable& table_;
  const std::shared_ptr<const PlannedFiles> files_;
  const Filter filter_;
  const PositionsByFile left_out_;
};

/// Those columns of the files' rows, in order, as a FilesPlan gives them.
std::unique_ptr<RowSource> ReadFiles(const IcebergTable& table, PlannedFiles files, std::vector<int> columns,
                                     PositionsByFile left_out = {});
/// Calls `take` with those columns of each batch of each file, one file after another.
void ForEachBatchOf(const IcebergTable& table, PlannedFiles files, std::vector<int> columns,
                    const std::function<void(const Task&, const arrow::RecordBatch&)>& take);
/// The positions of all the table's columns, and then those of the lineage if the table keeps that.
std::vector<int> ColumnsToCopy(const IcebergTable& table);

/// Refuses a column that has, at any depth, a type whose values lochan can neither read nor write.
void RefuseOpaque(const Field& column, std::string_view table, std::string_view remedy);

}  // namespace lochan::iceberg

#include "table/scan/mapped_columns.h"

#include <arrow/api.h>

#include "format/conform.h"
#include "table/scan/mapped_file.h"

namespace lochan {

// The rows come with the stored columns that `fields` need, in their order.
class ColumnMap::MappedRows final : public RowSource {
 public:
  MappedRows(std::unique_ptr<RowSource> rows, std::vector<Field> fields, std::vector<Source> sources)
      : rows_(std::move(rows)), fields_(std::move(fields)), sources_(std::move(sources)) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch) return nullptr;
    arrow::ArrayVector columns;
    int next = 0;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      columns.push_back(sources_[i].column >= 0
                            ? Conform(batch->column(next++), fields_[i].type)
                            : RepeatValue(fields_[i].type, sources_[i].constant, batch->num_rows()));
    }
    return arrow::RecordBatch::Make(schema_, batch->num_rows(), std::move(columns));
  }

 private:
  std::unique_ptr<RowSource> rows_;
  std::vector<Field> fields_;
  std::vector<Source> sources_;
  std::shared_ptr<arrow::Schema> schema_ = ToArrowSchema(fields_);
};

class ColumnMap::MappedPlan final : public ScanPlan {
 public:
  MappedPlan(ColumnMap map, std::unique_ptr<ScanPlan> plan) : map_(std::move(map)), plan_(std::move(plan)) {}

  std::size_t file_count() const override { return plan_->file_count(); }
  const FileInfo& file(std::size_t index) const override { return plan_->file(index); }
  std::optional<std::size_t> partition_count() const override { return plan_->partition_count(); }
  std::optional<std::int64_t> estimated_rows() const override { return plan_->estimated_rows(); }
  bool follows(std::size_t index) const override { return plan_->follows(index); }
  Partition partition_of(std::size_t index) const override { return plan_->partition_of(index); }
  std::optional<std::string> Save(std::size_t begin, std::size_t end) const override {
    return plan_->Save(begin, end);
  }

  Opener Project(std::vector<int> columns) const override {
    std::vector<Field> fields;
    std::vector<Source> sources;
    std::vector<int> stored;
    for (const int column : columns) {
      fields.push_back(map_.shown_[column]);
      sources.push_back(map_.sources_[column]);
      if (sources.back().column >= 0) stored.push_back(sources.back().column);
    }
    return [fields, sources, open = plan_->Project(std::move(stored))](std::size_t index) {
      return std::make_unique<MappedFile>(
          open(index), [fields, sources](const FileReader& file, std::size_t piece) {
            return std::make_unique<MappedRows>(file.Load(piece), fields, sources);
          });
    };
  }

 private:
  ColumnMap map_;
  std::unique_ptr<ScanPlan> plan_;
};

// A test of a column that is constant, or that has changed its type, becomes "always true".
Filter ColumnMap::OnStoredColumns(const Filter& filter) const {
  if (filter.column < 0) {
    Filter result{filter.op};
    for (const Filter& operand : filter.operands) result.operands.push_back(OnStoredColumns(operand));
    return result;
  }
  const int column = sources_[filter.column].column;
  if (column < 0 || stored_[column].type.ToString() != shown_[filter.column].type.ToString()) return {};
  return {filter.op, column, filter.values};
}

std::unique_ptr<ScanPlan> ColumnMap::Plan(
    const ScanFilter& filter, const std::function<std::unique_ptr<ScanPlan>(const ScanFilter&)>& plan) const {
  return std::make_unique<MappedPlan>(
      *this, plan({OnStoredColumns(filter.filter), filter.may_contain, filter.is_validated}));
}

}  // namespace lochan

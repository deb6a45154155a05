#include "table/scan/batch_plan.h"

#include "table/scan/one_piece.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

class BatchPlan final : public ScanPlan {
 public:
  explicit BatchPlan(arrow::RecordBatchVector batches) : batches_(std::move(batches)) {}

  std::size_t file_count() const override { return 1; }
  const FileInfo& file(std::size_t /*index*/) const override { return file_; }
  std::optional<std::size_t> partition_count() const override { return std::nullopt; }
  std::optional<std::int64_t> estimated_rows() const override { return std::nullopt; }

  Opener Project(std::vector<int> columns) const override {
    return [this, columns = std::move(columns)](std::size_t /*index*/) {
      return std::make_unique<OnePiece>(std::vector<std::int64_t>{0}, [this, columns] {
        return SelectColumns(ReadBatches(batches_), columns);
      });
    };
  }

 private:
  arrow::RecordBatchVector batches_;
  FileInfo file_{"rows in memory"};
};

}  // namespace

std::unique_ptr<ScanPlan> PlanOfBatches(arrow::RecordBatchVector batches) {
  return std::make_unique<BatchPlan>(std::move(batches));
}

}  // namespace lochan

#include "table/scan/plan_rows.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "table/scan/scanner.h"

namespace lochan {
namespace {

class PlanRows final : public RowSource {
 public:
  PlanRows(std::shared_ptr<const Table> table, std::unique_ptr<ScanPlan> plan, std::vector<int> columns,
           const Context& context, std::int64_t read_ahead)
      : table_(std::move(table)),
        plan_(std::move(plan)),
        context_(context),
        scanner_(*plan_, std::move(columns), context, read_ahead) {}
  PlanRows(const PlanRows&) = delete;
  PlanRows& operator=(const PlanRows&) = delete;

  ~PlanRows() override {
    for (const std::future<Stretch>& stretch : decoding_) stretch.wait();
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    context_.ThrowIfCancelled();
    while (ready_.empty()) {
      for (std::optional<Scanner::Piece> piece; decoding_.size() < width_ && (piece = scanner_.Next());)
        decoding_.push_back(Decode(std::move(piece->rows)));
      if (decoding_.empty()) return nullptr;
      std::future<Stretch> first = std::move(decoding_.front());
      decoding_.pop_front();
      Stretch stretch = first.get();
      if (stretch.rest) decoding_.push_front(Decode(std::move(stretch.rest)));
      ready_ = std::move(stretch.batches);
    }
    std::shared_ptr<arrow::RecordBatch> batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

 private:
  struct Stretch {
    std::deque<std::shared_ptr<arrow::RecordBatch>> batches;
    std::unique_ptr<RowSource> rest;  // Null at the end of the piece.
  };

  std::future<Stretch> Decode(std::unique_ptr<RowSource> rows) const {
    constexpr std::int64_t kMostBytes = 32 << 20;
    std::packaged_task<Stretch()> task([rows = std::move(rows)] mutable {
      Stretch stretch{.rest = std::move(rows)};
      for (std::int64_t bytes = 0; stretch.rest && bytes < kMostBytes;) {
        std::shared_ptr<arrow::RecordBatch> batch = stretch.rest->Next();
        if (!batch) stretch.rest.reset();
        if (!batch || batch->num_rows() == 0) continue;
        bytes += arrow::util::TotalBufferSize(*batch) + batch->num_rows();
        stretch.batches.push_back(std::move(batch));
      }
      return stretch;
    });
    std::future<Stretch> result = task.get_future();
    context_.executor->Submit(std::move(task));
    return result;
  }

  const std::shared_ptr<const Table> table_;
  const std::unique_ptr<ScanPlan> plan_;
  const Context context_;
  const std::size_t width_ = std::min(2 * CoreCount(), 16);
  Scanner scanner_;
  std::deque<std::future<Stretch>> decoding_;
  std::deque<std::shared_ptr<arrow::RecordBatch>> ready_;
};

}  // namespace

std::unique_ptr<RowSource> ReadPlan(std::shared_ptr<const Table> table, std::unique_ptr<ScanPlan> plan,
                                    std::vector<int> columns, const Context& context,
                                    std::int64_t read_ahead) {
  return std::make_unique<PlanRows>(std::move(table), std::move(plan), std::move(columns), context,
                                    read_ahead);
}

}  // namespace lochan

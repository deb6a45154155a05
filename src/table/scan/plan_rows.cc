#include "table/scan/plan_rows.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <numeric>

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
    for (const std::future<Chunk>& chunk : decoding_) chunk.wait();
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    context_.ThrowIfCancelled();
    while (ready_.empty()) {
      while (decoding_.size() < width_) {
        std::optional<Scanner::Piece> piece = scanner_.Next();
        if (!piece) break;
        decoding_.push_back(Decode(std::move(piece->rows)));
      }
      if (decoding_.empty()) return nullptr;
      std::future<Chunk> first = std::move(decoding_.front());
      decoding_.pop_front();
      Chunk chunk = first.get();
      if (chunk.rest) decoding_.push_front(Decode(std::move(chunk.rest)));
      ready_ = std::move(chunk.batches);
    }
    std::shared_ptr<arrow::RecordBatch> batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

 private:
  struct Chunk {
    std::deque<std::shared_ptr<arrow::RecordBatch>> batches;
    std::unique_ptr<RowSource> rest;  // Null at the end of the piece.
  };

  std::future<Chunk> Decode(std::unique_ptr<RowSource> rows) const {
    constexpr std::int64_t kMostBytes = 32 << 20;
    std::packaged_task<Chunk()> task([rows = std::move(rows)] mutable {
      Chunk chunk{.rest = std::move(rows)};
      for (std::int64_t bytes = 0; chunk.rest && bytes < kMostBytes;) {
        std::shared_ptr<arrow::RecordBatch> batch = chunk.rest->Next();
        if (!batch) chunk.rest.reset();
        if (!batch || batch->num_rows() == 0) continue;
        bytes += arrow::util::TotalBufferSize(*batch) + batch->num_rows();
        chunk.batches.push_back(std::move(batch));
      }
      return chunk;
    });
    std::future<Chunk> result = task.get_future();
    context_.executor->Submit(std::move(task));
    return result;
  }

  const std::shared_ptr<const Table> table_;
  const std::unique_ptr<ScanPlan> plan_;
  const Context context_;
  const std::size_t width_ = std::min(2 * CoreCount(), 16);
  Scanner scanner_;
  std::deque<std::future<Chunk>> decoding_;
  std::deque<std::shared_ptr<arrow::RecordBatch>> ready_;
};

class GeneratedRows final : public RowSource {
 public:
  explicit GeneratedRows(std::move_only_function<std::shared_ptr<arrow::RecordBatch>()> next)
      : next_(std::move(next)) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    std::shared_ptr<arrow::RecordBatch> batch = has_ended_ ? nullptr : next_();
    has_ended_ = !batch;
    return batch;
  }

 private:
  std::move_only_function<std::shared_ptr<arrow::RecordBatch>()> next_;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<RowSource> RowsFrom(std::move_only_function<std::shared_ptr<arrow::RecordBatch>()> next) {
  return std::make_unique<GeneratedRows>(std::move(next));
}

std::unique_ptr<RowSource> ReadBatches(std::vector<std::shared_ptr<arrow::RecordBatch>> batches) {
  return RowsFrom([batches = std::move(batches), next = std::size_t{0}] mutable {
    return next < batches.size() ? batches[next++] : nullptr;
  });
}

std::unique_ptr<RowSource> ReadAllColumns(std::shared_ptr<const Table> table, std::unique_ptr<ScanPlan> plan,
                                          const Context& context, std::int64_t read_ahead) {
  std::vector<int> columns(table->definition().schema.fields.size());
  std::ranges::iota(columns, 0);
  return ReadPlan(std::move(table), std::move(plan), std::move(columns), context, read_ahead);
}

std::unique_ptr<RowSource> ReadPlan(std::shared_ptr<const Table> table, std::unique_ptr<ScanPlan> plan,
                                    std::vector<int> columns, const Context& context,
                                    std::int64_t read_ahead) {
  return std::make_unique<PlanRows>(std::move(table), std::move(plan), std::move(columns), context,
                                    read_ahead);
}

}  // namespace lochan

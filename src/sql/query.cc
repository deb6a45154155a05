#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "sql/execute.h"
#include "sql/results.h"

namespace lochan {
namespace {

class QueryReader final : public arrow::RecordBatchReader {
 public:
  // It reads up to the first row at once, while the statement can still start again.
  explicit QueryReader(RunningQuery& query)
      : schema_(query.schema()), rows_(query.Rows()), first_(rows_->Next()) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    return Guarded([&] { *batch = first_ ? *std::exchange(first_, std::nullopt) : rows_->Next(); });
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<RowSource> rows_;
  std::optional<std::shared_ptr<arrow::RecordBatch>> first_;
};

}  // namespace

Result Execute(Session& session, const statement::Query& query) {
  const std::unique_ptr<RunningQuery> running = session.Query(query.text);
  return running->has_rows() ? Result{std::make_shared<QueryReader>(*running)} : Result();
}

Result Execute(Session& session, const statement::Explain& explain) {
  Rows lines;
  const std::unique_ptr<RowSource> plans = session.Query(explain.text)->Rows();
  while (const std::shared_ptr<arrow::RecordBatch> batch = plans->Next()) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::string plan = std::get<std::string>(ValueAt(*batch->column(1), row));
      for (const std::string_view line : Split(Trim(plan), '\n')) lines.push_back({std::string(line)});
    }
  }
  return RowsResult({{"plan"}}, lines);
}

}  // namespace lochan

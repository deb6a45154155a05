#include "sql/direct_load.h"

#include <arrow/api.h>

#include <algorithm>

#include "options/memory_shares.h"
#include "storage/stores.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

// Times are left to the query engine, which knows the session's zone and refuses to cut nanoseconds.
bool NeedsNoCast(const Field& stored, const Field& target) {
  return !stored.type.is_nested() && !stored.type.is_timestamp() && stored.type.kind != TypeKind::kTime &&
         stored.type.flavor == DataType::Flavor{} && target.type.flavor == DataType::Flavor{} &&
         stored.type.ToArrow()->Equals(target.type.ToArrow());
}

// The engine has begun to read, and that is done again. So it pays only for large files that are cheap to
// read.
bool IsWorthStartingOver(const ScanPlan& plan) {
  constexpr std::int64_t kLeastBytes = 8 << 20;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < plan.file_count(); ++i) bytes += plan.file(i).size;
  return bytes >= kLeastBytes && !AbilitiesOf(plan.file(0).path).is_remote;
}

class DirectLoad final : public RunningQuery {
 public:
  DirectLoad(Session& session, std::unique_ptr<RunningQuery> query, std::shared_ptr<const Table> files)
      : session_(session), query_(std::move(query)), files_(std::move(files)) {}

  bool has_rows() const override { return true; }
  std::shared_ptr<arrow::Schema> schema() const override { return query_->schema(); }
  bool has_plain_type(int column) const override { return query_->has_plain_type(column); }
  std::unique_ptr<RowSource> Rows() override { return query_->Rows(); }

  std::unique_ptr<RowSource> RowsAs(std::vector<Field> targets) override {
    std::unique_ptr<ScanPlan> plan =
        std::ranges::equal(files_->definition().schema.fields, targets, NeedsNoCast) ? files_->Plan({})
                                                                                     : nullptr;
    if (!plan || !IsWorthStartingOver(*plan)) return query_->RowsAs(std::move(targets));
    query_->Rows().reset();  // This ends the engine's work.
    return RowsFrom([schema = ToArrowSchema(targets),
                     rows = ReadAllColumns(files_, std::move(plan), session_.context(),
                                           MemoryShares(session_.settings()).read_ahead)] {
      const std::shared_ptr<arrow::RecordBatch> batch = rows->Next();
      return batch ? arrow::RecordBatch::Make(schema, batch->num_rows(), batch->columns()) : nullptr;
    });
  }

 private:
  Session& session_;
  const std::unique_ptr<RunningQuery> query_;
  const std::shared_ptr<const Table> files_;
};

}  // namespace

std::unique_ptr<RunningQuery> WithDirectLoad(Session& session, std::unique_ptr<RunningQuery> query,
                                             std::shared_ptr<const Table> files) {
  return std::make_unique<DirectLoad>(session, std::move(query), std::move(files));
}

}  // namespace lochan

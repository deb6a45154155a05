#include "sql/api/plan.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "sql/parser/parse_clauses.h"
#include "table/kinds.h"
#include "table/results.h"

namespace lochan {
namespace {

Result Summarize(const ScanPlan* plan) {
  const std::size_t files = plan != nullptr ? plan->file_count() : 0;
  std::vector<char> used;
  std::int64_t pairs = 0;
  for (std::size_t i = 0; i < files; ++i) {
    for (const std::uint32_t number : plan->deletes(i)) {
      if (number >= used.size()) used.resize(2 * std::size_t{number} + 1);
      used[number] = 1;
      ++pairs;
    }
  }
  const DataType count{TypeKind::kBigInt};
  return RowsResult({{"data_files", count}, {"delete_files", count}, {"pairs", count}},
                    {{static_cast<std::int64_t>(files), std::int64_t{std::ranges::count(used, 1)}, pairs}});
}

// Streams the list in batches. It can be large, since a delete file's path is repeated for each data file
// that it applies to.
class FileListReader final : public arrow::RecordBatchReader {
 public:
  FileListReader(std::shared_ptr<const Table> table, std::shared_ptr<const ScanPlan> plan)
      : table_(std::move(table)), plan_(std::move(plan)) {}

  std::shared_ptr<arrow::Schema> schema() const override {
    return arrow::schema(
        {arrow::field("file", arrow::utf8()), arrow::field("deletes", arrow::list(arrow::utf8()))});
  }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    return Guarded([&] { *batch = NextBatch(); });
  }

 private:
  std::shared_ptr<arrow::RecordBatch> NextBatch() {
    constexpr std::int64_t kPathsPerBatch = 16384;
    arrow::StringBuilder files;
    const auto paths = std::make_shared<arrow::StringBuilder>();
    arrow::ListBuilder deletes(arrow::default_memory_pool(), paths);
    for (; plan_ && next_ < plan_->file_count() && files.length() + paths->length() < kPathsPerBatch;
         ++next_) {
      std::vector<std::string> sorted;
      for (const std::uint32_t number : plan_->deletes(next_)) sorted.push_back(plan_->delete_path(number));
      std::ranges::sort(sorted);
      Check(files.Append(plan_->file(next_).path));
      Check(deletes.Append());
      Check(paths->AppendValues(sorted));
    }
    const std::int64_t rows = files.length();
    return rows == 0
               ? nullptr
               : arrow::RecordBatch::Make(schema(), rows, {Unwrap(files.Finish()), Unwrap(deletes.Finish())});
  }

  std::shared_ptr<const Table> table_;
  std::shared_ptr<const ScanPlan> plan_;
  std::size_t next_ = 0;
};

std::shared_ptr<const Table> OpenTarget(const Session& session, std::string_view target) {
  const bool is_path = target.contains('/') || target.ends_with(".json") || target.ends_with(".gz") ||
                       target == "." ||
                       (!session.default_catalog().has_catalog() && session.attachments().empty());
  if (!is_path) return session.OpenForQuery({ParseTableName(target)});
  return session.OpenForQuery({.path = std::string(target), .kind = &KindAt(*session.storage(), target)});
}

}  // namespace

Result PlanScan(Session& session, std::string_view target, const PlanOptions& options) {
  std::shared_ptr<const Table> table = OpenTarget(session, target);
  std::shared_ptr<const ScanPlan> plan =
      options.where.empty() ? table->Plan({}) : session.engine().PlanWhere(table, options.where);
  return options.summary ? Summarize(plan.get())
                         : Result{std::make_shared<FileListReader>(std::move(table), std::move(plan))};
}

}  // namespace lochan

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {

Result Execute(Session& session, const statement::Query& query) {
  const std::unique_ptr<RunningQuery> running = session.Query(query.text);
  return running->has_rows() ? StreamResult(running->schema(), running->Rows()) : Result();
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

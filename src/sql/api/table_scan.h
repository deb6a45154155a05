#pragma once

#include "session/session.h"

/// Reading a table without a statement: at once, or as tasks for other processes.
namespace lochan {

struct ScanRequest {
  TableSource source;
  std::optional<std::vector<std::string>> columns;  ///< Nothing for all.
  std::string where;                                ///< A condition in SQL, or empty.
};

std::shared_ptr<arrow::Schema> SchemaOf(const Session& session, const ScanRequest& request);

/// The rows have the table's types, and must be read before the session's next statement.
Result Scan(Session& session, const ScanRequest& request);

/// The same, as a part of the running statement.
Result StartScan(Session& session, const ScanRequest& request);

struct ScanTask {
  std::vector<std::string> files;
  std::int64_t size = 0;
  std::string packed;  ///< For ReadTask(). It holds no secret.
};

/// Groups small files into tasks of up to `task_size` bytes, and splits a larger file by its row groups.
std::vector<ScanTask> SplitScan(Session& session, const ScanRequest& request, std::int64_t task_size);

/// It lists nothing, and asks the catalog only for credentials.
Result ReadTask(Session& session, std::string_view packed);

}  // namespace lochan

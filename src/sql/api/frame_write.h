#pragma once

#include "session/session.h"
#include "sql/api/table_scan.h"
#include "table/partition_clause.h"
#include "table/scan/frame.h"

/// Writing a program's rows: at once, or staged by many workers. Columns go by name.
namespace lochan {

struct WriteRequest {
  bool overwrite = false;
  /// Keys that the frame may leave out. If it has them, they must have these values.
  PartitionSpec partition;
  std::optional<bool> dynamic;
  std::string commit_id;
};

WriteSummary WriteFrame(Session& session, const TableReference& name, const WriteRequest& request,
                        const Frame& frame);

/// The scan and the write are one statement, so it fails or runs again if the rows that it replaces change
/// meanwhile.
WriteSummary WriteScan(Session& session, const TableReference& name, const WriteRequest& request,
                       const ScanRequest& scan);

/// A Hive-style directory that no catalog knows.
struct Dataset {
  std::string location;
  std::vector<std::string> partition_keys;
  std::string format;
  Properties properties;
};

WriteSummary WriteDataset(Session& session, const Dataset& dataset, const WriteRequest& request,
                          const Frame& frame);

// What follows is a SharedWrite for callers in other processes. Each step's result is packed into bytes that
// can be sent between them, and that hold no credentials.

struct BegunWrite {
  std::string id;
  std::string packed;
};

struct StagedPart {
  std::int64_t rows = 0;
  std::string packed;
};

/// `sample` is optional, and has the columns that the workers will give.
BegunWrite BeginWrite(Session& session, const TableReference& name, const WriteRequest& request,
                      const Frame* sample);
StagedPart StageFrame(Session& session, std::string_view write, std::int32_t task, const Frame& frame);
/// `must_cover` is as in WriteMode.
WriteSummary CommitWrite(Session& session, std::string_view write, const std::vector<std::string>& parts,
                         bool must_cover = false);
void AbortWrite(Session& session, std::string_view write);

}  // namespace lochan

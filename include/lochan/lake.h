#pragma once

#include <arrow/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lochan/cancellation.h"
#include "lochan/error.h"
#include "lochan/listener.h"
#include "lochan/variable.h"
#include "lochan/write_summary.h"

namespace lochan {

class Session;

struct LakeOptions {
  /// A directory, `s3://bucket/prefix` or `oss://bucket/prefix`. Without one, only files can be queried. A
  /// REST catalog needs none, or the name by which its server knows it. For a Hive metastore it is optional.
  std::string warehouse;
  /// `sqlite:FILE`, `postgresql://...`, `mysql://...`, `http(s)://...`, `thrift://...` or `filesystem`. If
  /// empty: SQLite inside a local warehouse, `filesystem` on an object store.
  std::string catalog;
  /// Connection options, and the session's first settings. An unknown key is refused.
  std::map<std::string, std::string> options;
  /// Statements say what they would change, and change nothing.
  bool dry_run = false;
  /// Makes a run safe to repeat. Each table's writes are numbered under this key, and a write whose number
  /// has already been committed is skipped. A different write with such a number is refused. At most 100
  /// bytes.
  std::string commit_id;
  /// Both are optional, and must outlive the lake.
  Listener* listener = nullptr;
  const Cancellation* cancellation = nullptr;
  /// The session's first variables.
  Variables variables;
};

struct WaitOptions {
  /// Without a timeout, Wait() never gives up. With zero, it checks once.
  std::optional<std::chrono::milliseconds> timeout;
  /// Only a marker written after this counts, by the store's clock, in milliseconds since 1970.
  std::optional<std::int64_t> newer_than_millis;
  /// If set, a partition may have only leading keys, or none, and this many of those under it must be done.
  std::optional<std::int64_t> count;
};

struct PlanOptions {
  /// A condition in SQL to prune by. Empty for all files.
  std::string where;
  /// Returns one row of counts (`data_files`, `delete_files` and `pairs`), instead of a row of `file` and
  /// `deletes` for each data file.
  bool summary = false;
};

struct RecoverOptions {
  /// Abandons a commit that cannot be finished, which can lose rows.
  bool abandon = false;
  /// Treats any job that has been silent this long as dead, and frees its lock.
  std::optional<std::chrono::milliseconds> older_than;
};

/// One thing that recovery did, or in a dry run would do.
struct RecoveryStep {
  std::string table;
  std::string action;  ///< `finish`, `abort`, `abandon`, `stop`, `sweep`, `unlock`, `wait` or `leave`.
  std::string detail;
};

/// What a statement gives back.
struct Result {
  /// Null for a statement without rows. A query's rows are computed as they are read, and must be read before
  /// the next statement and while the lake lives.
  std::shared_ptr<arrow::RecordBatchReader> rows;
  /// Set if the statement published a write.
  std::optional<WriteSummary> write;
  /// A sentence for a person, if there is more to say.
  std::string note;

  /// The next batch of `rows`, or null at the end. Unlike the reader, it reports failure by throwing Error.
  std::shared_ptr<arrow::RecordBatch> Next() const;
};

/// A session with one warehouse and its catalog. Use it from one thread at a time; any number of lakes can
/// work side by side. Every failure is thrown as Error.
class Lake {
 public:
  /// Checks the options. It stores nothing, and does not connect yet.
  explicit Lake(const LakeOptions& options);
  Lake(Lake&&) noexcept;
  Lake& operator=(Lake&&) noexcept;
  ~Lake();

  /// Runs exactly one statement. Its `parameters` come before the session's variables.
  Result Sql(std::string_view statement, const Variables& parameters = {});

  /// Runs statements separated by `;`, stopping at the first that fails. Each result goes to `on_result`
  /// with its statement's text, before the next statement starts.
  void Script(std::string_view script,
              const std::function<void(std::string_view statement, Result&)>& on_result);

  /// Returns once all the partitions, each written `dt=2026-05-01,hh=3`, are marked done; for a table without
  /// partitions, give none. Throws kTimedOut. It waits through an outage of the catalog or the store, and
  /// throws that failure if it lasts to the timeout. It throws at once if it is denied, or if a commit to
  /// those partitions has lost its writer.
  void Wait(std::string_view table, const std::vector<std::string>& partitions,
            const WaitOptions& options = {});

  /// The files that a scan would read, of a table in the catalog or of the Paimon or Iceberg table at a path.
  /// No data is read.
  Result Plan(std::string_view table_or_path, const PlanOptions& options = {});

  /// Finishes or undoes the commits that dead writers left open, and removes what they staged: in one table,
  /// or with an empty name in all. Throws if a commit cannot be finished.
  void Recover(std::string_view table, const RecoverOptions& options,
               const std::function<void(const RecoveryStep&)>& on_step);

 private:
  friend class StatisticsCollector;

  std::unique_ptr<Session> session_;
};

}  // namespace lochan

#pragma once

// Arrow's declaration of the C data interface must come before DuckDB's copy of it.
#include <arrow/c/abi.h>

#include <atomic>
#include <duckdb.hpp>
#include <duckdb/planner/table_filter.hpp>
#include <mutex>
#include <set>

#include "base/errors.h"
#include "format/parquet/page_checker.h"
#include "session/query_engine.h"
#include "sql/duckdb/result_chunks.h"

/// What the files that include DuckDB share.
namespace lochan {

/// The state behind DuckDB's callbacks, for the query that is running.
class Bridge {
 public:
  Bridge(QueryEngine::Resolver resolve, QueryEngine::Globber glob, std::shared_ptr<Storage> storage,
         const Context& context)
      : resolve(std::move(resolve)), glob(std::move(glob)), storage(std::move(storage)), context(context) {}

  const QueryEngine::Resolver resolve;
  const QueryEngine::Globber glob;
  const std::shared_ptr<Storage> storage;
  const Context context;
  std::int64_t read_ahead = 0;
  bool cuts_nanoseconds = false;
  bool repeatable = true;
  /// The column flow of the last query, if `traces_columns` is set.
  ColumnFlow flow;
  bool traces_columns = false;
  std::atomic<bool> has_read_pipe = false;
  /// The tables that the query names without their database.
  std::set<std::string> unqualified;
  QueryEngine::FileResolver resolve_file;
  QueryEngine::MacroFinder find_macro;
  std::string database;  ///< The current one.
  /// The stored views whose queries are being bound, the innermost last.
  std::vector<std::shared_ptr<const View>> views;

  /// Opens a table, by a name in the query or in the view that is being bound.
  std::shared_ptr<const Table> Resolve(TableSource source) const {
    if (!views.empty()) source.named_by = views.back().get();
    return resolve(source);
  }

  /// The tables that the query names. A scan refers to its table by position.
  std::vector<std::shared_ptr<const Table>> tables;
  /// For each table, the last scan plan that DuckDB asked to have described, as for EXPLAIN.
  std::map<const Table*, std::shared_ptr<const ScanPlan>> plans;
  /// Why the last name that was looked up is not a lake table. DuckDB may still find a file of that name.
  std::optional<Error> missing_table;

  /// Held while a table is planned during the query, on one of DuckDB's threads.
  std::mutex planning;

  /// Runs a callback's body. DuckDB keeps only the text of an exception, so the Error is kept here.
  template <typename Body>
  auto Guard(const Body& body) {
    try {
      return body();
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = error;
      throw duckdb::IOException(std::string(error.what()));
    }
  }

  /// Objects that this query has seen, so that opening one takes no request.
  void Remember(const FileInfo& file);
  std::optional<FileInfo> Recall(const std::string& path);

  /// DuckDB's Parquet reader does not look at checksums, so every read of a file is passed here to be
  /// verified. `describe` is called once for each path.
  void CheckPages(const std::string& path, const std::function<FileInfo()>& describe, std::int64_t offset,
                  std::string_view bytes);

  /// Forgets all about the last query.
  void Reset();

  std::optional<Error> TakeFailure() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(failure_, std::nullopt);
  }

  /// Throws what DuckDB reported as an Error. `position` maps an offset in the query to words that point at
  /// it.
  [[noreturn]] void Throw(const duckdb::ErrorData& error,
                          const std::function<std::string(std::size_t)>& position = {});

 private:
  std::mutex mutex_;
  std::optional<Error> failure_;
  std::map<std::string, FileInfo> objects_;
  std::map<std::string, std::shared_ptr<PageChecker>> checkers_;
};

inline const std::string& TextOf(const duckdb::Identifier& name) { return name.GetIdentifierName(); }

/// Carries the bridge to a callback, as the `Base` that DuckDB hands it.
template <typename Base>
struct WithBridge final : Base {
  explicit WithBridge(Bridge& bridge) : bridge(bridge) {}
  Bridge& bridge;
};

/// Lets queries name lake tables. Call AddTableLookup() before the database opens, and AddTableScan() after.
void AddTableLookup(duckdb::DBConfig& config, Bridge& bridge);
void AddTableScan(duckdb::Connection& connection, Bridge& bridge);
bool IsTableScan(const duckdb::LogicalGet& scan);

/// DuckDB casts text to the type that it is compared with, so `n = '1.5'` would hold where an integer is 2.
/// Give it a plan that has not been optimised.
void RefuseRoundedText(duckdb::LogicalOperator& plan);

/// Has each call that reads the clock clear Bridge::repeatable. DuckDB may replace such a call by its value
/// as it binds it, so the plan does not show it.
void WatchClockCalls(duckdb::Connection& connection, Bridge& bridge);

/// Whether the binder has added the cast, which then has no position of its own in the text of the query.
bool IsImplicit(const duckdb::Expression& cast);

/// What a cast converts. Null if the expression is no cast.
const duckdb::Expression* OperandOfCast(const duckdb::Expression& expression);

/// Has each join tell the scans on its larger side which keys it has found on its smaller one.
void PruneByJoinKeys(duckdb::DBConfig& config);

/// The plan of a stored view's query, with its columns bound to `index` and named in `names`.
duckdb::unique_ptr<duckdb::LogicalOperator> BindView(Bridge& bridge, duckdb::Binder& outer,
                                                     const std::shared_ptr<const View>& view,
                                                     duckdb::TableIndex index,
                                                     duckdb::vector<duckdb::Identifier>& names);

/// Registers `table_changes(name, from [, to])`.
void AddTableChanges(duckdb::Connection& connection, Bridge& bridge);

/// The table that a scan of lochan's reads; else null.
const Table* TableOfScan(const duckdb::LogicalGet& scan);

ColumnFlow TraceColumns(duckdb::LogicalOperator& plan);

/// Lets DuckDB's file readers reach object stores.
duckdb::unique_ptr<duckdb::FileSystem> MakeObjectFileSystem(Bridge& bridge);

/// DuckDB's local file system, with lochan's checks.
duckdb::unique_ptr<duckdb::FileSystem> MakeLocalFileSystem(Bridge& bridge);

/// Replaces DuckDB's gzip and zstd readers. Call it after DuckDB has registered its own.
void AddDecompressors(duckdb::FileSystem& files, Bridge& bridge);

/// Refuses to cut the nanoseconds off a column's instants.
[[noreturn]] void FailNanoseconds(std::string_view column);

/// Translates as many of a scan's conditions as possible, and adds them to `filter`. DuckDB still applies
/// them all itself.
void PushDown(duckdb::ClientContext& context, const duckdb::LogicalGet& scan,
              const duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions,
              const TableSchema& schema, ScanFilter& filter);
/// Adds what a join has found out about the keys in `column` to `filter`.
void AddJoinKeys(const duckdb::TableFilter& keys, int column, const TableSchema& schema, Filter& filter);

std::unique_ptr<RunningQuery> MakeRunningQuery(std::unique_ptr<ResultChunks> result,
                                               duckdb::ClientContext& context, Bridge& bridge);

}  // namespace lochan

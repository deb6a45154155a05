#pragma once

#include "base/tasks/context.h"
#include "catalog/view.h"
#include "session/column_flow.h"
#include "session/names.h"
#include "table/table.h"
#include "table/table_version.h"

namespace lochan {

/// How the message of a query that needs more than its share of `memory-limit` starts.
inline constexpr std::string_view kOutOfMemory = "The query ran out of memory";

/// DuckDB's function of this name knows only its own schemas, so the session supplies it as a stored macro.
inline constexpr std::string_view kCurrentSchemaFunction = "current_schema";

/// A running query. Its rows can be taken once, and only until the engine starts another.
class RunningQuery {
 public:
  virtual ~RunningQuery() = default;

  /// False for a statement such as CREATE TEMPORARY VIEW.
  virtual bool has_rows() const = 0;

  /// The schema of Rows(). A DECIMAL(38, 0) that stands for a wide integer is marked by MarkAsInteger().
  virtual std::shared_ptr<arrow::Schema> schema() const = 0;
  /// Whether SQL compares a column's values as schema() suggests. Not so for a UUID, or text with a
  /// collation.
  virtual bool has_plain_type(int column) const = 0;
  virtual std::unique_ptr<RowSource> Rows() = 0;

  /// The rows, with each column cast to its field in `targets`. A failed cast names the row and the column.
  virtual std::unique_ptr<RowSource> RowsAs(std::vector<Field> targets) = 0;
};

/// A table that a query reads: one in the catalog, or else the one at a path.
struct TableSource {
  TableReference name;
  std::optional<std::string> path;
  const TableKind* kind = nullptr;  ///< Of the table at `path`.
  std::optional<TableVersion> version;
  const View* named_by = nullptr;  ///< The stored view whose query has the name, if any.
};

/// Runs DuckDB's SQL over lake tables and files.
class QueryEngine {
 public:
  /// Opens a table that a query names. Throws kNotFound if there is none, and IsAView for a view.
  using Resolver = std::function<std::shared_ptr<const Table>(const TableSource&)>;

  /// A Globber lists the files that match a pattern, using `list` if that is set. It returns only data files.
  /// Within a directory table, it returns all or none of each commit's files.
  using FileLister = std::function<std::vector<FileInfo>()>;
  using Globber = std::function<std::vector<FileInfo>(const std::string& pattern, const FileLister& list)>;

  /// Starting takes a noticeable time, so sessions do it only when they must.
  static std::unique_ptr<QueryEngine> Start(Resolver resolve, Globber glob, std::shared_ptr<Storage> storage,
                                            const Context& context);
  using Starter = decltype(Start);
  virtual ~QueryEngine() = default;

  /// Applies the session's options that concern queries.
  virtual void Configure(const Options& settings) = 0;

  /// Opens a file that a query names; null leaves it to DuckDB's readers.
  using FileResolver = std::function<std::shared_ptr<const Table>(const std::string& path)>;

  /// What a query's names mean.
  struct Scope {
    std::string database;
    FileResolver resolve_file;
    /// Whether last_flow() is wanted.
    bool traces_columns = false;
  };

  /// The result must not outlive the engine.
  virtual std::unique_ptr<RunningQuery> Run(const QueryText& text, Scope scope) = 0;

  /// Valid until the next query.
  virtual const ColumnFlow& last_flow() const = 0;

  /// `text` is the query. Its table names keep the meaning that they have now, even if the current database
  /// changes.
  virtual void CreateView(const QueryText& before_as, const QueryText& text, Scope scope) = 0;

  /// Gives what follows a stored macro's name in its CREATE MACRO. Each query asks anew.
  using MacroFinder = std::function<std::optional<std::string>(const std::string& name)>;
  virtual void FindMacrosWith(MacroFinder find) = 0;
  /// Whether a function of that name is DuckDB's, or one of Spark's that lochan adds.
  virtual bool IsBuiltIn(const std::string& function) = 0;
  /// Makes or replaces a temporary macro. `definition` is what follows its name.
  virtual void CreateMacro(const std::string& name, const QueryText& definition, Scope scope) = 0;

  enum class Temporary : std::uint8_t { kView, kMacro };
  virtual bool HasTemporary(Temporary what, const std::string& name) = 0;
  virtual void DropTemporary(Temporary what, const std::string& name) = 0;

  /// Whether a query has opened a pipe since the last call.
  virtual bool TakeHasReadPipe() = 0;

  /// The plan that `SELECT * FROM table WHERE condition` would scan. Null if the condition is never true.
  virtual std::shared_ptr<const ScanPlan> PlanWhere(std::shared_ptr<const Table> table,
                                                    std::string_view condition) = 0;

  /// Whether the last query read one table at most, and asked for neither the time nor a random number.
  virtual bool was_repeatable() const = 0;

  /// Reads the columns `fields` of the table's rows that meet the condition, with the table's types.
  virtual std::unique_ptr<RowSource> ReadWhere(std::shared_ptr<const Table> table,
                                               const std::vector<Field>& fields,
                                               std::string_view condition) = 0;

  /// Changes one of DuckDB's own settings, or resets it if there is no `value`.
  virtual void Set(const std::string& key, const std::optional<std::string>& value) = 0;
};

}  // namespace lochan

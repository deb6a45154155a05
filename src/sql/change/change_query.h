#pragma once

#include "session/session.h"
#include "sql/change/sql_builder.h"
#include "sql/parser/statement.h"
#include "table/change/row_change.h"

namespace lochan {

/// The one query that finds what a DELETE, an UPDATE or a MERGE changes, for a table of any kind.
///
/// It is a UNION ALL with a branch for each action. Each assignment has a column of its own there, which is
/// null in the other branches. So no value is converted to another branch's type before it is cast to its
/// column's.
class ChangeQuery {
 public:
  /// `alias` is the name by which the statement's expressions know the table.
  ChangeQuery(Session& session, RowChange& change, std::string alias, RowIds::Unit unit = RowIds::Unit::kRow);

  /// The table for a FROM clause, with its alias.
  std::string Target() const;

  /// Checks a condition of the statement, and has the files' columns in it read as the types of those that
  /// they are compared with.
  void NoteCondition(const std::optional<QueryText>& condition);

  /// The columns that tell its rows apart, with commas between them.
  std::string Identity() const;

  /// An expression that names one of its rows in a message: by the primary key, or else by the columns of the
  /// table that `condition` has.
  std::string NameOfRow(const std::optional<QueryText>& condition) const;

  /// Sets what comes before the first branch.
  void With(SqlBuilder definitions) { with_ = std::move(definitions); }

  /// Adds a branch. `from` starts with FROM, and selects the rows that the action is for. `*` takes its
  /// values from the alias `source`. If `conflict` is given and is not null for a row, the statement fails
  /// and shows it.
  void Add(const statement::RowAction& action, SqlBuilder from, const std::string& source = "",
           const std::string& conflict = "");

  /// Adds a branch that only fails the statement if it has a row, and shows `conflict`.
  void AddConflicts(const std::string& conflict, SqlBuilder from);

  /// Takes those branches out, and says whether there were any. Without a primary key RowChange finds such a
  /// conflict too, at no cost, but cannot say which row it is.
  bool DropConflicts();

  const InputHints& hints() const { return hints_; }

  /// The same, with every name that the query has.
  InputHints HintsWithNames() const;

  /// The table's columns that the query may read, with any hidden one.
  std::vector<Field> ColumnsRead() const { return ColumnsReadBy(Sql()); }
  std::vector<Field> ColumnsReadBy(const SqlBuilder& sql) const;

  RowChange::Actions actions() const;

  /// Has Target() stand for the table again, after another query has used that name.
  void UseWholeTarget() const;

  /// As Start(), but on some of the table's rows, which need only have ColumnsRead().
  ChangeSource StartOn(const std::shared_ptr<const Table>& target);

  /// Starts the query. The result must not outlive this.
  ChangeSource Start();

 private:
  struct Branch {
    std::optional<statement::RowAction::Kind> kind;  ///< Nothing if it only finds conflicts.
    SqlBuilder from;
    std::map<int, SqlBuilder> values;  ///< By the query's column.
    /// The query's columns that make its ChangedRows. In `added`, -1 is for a column that gets its default.
    std::vector<int> removed;
    std::vector<int> added;
  };

  /// Has a column of a CSV or JSON file read as the type of that column of the table, unless it has one
  /// already.
  void ReadAs(std::string_view name, int column);
  std::unique_ptr<RunningQuery> Bind(const QueryText& sql, const Table& target);
  int OldValue(Branch& branch, int column);
  int NewValue(Branch& branch, int column, SqlBuilder value);
  std::map<int, SqlBuilder> ValuesOf(const statement::RowAction& action, const std::string& source);
  std::string ColumnOfTarget(std::string_view name) const;
  void RefuseTakenKeys(const RowChange::MovedRows& rows) const;
  SqlBuilder Sql() const;
  ChangedRows RowsOf(const Branch& branch, const arrow::RecordBatch& rows) const;

  Session& session_;
  RowChange& change_;
  const WritableTable& table_;
  const std::shared_ptr<const Table> target_;
  const std::string alias_;
  SqlBuilder with_;
  std::vector<Branch> branches_;
  std::vector<Field> columns_;      ///< The query's, as they are cast.
  std::map<int, int> old_columns_;  ///< Which of those has the old value of a column of the table.
  InputHints hints_;
};

}  // namespace lochan

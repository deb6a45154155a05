#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schema/data_type.h"
#include "session/names.h"
#include "table/lifecycle/new_table.h"
#include "table/partition_clause.h"

/// Statements as parsed. They refer to the script's text, which must outlive them.
namespace lochan {

namespace statement {

struct Query {
  QueryText text;
};

struct CreateView {
  std::string name;
  QueryText head;  ///< Up to AS.
  QueryText query;
};

struct Explain {
  QueryText text;
};

struct Insert {
  TableReference table;
  bool overwrite = false;
  PartitionSpec partition;
  std::vector<std::string> columns;
  bool by_name = false;
  QueryText query;
  std::optional<QueryText> replace_where;
};

/// The table whose rows a statement changes.
struct Target {
  TableReference table;
  std::string alias;  ///< Without one, the table's name.
};

struct Assignment {
  std::string column;
  QueryText value;
};

/// What becomes of the rows that a statement, or one clause of a MERGE, selects.
struct RowAction {
  enum class Kind : std::uint8_t { kInsert, kUpdate, kDelete };
  Kind kind = Kind::kDelete;
  /// Empty for `*`, which takes each of the table's columns from the source. An INSERT without a list of
  /// columns has no names here.
  std::vector<Assignment> assignments;
};

struct Delete {
  Target target;
  std::optional<QueryText> condition;
};

struct Update {
  Target target;
  RowAction action;
  std::optional<QueryText> from;
  std::optional<std::string> from_alias;  ///< Set if FROM has one source, and no join.
  std::optional<QueryText> condition;
};

struct Merge {
  enum class Match : std::uint8_t { kMatched, kNotMatched, kNotMatchedBySource };
  struct Clause {
    Match match = Match::kMatched;
    std::optional<QueryText> condition;
    RowAction action;
  };

  Target target;
  QueryText source;  ///< With its alias.
  std::string source_alias;
  QueryText on;
  std::vector<Clause> clauses;
};

struct CreateDatabase {
  std::string name;
  bool if_not_exists = false;
  std::string comment;
};

struct DropDatabase {
  std::string name;
  bool if_exists = false;
  bool cascade = false;
};

struct ShowDatabases {
  std::optional<std::string> pattern;
};

struct DescribeDatabase {
  std::string name;
};

struct Use {
  std::string name;
};

struct CreateTable {
  TableReference table;
  bool if_not_exists = false;
  std::vector<Field> columns;
  std::vector<std::string> partition_keys;
  std::vector<std::string> primary_keys;
  std::string format;
  std::optional<std::string> location;
  std::string comment;
  Properties properties;
  std::optional<QueryText> query;
  bool or_replace = false;
};

struct DropTable {
  TableReference table;
  bool if_exists = false;
};

struct ShowTables {
  std::string database;
  std::optional<std::string> pattern;
};

struct DescribeTable {
  TableReference table;
  bool extended = false;
};

struct ShowCreateTable {
  TableReference table;
};

struct ShowProperties {
  TableReference table;
};

/// With no key it lists the settings, and with no value it shows one.
struct Set {
  std::string key;
  std::optional<std::string> value;
};

struct Reset {
  std::string key;
};

struct ShowPartitions {
  TableReference table;
  PartitionSpec partition;
};

struct AddPartitions {
  TableReference table;
  bool if_not_exists = false;
  std::vector<NewPartition> items;
};

/// `dt < '2026-01-01'`
struct PartitionComparison {
  PartitionTerm term;
  std::string relation;  ///< `=`, `<`, `<=`, `>`, `>=` or `<>`.
};

struct DropPartitions {
  TableReference table;
  bool if_exists = false;
  std::vector<PartitionSpec> specs;
  std::vector<std::vector<PartitionComparison>> ranges;  ///< The clauses that have more than `=`.
};

struct Repair {
  TableReference table;
  bool add = true;
  bool drop = false;
};

struct Truncate {
  TableReference table;
  PartitionSpec partition;
};

struct Analyze {
  TableReference table;
  PartitionSpec partition;
  bool noscan = false;
};

/// A procedure of `sys`, with the arguments that were given, by name.
struct Call {
  std::string procedure;
  TableReference table;
  std::map<std::string, std::string, std::less<>> arguments;
};

struct SetProperties {
  TableReference table;
  Properties properties;
};

struct UnsetProperties {
  TableReference table;
  bool if_exists = false;
  std::vector<std::string> keys;
};

struct AddColumns {
  TableReference table;
  std::vector<Field> columns;
};

struct RenameColumn {
  TableReference table;
  std::string column;
  std::string to;
};

struct DropColumns {
  TableReference table;
  bool if_exists = false;
  std::vector<std::string> columns;
};

struct WidenColumn {
  TableReference table;
  std::string column;
  DataType type;
};

struct AddConstraint {
  TableReference table;
  std::string name;
  QueryText condition;
};

struct DropConstraint {
  TableReference table;
  bool if_exists = false;
  std::string name;
};

struct DescribeHistory {
  TableReference table;
  std::optional<std::int32_t> limit;
};

struct Restore {
  TableReference table;
  std::optional<QueryText> condition;
  std::string version;            ///< A number, or a tag's name.
  std::optional<QueryText> time;  ///< Instead of `version`.
};

struct Vacuum {
  TableReference table;
  std::optional<std::chrono::milliseconds> retain;
};

struct Optimize {
  /// `ts DESC`
  struct SortKey {
    std::string column;
    std::string direction;  ///< With any NULLS FIRST or LAST; or empty.
  };

  TableReference table;
  std::optional<QueryText> condition;
  std::vector<SortKey> order;
  bool is_zorder = false;
};

struct RenameTable {
  TableReference table;
  TableReference to;
};

}  // namespace statement

using Statement = std::variant<
    statement::Query, statement::Explain, statement::Insert, statement::CreateDatabase,
    statement::DropDatabase, statement::ShowDatabases, statement::DescribeDatabase, statement::Use,
    statement::CreateTable, statement::DropTable, statement::ShowTables, statement::DescribeTable,
    statement::ShowCreateTable, statement::ShowProperties, statement::Set, statement::Reset,
    statement::ShowPartitions, statement::AddPartitions, statement::DropPartitions, statement::Repair,
    statement::Truncate, statement::Call, statement::Analyze, statement::SetProperties,
    statement::UnsetProperties, statement::AddColumns, statement::RenameColumn, statement::DropColumns,
    statement::RenameTable, statement::Delete, statement::Update, statement::Merge, statement::CreateView,
    statement::WidenColumn, statement::AddConstraint, statement::DropConstraint, statement::DescribeHistory,
    statement::Restore, statement::Vacuum, statement::Optimize>;

}  // namespace lochan

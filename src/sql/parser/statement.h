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
#include "table/row_order.h"

/// Statements as parsed. They refer to the script's text, which must outlive them.
namespace lochan {

namespace statement {

struct Query {
  QueryText text;
};

struct CreateTemporaryView {
  std::string name;
  QueryText head;  ///< Up to AS.
  QueryText query;
};

struct CreateView {
  TableReference view;
  bool or_replace = false;
  bool if_not_exists = false;
  std::vector<std::string> columns;  ///< Empty to keep the query's names.
  std::string comment;
  QueryText query;
};

struct DropView {
  bool if_exists = false;
  TableReference view;
};

struct RenameView {
  TableReference view;
  TableReference to;
};

struct CreateMacro {
  bool or_replace = false;
  bool is_temporary = false;
  bool if_not_exists = false;
  std::string name;
  QueryText definition;  ///< From its parameters on.
};

struct DropMacro {
  bool if_exists = false;
  std::string name;
};

struct ShowMacros {};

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

struct Attach {
  bool if_not_exists = false;
  std::string address;
  std::string name;
  Properties options;
};

struct Detach {
  bool if_exists = false;
  std::string name;
};

struct ShowCatalogs {};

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
  std::string within;  ///< A catalog, or a database that has others inside it. Empty for the default catalog.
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
  std::vector<KeyTerm> partition_terms;  ///< All of PARTITIONED BY. `partition_keys` has its plain columns.
};

struct DropTable {
  TableReference table;
  bool if_exists = false;
};

struct ShowTables {
  std::string database;
  std::optional<std::string> pattern;
  bool lists_views = false;  ///< Instead of tables.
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

struct Copy {
  std::variant<TableReference, QueryText> source;
  std::string file;
  Properties options;  ///< The keys are in lower case.
};

struct SetVariable {
  std::string name;
  std::optional<QueryText> expression;  ///< Nothing to unset it.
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

/// FIRST, or AFTER a sibling.
struct Placement {
  std::optional<std::string> after;
};
struct AddColumns {
  struct Item {
    ColumnPath parent;  ///< Empty unless it goes inside another column.
    Field column;
    std::optional<Placement> place;
  };

  TableReference table;
  std::vector<Item> items;
};
/// ALTER COLUMN, for anything but its type.
struct AlterColumn {
  struct DropNotNull {};
  struct Comment {
    std::string text;
  };
  struct Default {
    std::optional<std::string> value;
  };

  TableReference table;
  ColumnPath column;
  std::variant<DropNotNull, Comment, Default, Placement> change;
};
/// ADD, DROP or REPLACE PARTITION FIELD.
struct AlterPartitioning {
  TableReference table;
  std::optional<KeyTerm> dropped;
  std::optional<KeyTerm> added;
};
/// WRITE ORDERED BY, or without terms WRITE UNORDERED.
struct SetSortOrder {
  TableReference table;
  std::vector<KeyTerm> terms;
};

struct RenameColumn {
  TableReference table;
  ColumnPath column;
  std::string to;
};

struct DropColumns {
  TableReference table;
  bool if_exists = false;
  std::vector<ColumnPath> columns;
};

struct WidenColumn {
  TableReference table;
  ColumnPath column;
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
  TableReference table;
  std::optional<QueryText> condition;
  RowOrder order;
};

struct RenameTable {
  TableReference table;
  TableReference to;
  /// The engines that use the table ask `lochan serve` where it is, so its directory need not have its name.
  bool is_served = false;
};

}  // namespace statement

using Statement = std::variant<
    statement::Query, statement::Explain, statement::Insert, statement::CreateDatabase,
    statement::DropDatabase, statement::ShowDatabases, statement::DescribeDatabase, statement::Use,
    statement::CreateTable, statement::DropTable, statement::ShowTables, statement::DescribeTable,
    statement::ShowCreateTable, statement::ShowProperties, statement::Set, statement::SetVariable,
    statement::Copy, statement::Reset, statement::ShowPartitions, statement::AddPartitions,
    statement::DropPartitions, statement::Repair, statement::Truncate, statement::Call, statement::Analyze,
    statement::SetProperties, statement::UnsetProperties, statement::AddColumns, statement::RenameColumn,
    statement::DropColumns, statement::RenameTable, statement::Delete, statement::Update, statement::Merge,
    statement::CreateView, statement::WidenColumn, statement::AddConstraint, statement::DropConstraint,
    statement::DescribeHistory, statement::Restore, statement::Vacuum, statement::Optimize,
    statement::AlterColumn, statement::AlterPartitioning, statement::SetSortOrder, statement::Attach,
    statement::Detach, statement::ShowCatalogs, statement::CreateTemporaryView, statement::DropView,
    statement::RenameView, statement::CreateMacro, statement::DropMacro, statement::ShowMacros>;

}  // namespace lochan

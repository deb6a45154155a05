#pragma once

#include "session/session.h"
#include "sql/parser/statement.h"

namespace lochan {

/// The join of a MERGE, or of an UPDATE ... FROM, between the table and one source.
struct ChangeJoin {
  std::string target_alias;
  QueryText source;  ///< With its alias.
  std::string source_alias;
  QueryText on;
};

/// The pairs of columns that the join equates, whatever else it says: the table's position, and the source's
/// name.
std::vector<std::pair<int, std::string>> EquatedColumns(const WritableTable& table, const ChangeJoin& join);

/// Whether a column of the table and one of a query compare without a conversion that could make different
/// values equal, and are integers, text or dates.
bool ComparesAsItIs(const DataType& key, const RunningQuery& source, int column);

/// What a first look at the source says of the rows that can match. Both conditions are empty if it says
/// nothing.
struct SourceKeys {
  /// On the table's columns. It lets the scan skip partitions, files and row groups.
  std::string of_target;
  /// On the source's. It fails the query at a key that the first look did not see, as when a file has
  /// changed.
  std::string guard;
  std::optional<std::int64_t> row_count;
};

/// Reads the source's columns that the join equates with the table's, unless the source cannot be read twice
/// alike.
SourceKeys FindSourceKeys(Session& session, const WritableTable& table, const ChangeJoin& join,
                          const InputHints& hints);

}  // namespace lochan

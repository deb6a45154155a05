#pragma once

#include "session/session.h"
#include "sql/parser/statement.h"

namespace lochan {

/// What a first look at a MERGE's source says of the rows that can match. Both conditions are empty if it
/// says nothing.
struct SourceKeys {
  /// On the table's columns. It lets the scan skip partitions, files and row groups.
  std::string of_target;
  /// On the source's. It fails the query at a key that the first look did not see, as when a file has
  /// changed.
  std::string guard;
};

/// Reads the source's columns that ON equates with the table's, unless the source cannot be read twice alike.
SourceKeys FindSourceKeys(Session& session, const WritableTable& table, const statement::Merge& merge,
                          const InputHints& hints);

}  // namespace lochan

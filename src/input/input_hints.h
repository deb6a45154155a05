#pragma once

#include <map>
#include <set>

#include "schema/data_type.h"

namespace lochan {

/// What an INSERT knows about where a file's columns will end up, so that each is read as the type of its
/// target column.
struct InputHints {
  /// The target column of each of the file's columns, by LooseName().
  std::map<std::string, Field> by_name;
  /// Those of `by_name` that must have their target's type, as all must in a `whole_file`.
  std::set<std::string> exact;
  /// The columns that `*` fills, in order, if the query selects it from one file.
  std::vector<Field> star;
  /// The columns that a first attempt showed to end up as text. Each is the pattern of its files and its
  /// LooseName().
  std::set<std::pair<std::string, std::string>> as_text;

  /// The LooseName() of each of the table's columns, and of each name in the query. Empty outside an INSERT.
  std::set<std::string> known_names;

  /// The query selects the whole file and does nothing else. A value that does not fit is then reported with
  /// its line, and the columns take the table's spelling of their names.
  bool whole_file = false;
};

}  // namespace lochan

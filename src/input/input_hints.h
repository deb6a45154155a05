#pragma once

#include <map>
#include <set>

#include "schema/data_type.h"

namespace lochan {

/// What an INSERT knows about where a file's columns will end up, so that they are read as what they are for.
struct InputHints {
  /// What the file's columns are bound for, by their LooseName().
  std::map<std::string, Field> by_name;
  /// The columns that `*` fills, in order, if the query selects it from one file.
  std::vector<Field> star;
  /// The columns that a first try has shown to end up as text, each as the pattern of its files and its
  /// LooseName().
  std::set<std::pair<std::string, std::string>> as_text;

  /// The LooseName() of each of the table's columns, and of each name in the query. Empty outside an INSERT.
  std::set<std::string> known_names;

  /// The query is the file and nothing else. A value that does not fit is then reported with its line, and
  /// the columns take the table's spelling of their names.
  bool whole_file = false;
};

}  // namespace lochan

#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>

#include "base/tasks/context.h"
#include "format/text/cell_values.h"
#include "schema/data_type.h"

namespace lochan {

/// Lets a statement that reads all of a large file do so in one pass. The columns' types are then guessed
/// from the first rows, and confirmed by the others as they are read. If the statement fails while the guess
/// is pending, the guess may be at fault, and the statement must run again without one.
struct TypeGuess {
  Context context;  ///< It gets the file's warnings when the guess is confirmed.
  std::atomic<bool> is_pending = false;
};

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
  /// As `whole_file`, and without DISTINCT: the query's rows are the file's.
  bool is_plain_copy = false;
  /// Null if the types may not be guessed.
  std::shared_ptr<TypeGuess> guess;

  /// Whether the file's column of that name must have its target's type.
  bool IsReadExactly(const std::string& name) const {
    return whole_file || (exact.contains(LooseName(name)) && by_name.contains(LooseName(name)));
  }
};

}  // namespace lochan

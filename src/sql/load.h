#pragma once

#include <memory>
#include <vector>

#include "session/session.h"

namespace lochan {

/// A query whose rows are to be stored.
struct Load {
  std::unique_ptr<RunningQuery> query;
  bool is_whole_file = false;  ///< The query reads all of one file, and does nothing else.
};

/// Whether a name is a generated one like `col0` or `column0`. DuckDB gives those to the columns of VALUES,
/// and lochan to those of a file without a header.
bool IsMadeUpName(std::string_view name);

/// Starts the query, reading the columns of its CSV and JSON files as the types of the columns that they
/// fill. Refuses the query if a column that ends up as text would change its spelling, or if a file's column
/// would take another's position without being named. The query fills `targets` in order, or `by_name`; for a
/// new table, `targets` is empty.
Load StartLoad(Session& session, const QueryText& text, const std::vector<Field>& targets = {},
               bool by_name = false);

/// The same for a query that lochan has put together, whose select list gives no hints. It fills `targets` by
/// name.
Load StartLoad(Session& session, const QueryText& text, const std::vector<Field>& targets, InputHints hints);

}  // namespace lochan

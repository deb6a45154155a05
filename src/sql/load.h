#pragma once

#include <memory>
#include <vector>

#include "session/session.h"

namespace lochan {

/// A query whose rows are to be stored.
struct Load {
  std::unique_ptr<RunningQuery> query;
  bool is_whole_file = false;  ///< It is one file's name and nothing else.
};

/// DuckDB names the columns of VALUES so, and lochan those of a file without a header.
bool IsMadeUpName(std::string_view name);

/// Starts the query with the columns of its CSV and JSON files read as what they are bound for. A column that
/// ends up as text keeps its spelling, or the query is refused. So is one that puts a file's column in the
/// place of another without naming it. The query fills `targets` in order, or `by_name`; a new table has
/// none.
Load StartLoad(Session& session, const QueryText& text, const std::vector<Field>& targets = {},
               bool by_name = false);

}  // namespace lochan

#pragma once

#include "table/table.h"

namespace lochan {

using Properties = std::vector<std::pair<std::string, std::string>>;

/// The running query of CREATE TABLE ... AS.
struct QueryRows {
  std::vector<Field> columns;
  /// Gives the rows, cast to these fields. Call it once.
  std::function<std::unique_ptr<RowSource>(std::vector<Field>)> read;
};

/// What CREATE TABLE asks for.
struct NewTable {
  /// With its name, id and location, but without a schema.
  TableDefinition definition;
  std::vector<Field> columns;
  std::vector<std::string> partition_keys;
  std::vector<std::string> primary_keys;
  std::string format;  ///< What follows USING.
  std::string comment;
  Properties properties;
  /// All of PARTITIONED BY, whose plain columns are also in `partition_keys`.
  std::vector<KeyTerm> partition_terms;
  /// Empty without AS.
  std::function<QueryRows()> start_query;
};

}  // namespace lochan

#pragma once

#include "base/tasks/context.h"
#include "catalog/paimon_rest/protocol.h"
#include "table/table.h"

/// Converts between a table's definition and the protocol's JSON for it.
namespace lochan::rest {

/// Whether the option `type` names a kind that lochan has.
bool IsOfKnownType(const Options& options);

/// With the options, but without columns.
TableDefinition OutlineOf(const json& node, TableName name);

/// Throws kUnsupported, naming the table, if lochan cannot read it as the catalog intends.
TableDefinition DefinitionOf(const json& node, TableName name);

struct NewTableRequest {
  std::string path;  ///< Relative to the database's path.
  json body;
};

/// `catalog_options` are the server's, which may have defaults for new tables.
NewTableRequest RequestToCreate(const TableDefinition& table, const Options& catalog_options,
                                const Context& context);

/// The `changes` of an alteration.
json ChangesBetween(const TableSchema& before, const TableSchema& after);

}  // namespace lochan::rest

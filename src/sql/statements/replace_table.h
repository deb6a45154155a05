#pragma once

#include "session/session.h"
#include "sql/parser/statement.h"

namespace lochan {

/// CREATE OR REPLACE of a table that exists.
Result ReplaceTable(Session& session, const statement::CreateTable& create, const TableDefinition& found);

/// The table's schema with these columns. One that it has already, with that type, stays as it is; so does
/// each key.
TableSchema WithColumns(const WritableTable& table, std::vector<Field> columns);

/// Gives the table that schema and those rows, or in a dry run says so.
Result ReplaceWith(Session& session, const WritableTable& table, const TableSchema& schema, RowSource& rows);

}  // namespace lochan

#pragma once

#include "table/lifecycle/new_table.h"

/// What every kind asks of new columns and options.
namespace lochan {

/// Refuses a key that a user cannot give in TBLPROPERTIES.
void CheckTableProperty(std::string_view key);

/// What USING and TBLPROPERTIES say, checked. KindOf() tells the table's kind from them.
Options OptionsOf(const NewTable& request);

/// With the partition keys and the comment, but without a primary key.
TableSchema SchemaOf(const NewTable& request, std::vector<Field> columns, Options options);

/// The column that a key of a new table names. `what` is "partition" or "primary".
Field& RequireKeyColumn(const NewTable& request, TableSchema& schema, std::string_view what,
                        std::string_view key);

/// Adds a column that the rows which exist do not have.
void AppendColumn(TableSchema& schema, const Field& column);

/// The column of that name, unless it is part of the partition key or the primary key. `verb` is for the
/// message.
Field& RequireChangeableColumn(TableSchema& schema, const std::string& name, std::string_view verb);

[[noreturn]] void RefuseToChangeKey(const Field& column, std::string_view verb);

/// Gives a column of `schema` another type. Refuses one that could not hold all its values as they are.
void Widen(Field& column, DataType type, const TableSchema& schema);

}  // namespace lochan

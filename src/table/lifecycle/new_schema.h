#pragma once

#include <span>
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

/// Refuses a new column that a directory or Paimon table could not store as it is declared.
void CheckPlainColumn(const TableSchema& schema, const Field& column);
/// The field of that name. Throws kNotFound.
Field& RequireColumn(std::vector<Field>& fields, std::string_view name);
/// The fields inside the one that `path` leads to; with an empty path, `columns` themselves.
std::vector<Field>& FieldsInside(std::vector<Field>& columns, std::span<const std::string> path);

/// Adds a column that the rows which exist do not have.
void AppendColumn(TableSchema& schema, const Field& column);

/// The column of that name, unless it is part of the partition key or the primary key. `verb` is for the
/// message.
Field& RequireChangeableColumn(TableSchema& schema, const std::string& name, std::string_view verb);

[[noreturn]] void RefuseToChangeKey(const Field& column, std::string_view verb);

/// Gives a column of `schema` another type. Refuses one that could not hold all its values as they are.
void Widen(Field& column, DataType type, const TableSchema& schema);

/// For a kind that does not evolve in place: makes a change to the fields of one of the schema's nested
/// columns, which it sees as if they were a table's. Refuses one that leaves no whole row, array or map.
void ChangeInside(TableSchema& schema, Field& column, const std::function<void(TableSchema&)>& change);

}  // namespace lochan

#pragma once

#include <string_view>
#include <vector>

#include "schema/data_type.h"

namespace lochan {

/// Merges the columns of the file at `path` into `columns`, which come from earlier files. Columns match by
/// name, and each type is widened to hold the values of both. Refuses incompatible types, with `remedy` in
/// the message.
void AddColumnsOfFile(std::vector<Field>& columns, const std::vector<Field>& of_file, std::string_view path,
                      std::string_view remedy);

/// Whether every value of `from` is the same value in `to`.
bool IsWidening(const DataType& from, const DataType& to);

/// Whether this is the placeholder type, a row without fields, of a column that has held only nulls.
inline bool IsUnknown(const DataType& type) { return type.kind == TypeKind::kRow && type.children.empty(); }

std::vector<Field> WithUnknownAsText(std::vector<Field> fields);

}  // namespace lochan

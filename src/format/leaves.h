#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "schema/data_type.h"

/// The values inside a column that are not nested themselves. A leaf's path is in lower case: the names of
/// its column and of the rows' fields around it, with `key` or `value` for a map and nothing for an array.
namespace lochan {

std::string PathOfColumn(std::string_view name);
/// `name` is the child's name, which is used only if the parent is a row.
std::string PathOfChild(const std::string& path, TypeKind parent, std::size_t position,
                        std::string_view name);

/// Visits the leaves in the order in which a file stores them.
void ForEachLeaf(std::vector<Field>& columns,
                 const std::function<void(const std::string& path, DataType&)>& visit);
/// The leaves of the columns, each named by its path.
std::vector<Field> LeavesOf(std::vector<Field> columns);

/// `declared` is the table's type for the leaf, or null if it has none.
using LeafMapper = std::function<std::shared_ptr<arrow::Array>(
    const std::shared_ptr<arrow::Array>& leaf, const DataType* declared, const std::string& path)>;

/// The column with each leaf replaced, in their order. The new leaves may have other types.
std::shared_ptr<arrow::Array> MapLeaves(const std::shared_ptr<arrow::Array>& values, const DataType* declared,
                                        const std::string& path, const LeafMapper& map);

/// Dates or timestamps with `move` applied to each one's whole seconds since 1970. Infinities stay.
std::shared_ptr<arrow::Array> MoveTimes(const arrow::Array& times,
                                        const std::function<std::int64_t(std::int64_t)>& move);

/// Removes the trailing spaces with which Spark and Hive pad a CHAR; or adds them, up to `length` characters.
std::shared_ptr<arrow::Array> WithoutPadding(const arrow::Array& text);
std::shared_ptr<arrow::Array> WithPadding(const arrow::Array& text, std::size_t length);

}  // namespace lochan

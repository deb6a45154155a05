#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "format/field_ids.h"

/// Iceberg's types and values as lochan's.
namespace lochan::iceberg {

/// A schema's fields, with ids at every depth. Their initial defaults are added to `defaults`.
std::vector<Field> ParseSchema(const nlohmann::json& schema, std::map<std::int32_t, Value>& defaults);

NameMapping ParseNameMapping(const nlohmann::json& fields);

/// The column with each type replaced by the Iceberg type that holds it: a TINYINT by an INT, say.
Field AsIcebergColumn(Field column);
/// Iceberg's name of a type that is not nested, and that AsIcebergColumn() gave.
std::string NameOfType(const DataType& type);
/// Visits the fields at every depth, each before those inside it.
void ForEachField(const std::vector<Field>& columns,
                  const std::function<void(const Field&, const ColumnPath&)>& visit);

/// A value that is not null, in Iceberg's binary form.
std::string EncodeValue(const DataType& type, const Value& value);

/// Decodes a bound or a partition value from Iceberg's binary form. A value that was written before a type
/// promotion is narrower than `type`. Null if the bytes are not a valid value.
Value DecodeValue(const DataType& type, std::string_view bytes);

/// `column`, pruned to the chain of struct fields that leads to the field `id`. Nothing if that field is
/// missing, is nested itself, or is inside a list or a map.
std::optional<Field> PathTo(const Field& column, std::int32_t id);

/// The field at the end of a PathTo().
const Field& LeafOf(const Field& path);

}  // namespace lochan::iceberg

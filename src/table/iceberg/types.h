#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "format/field_ids.h"

/// Iceberg's types and values as lochan's.
namespace lochan::iceberg {

/// A schema's fields, with ids at every depth. Their initial defaults are added to `defaults`.
std::vector<Field> ParseSchema(const nlohmann::json& schema, std::map<std::int32_t, Value>& defaults);

NameMapping ParseNameMapping(const nlohmann::json& fields);

/// Decodes a bound or a partition value from Iceberg's binary form. A value that was written before a type
/// promotion is narrower than `type`. Null if the bytes are not a valid value.
Value DecodeValue(const DataType& type, std::string_view bytes);

/// `column`, pruned to the chain of struct fields that leads to the field `id`. Nothing if that field is
/// missing, is nested itself, or is inside a list or a map.
std::optional<Field> PathTo(const Field& column, std::int32_t id);

/// The field at the end of a PathTo().
const Field& LeafOf(const Field& path);

}  // namespace lochan::iceberg

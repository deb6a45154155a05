#pragma once

#include "format/text/cell_values.h"
#include "format/text/json_records.h"

namespace lochan {

/// Appends `node` as a value of `type` and returns an empty string. If `node` is not such a value, appends
/// null and returns the reason. A scalar may be written as a string, as Java Paimon does. A null `node` is a
/// missing key.
std::string TryAppendJson(const JsonNode* node, const DataType& type, Conventions conventions,
                          arrow::ArrayBuilder& builder);

}  // namespace lochan

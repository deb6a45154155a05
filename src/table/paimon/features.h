#pragma once

#include "table/paimon/metadata/history.h"

/// Which tables lochan can read, write and make. Each refusal names the option.
namespace lochan::paimon {

/// Whether it is, or holds, a type whose values lochan can neither read nor write.
bool HasOpaqueType(const Field& column);

/// Refuses options under which other engines would give other rows than lochan.
void CheckReadable(const TableSchema& schema, std::string_view table);

/// Refuses every option except those that lochan honours and those that only tune another engine.
void CheckWritable(const StoredSchema& stored, std::string_view table);

/// Refuses a new or changed schema that contradicts itself, or that Paimon would refuse.
void Validate(const TableSchema& schema);

}  // namespace lochan::paimon

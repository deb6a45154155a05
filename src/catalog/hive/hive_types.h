#pragma once

#include "schema/data_type.h"

namespace lochan::hive {

/// The nearest of Hive's types. Hive has no time of day: `time` is the type that stands for it.
std::string HiveTypeOf(const DataType& type, std::string_view time);

/// For a type that lochan lacks, throws kUnsupported with a message that completes "it has ...".
DataType ParseHiveType(std::string_view text);

}  // namespace lochan::hive

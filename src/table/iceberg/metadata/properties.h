#pragma once

#include <string_view>

#include "options/options.h"

namespace lochan::iceberg {

/// Sets a property that a user gives. Any key is taken, as in Iceberg, except one that promises what lochan
/// would not do, or that looks like a mistyped one of Iceberg's.
void SetProperty(Options& properties, std::string_view key, std::string_view value);

/// Whether the key is that of one of lochan's options which mean the same for a table of any kind.
bool IsForAnyKind(std::string_view key);

/// Refuses to write a table that has a property which lochan cannot honour.
void CheckProperties(const Options& properties, std::string_view table);

}  // namespace lochan::iceberg

#pragma once

#include <string_view>

#include "table/kind.h"

namespace lochan {

const TableKind& IcebergKind();

namespace iceberg {

/// A migrated table's first metadata goes here, where the directory table that it still is does not see it.
inline constexpr std::string_view kMigrationDirectory = "_iceberg";

/// Whether a file's name ends as those of an Iceberg table's data, delete, statistics and metadata files do.
bool IsIcebergFile(std::string_view path);

}  // namespace iceberg
}  // namespace lochan

#pragma once

#include <vector>

#include "table/iceberg/iceberg_table.h"
#include "table/kind.h"

namespace lochan::iceberg {

struct DescribedFiles {
  std::vector<Entry> entries;
  /// The table's name mapping with the names that the files use, as the text of its property.
  std::string name_mapping;
};

/// Describes files that other programs wrote, from their footers. Refuses one that Iceberg's readers would
/// not read as lochan reads it in a directory table with the columns `declared`, which are the table's but
/// for their types.
DescribedFiles DescribeFiles(const IcebergTable& table, const std::vector<ExistingFile>& files,
                             const std::vector<Field>& declared);

/// Commits the files as they are. Refuses one that the table has already, and rows that break NOT NULL or a
/// constraint.
WriteSummary AddExistingFiles(const IcebergTable& table, const std::vector<ExistingFile>& files);

}  // namespace lochan::iceberg

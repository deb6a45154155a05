#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "table/iceberg/iceberg_table.h"

namespace lochan::iceberg {

/// Whether a job that writes an Iceberg table names a file so. Those that write directory tables name theirs
/// otherwise.
bool IsNamedByJob(std::string_view path);
/// Deletes what those jobs wrote and no metadata names, once it has made sure that they can no longer commit.
void CleanUpAfter(const IcebergTable& table, const std::vector<std::string>& jobs,
                  const Recovery& request = {});

}  // namespace lochan::iceberg

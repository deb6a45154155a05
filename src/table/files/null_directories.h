#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/tasks/context.h"
#include "storage/storage.h"

/// DuckDB before 1.5 names the null partition NULL, which under a text key is otherwise just text.
namespace lochan {

/// Whether the directories named NULL, which hold these files, stand for null. A Parquet file's footer says
/// which DuckDB wrote it. Any other file is judged by its name, unless Hive's name for null is in use too.
/// Refuses a mixture of both meanings.
bool StandForNull(const std::shared_ptr<Storage>& storage, const std::vector<FileInfo>& files,
                  bool has_hive_null, const Context& context);

/// Whether a DuckDB that has another name for null wrote this Parquet file.
bool IsOfNewerDuckDb(const std::shared_ptr<Storage>& storage, const FileInfo& file);

}  // namespace lochan

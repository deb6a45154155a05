#pragma once

#include "base/tasks/context.h"
#include "input/input_hints.h"
#include "table/table.h"

namespace lochan {

/// Whether a query reads the files of that name as Parquet.
bool NamesParquetFiles(std::string_view pattern);

/// The Parquet, ORC, Avro, CSV or JSON files that a query names, as a table.
///
/// Null for what DuckDB's own readers should take: other formats, pipes, Parquet with a type that no table
/// has, and JSON whose nesting no hint describes.
std::shared_ptr<const Table> OpenInputTable(
    const std::string& pattern, const std::function<std::vector<FileInfo>(const std::string&)>& find_files,
    const std::shared_ptr<Storage>& storage, const Options& options, const InputHints& hints,
    const Context& context);

}  // namespace lochan

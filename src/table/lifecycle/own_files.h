#pragma once

#include "table/kind.h"

namespace lochan {

/// Paths by their FileFate.
struct SortedFiles {
  std::vector<std::string> reusable;
  std::vector<std::string> data;
  std::vector<std::string> kept;

  void Add(FileFate fate, const std::string& path);
};

/// What dropping a table does to the files in its directory, other than those in `_lochan/`.
SortedFiles SortFiles(const TableDefinition& table, const std::vector<FileInfo>& files);

}  // namespace lochan

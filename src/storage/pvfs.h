#pragma once

#include <functional>

#include "storage/storage.h"

namespace lochan {

/// `pvfs://<catalog>/<database>/<table>/<rest>`, Paimon's name for a file of a table wherever that is stored.
struct PvfsPath {
  static constexpr std::string_view kScheme = "pvfs://";

  /// Refuses a path that does not reach a table.
  explicit PvfsPath(std::string_view path);

  std::string catalog;
  std::string database;
  std::string table;
  std::string rest;  ///< Empty, or starts with a slash.
};

struct TableFiles {
  std::string location;
  std::shared_ptr<Storage> storage;
};

/// Wraps `storage` so that it can also read `pvfs://` paths. `find` locates a table's files. It must be
/// thread-safe, and must throw if there is no such table.
std::shared_ptr<Storage> WithPvfs(std::shared_ptr<Storage> storage,
                                  std::function<TableFiles(const PvfsPath&)> find);

}  // namespace lochan

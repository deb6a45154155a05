#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "table/table.h"

namespace lochan::iceberg_server {

/// The metadata of a table or a view.
struct StoredMetadata {
  std::string file;  ///< As the catalog names it. Empty if there is none.
  std::string text;
  nlohmann::json document;
};

/// Keeps the metadata that was last used of each table, so that a commit need not read and parse it again. It
/// also lets one request at a time work on a table, so that this server's own commits do not race each other.
/// It is only a hint: the catalog's database says which file is current. Thread-safe.
class MetadataCache {
  struct Slot;

 public:
  /// One request's sole use of the metadata of some tables.
  class Turns {
   public:
    /// Waits for them, in the order of their names.
    Turns(MetadataCache& cache, const std::set<TableName>& names);
    Turns(const Turns&) = delete;
    Turns& operator=(const Turns&) = delete;
    ~Turns();

    /// It may be of any age, or empty. For a table without a turn, it lasts only as long as this object.
    StoredMetadata& MetadataOf(const TableName& name);

   private:
    MetadataCache& cache_;
    std::map<TableName, std::list<Slot>::iterator> slots_;
    std::map<TableName, StoredMetadata> uncached_;
  };

 private:
  std::list<Slot>::iterator Take(const TableName& name);
  void Release(std::list<Slot>::iterator slot);

  struct Slot {
    TableName name;
    std::mutex turn;
    StoredMetadata metadata;
    int users = 0;          ///< Those that have the turn or wait for it.
    std::size_t bytes = 0;  ///< As it is counted in `bytes_`.
  };

  std::mutex mutex_;
  std::list<Slot> slots_;  ///< The most recently used first.
  std::map<TableName, std::list<Slot>::iterator> by_name_;
  std::size_t bytes_ = 0;
};

}  // namespace lochan::iceberg_server

#pragma once

#include "catalog/sql/catalog_tables.h"
#include "table/partition_registry.h"
#include "table/table.h"

namespace lochan {

/// A SQL catalog's partition registry, with the paging and look-ups that `lochan serve` needs. Each look-up
/// uses an index.
class PagedRegistry : public PartitionRegistry {
 public:
  struct Entry : RegisteredPartition {
    /// It was marked done, and its files have not been seen to change since.
    bool done = false;
  };

  struct Page {
    std::vector<Entry> entries;
    std::string next;  ///< Empty on the last page. An earlier page may hold nothing.
  };

  /// At most `limit` partitions whose names start with `prefix`. `after` is the `next` of the page before.
  virtual Page ListPage(const std::string& prefix, const std::string& after, std::int64_t limit) = 0;
  virtual std::vector<Entry> Named(const std::vector<std::string>& names) = 0;
};

std::shared_ptr<PagedRegistry> MakeSqlPartitionRegistry(CatalogTables& tables, const TableDefinition& table);

}  // namespace lochan

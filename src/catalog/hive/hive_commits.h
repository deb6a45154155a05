#pragma once

#include "catalog/hive/metastore.h"
#include "table/commit_watcher.h"

/// What a commit does in a metastore, besides keeping a registry.
namespace lochan::hive {

/// For a table that `store` defines. It refuses to write bucketed tables, withdraws statistics that a
/// write makes stale, and registers the partitions of a table that has no registry.
std::shared_ptr<CommitWatcher> MakeWatcher(std::shared_ptr<EntryStore> store);

/// The same for a table that another catalog defines. The metastore must have a table with the same name and
/// partition keys.
std::shared_ptr<CommitWatcher> MakeSyncWatcher(std::string_view address, const Options& connection,
                                               const Context& context);

}  // namespace lochan::hive

#pragma once

#include "base/tasks/context.h"
#include "lock/table_locks.h"
#include "table/commit_watcher.h"
#include "table/partition_registry.h"
#include "table/pin.h"
#include "table/row_order.h"
#include "table/snapshot/metadata_pointer.h"
#include "table/snapshot/metadata_service.h"
#include "table/snapshot/publisher.h"
#include "table/table.h"

namespace lochan {

/// What a catalog supplies to one of its tables. Each kind uses the parts that it needs. None of them may
/// outlive the catalog.
struct CatalogServices {
  /// With credentials that the catalog gives for this table. Null if the session's are to be used.
  std::shared_ptr<Storage> storage;
  std::shared_ptr<TableLocks> locks = std::make_shared<TableLocks>();
  /// Null if the catalog cannot manage partitions.
  std::shared_ptr<PartitionRegistry> registry;
  /// Null if the table publishes its snapshots itself, as files.
  std::shared_ptr<SnapshotPublisher> publisher;
  /// Null unless the catalog must hear of changes to the table's files.
  std::shared_ptr<CommitWatcher> watcher;
  /// Null unless TableEntries::Traits::keeps_pointers.
  std::shared_ptr<MetadataPointer> pointer;
  /// Null unless the catalog writes the table's metadata files itself.
  std::shared_ptr<MetadataService> metadata;
};

/// What a table's history says of a commit, beside what the commit changed.
struct CommitNote {
  std::string operation;  ///< `INSERT`, `MERGE`, ... Empty for a commit that no statement asked for.
  std::string user;
  std::string statement;  ///< Without secrets. Empty for a write that a program made without SQL.
};

/// What a table is handed by its session.
struct TableServices {
  /// For the table's files. It goes through the catalog's, if that gives one.
  std::shared_ptr<Storage> storage;
  Context context;
  Options session;
  /// The statement writes to the table, so it may also finish a dead writer's commit in order to read it.
  bool is_writer = false;
  /// If set, a write with this id lands at most once.
  std::string commit_id;
  /// Optional. Identifies the write: the result is the same for a rerun, and empty if the write cannot be
  /// identified. The call may read the write's rows to their end.
  std::function<std::string()> fingerprint;
  CommitNote note;
  /// Refuses rows that break a CHECK constraint of that definition.
  std::function<void(const TableDefinition&, const arrow::RecordBatchVector&)> check_constraints;
  /// Sorts any number of rows within the memory limit. No query of the session may be running.
  std::function<std::unique_ptr<RowSource>(std::shared_ptr<const Table> rows, const RowOrder&)> sort;
  /// Shared by all the tables that a statement opens.
  std::shared_ptr<Pins> pins = std::make_shared<Pins>();
  /// What the catalog now has under the table's name. Empty for a table that no catalog knows.
  std::function<std::optional<TableDefinition>()> look_up;
  /// As TableEntries::ReplaceTable(). Set if `look_up` is.
  std::function<bool(const TableDefinition& before, const TableDefinition& after)> redefine;
  /// Set if this write creates the table. It enters the table in its catalog, and is called once the rows can
  /// no longer be lost.
  std::function<void()> create;
  /// If set, the write's jobs and files get the mark of this job.
  std::string job;
  bool dry_run = false;

  CatalogServices catalog;
  /// Hive reads the tables of the session's catalog.
  bool is_read_by_hive = false;
  /// Makes a watcher that copies a table's partitions to the Hive metastore at an address.
  std::function<std::shared_ptr<CommitWatcher>(const std::string& address)> sync_to_hive;
};

}  // namespace lochan

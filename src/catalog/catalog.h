#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lock/lease_lock.h"
#include "table/commit_watcher.h"
#include "table/paimon/write/snapshot_commit.h"
#include "table/partition_registry.h"
#include "table/table.h"

namespace lochan {

inline constexpr std::string_view kDefaultDatabase = "default";

struct Database {
  std::string name;
  std::string comment;
  /// Where its tables go. Empty if that is where Paimon puts them in the warehouse.
  std::string location;
};

struct LockHolder {
  std::string description;         ///< For messages: `process 12 on host-a`.
  std::chrono::seconds silence{};  ///< Since it took or last renewed the lock.
};

/// Keeps the names and definitions of databases and tables; never their data. Use it from one thread at a
/// time. The database `default` always exists. Names have passed CheckName(). Lists are sorted.
///
/// A name that another engine stored with capitals is listed and found in lower case, unless that would make
/// two names one. What is found carries the stored spelling.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::vector<std::string> ListDatabases() = 0;
  virtual std::optional<Database> FindDatabase(const std::string& name) = 0;
  /// False if it exists.
  virtual bool CreateDatabase(const Database& database) = 0;
  /// Its tables must have been dropped.
  virtual void DropDatabase(const std::string& name) = 0;

  virtual std::vector<std::string> ListTables(const std::string& database) = 0;
  virtual std::optional<TableDefinition> FindTable(const TableName& name) = 0;
  /// Every table. Their schemas may have no more than the option `type`.
  virtual std::vector<TableDefinition> AllTables();
  /// False if the name is taken. Of several callers at once, one wins; but where a Paimon table is only its
  /// files, all do, and whoever then stores the first schema has made the table.
  virtual bool CreateTable(const TableDefinition& table) = 0;
  /// Changes a table's name, its schema or both. False, with nothing changed, if `before` is no longer what
  /// is stored or the new name is taken. Not for a PlainPaimonTable().
  virtual bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) = 0;
  /// Forgets its partitions too. False, with nothing changed, if the name is no longer that table's.
  virtual bool DropTable(const TableDefinition& table) = 0;

  /// Whether the catalog does what otherwise its client does. CreateTable() then chooses the id, and the
  /// location unless the table is external. It and ReplaceTable() take a Paimon table's columns, and write
  /// its schema files. DropTable() deletes the files.
  virtual bool keeps_files() const { return false; }

  /// Whether CreateTable() and ReplaceTable() take a Paimon table's columns only to show them to other
  /// engines.
  virtual bool copies_columns() const { return false; }

  /// Null unless the catalog must hear of changes to the table's files. Does no I/O, and must not outlive it.
  virtual std::shared_ptr<CommitWatcher> WatcherOf(const TableDefinition& /*table*/) { return nullptr; }

  /// Storage with credentials that the catalog gives for this table; null if the session's are to be used.
  virtual std::shared_ptr<Storage> StorageOf(const TableDefinition& /*table*/) { return nullptr; }

  /// Empty unless it is the catalog that knows a Paimon table's latest snapshot.
  virtual paimon::History::HeadSource HeadSourceOf(const TableDefinition& /*table*/) { return nullptr; }

  /// Null if this catalog cannot manage partitions. Does no I/O, and must not outlive the catalog.
  virtual std::shared_ptr<PartitionRegistry> RegistryOf(const TableDefinition& table) = 0;

  /// The lock that commits and schema changes take. Does no I/O, and must not outlive the catalog.
  virtual std::unique_ptr<Lock> CreateLock(const LockTarget& /*target*/) { return Lock::Empty(); }

  /// That lock, bound to the way in which this catalog has a Paimon table's snapshots published.
  virtual std::unique_ptr<paimon::SnapshotCommit> CreateSnapshotCommit(
      const LockTarget& target, std::shared_ptr<const paimon::History> history, const Context& context) {
    return paimon::MakeFileCommit(CreateLock(target), std::move(history), context);
  }
  /// Null unless the catalog's own lock is a lease. It must not outlive the catalog.
  virtual std::shared_ptr<LeaseStore> LeasesOf(const LockTarget& /*target*/) { return nullptr; }
  /// Nothing if the lock is free, or is not one that the catalog keeps.
  virtual std::optional<LockHolder> FindLockHolder(const LockTarget& target);
  /// Frees the lock if its holder has been silent that long, counted in whole seconds, and says whose it was.
  virtual std::optional<LockHolder> BreakLock(const LockTarget& target, std::chrono::milliseconds silence);
};

/// Refuses a name that could not be a directory's, or could be mistaken for another. `what` is "database" or
/// "table".
void CheckName(std::string_view what, std::string_view name);
bool IsValidName(std::string_view name);

/// Where Paimon puts a database's tables.
std::string DatabaseLocation(std::string_view warehouse, std::string_view database);

/// The Paimon table that needs no stored definition: it is not external, lies where Paimon puts it, and has
/// its full name for an id.
TableDefinition PlainPaimonTable(std::string_view warehouse, const TableName& name);
bool IsPlainPaimonTable(std::string_view warehouse, const TableDefinition& table);
[[noreturn]] void RefuseToReplace(const TableDefinition& plain_paimon_table);

}  // namespace lochan

#pragma once

#include "table/writable_table.h"

namespace lochan {

/// The part of a catalog that keeps tables' definitions. Names have passed CheckName().
class TableEntries {
 public:
  virtual ~TableEntries() = default;

  struct Traits {
    /// The catalog does what otherwise its client does. CreateTable() then chooses the id, and the location
    /// unless the table is external. It and ReplaceTable() take a snapshot table's columns, and write its
    /// metadata. DropTable() deletes the files.
    bool keeps_files = false;
    /// CreateTable() and ReplaceTable() take a snapshot table's columns, only to show them to other engines.
    bool copies_columns = false;
    /// Hive reads its tables, and sees only the partitions that are registered.
    bool is_read_by_hive = false;
    /// It keeps the TableDefinition::metadata_file of an owned table, which commits change through a
    /// MetadataPointer.
    bool keeps_pointers = false;
    /// It gives each table a MetadataService, through which the table is created too.
    bool serves_metadata = false;
    /// A database can lie inside another, and is then named `outer.inner`.
    bool nests_databases = false;
    /// If set, the name of the only kind of table that it can hold.
    std::string_view only_kind;
  };
  virtual Traits traits() const { return {}; }

  virtual std::optional<TableDefinition> FindTable(const TableName& name) = 0;

  /// Every table. Their schemas may have no more than the option `type`.
  virtual std::vector<TableDefinition> AllTables() = 0;

  /// Comes before a table is created other than by CreateTable(). A catalog may have yet to store the
  /// database `default`.
  virtual void PrepareDatabase(const std::string& /*name*/) {}

  /// False if the name is taken. Of several callers at once, one wins; but where a table is only its files,
  /// all do, and whoever then stores the first schema has made the table.
  virtual bool CreateTable(const TableDefinition& table) = 0;

  /// Changes a table's name, its schema or both. False, with nothing changed, if `before` is no longer what
  /// is stored or the new name is taken. Not for a table that is only its files.
  virtual bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) = 0;

  /// Forgets its partitions too. False, with nothing changed, if the name is no longer that table's.
  virtual bool DropTable(const TableDefinition& table) = 0;
};

/// What a kind needs of the session in order to make, change or drop a table. It must not outlive the
/// session.
struct TableHost {
  TableEntries& catalog;
  /// Tells this catalog from others that share the warehouse. It holds no secret.
  std::string catalog_identity;
  std::shared_ptr<Storage> storage;
  Context context;
  /// The catalog then only remembers its changes, and no file may change.
  bool dry_run = false;
  std::function<TableServices(const TableDefinition&)> services_for;
  /// Says that the running statement writes the first rows of the table in that location.
  std::function<void(const std::string& location)> start_creating;
};

/// Throws kAlreadyExists, for a change that lost a race and was not made.
[[noreturn]] void FailChangedMeanwhile(const TableDefinition& table);

}  // namespace lochan

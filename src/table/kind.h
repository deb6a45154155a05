#pragma once

#include "lochan/lake.h"
#include "table/lifecycle/new_table.h"
#include "table/lifecycle/table_host.h"
#include "table/table_version.h"

namespace lochan {

/// A change to a table's columns or options. It may be made more than once, each time to the newest schema.
using SchemaChange = std::function<void(TableSchema&)>;

class TableKind;

/// A procedure of `sys`, with the arguments that were given, by name.
struct ProcedureCall {
  std::string procedure;
  std::map<std::string, std::string, std::less<>> arguments;

  std::optional<std::string> Argument(std::string_view name) const;
  /// Refuses a call without that argument.
  std::string Required(std::string_view name) const;
  /// Refuses an argument that is not a whole number of at least 1.
  std::optional<std::int64_t> Count(std::string_view name) const;
  bool Flag(std::string_view name) const;
  /// Refuses these arguments, which are for another kind of table.
  void Refuse(std::initializer_list<std::string_view> names, const TableKind& kind) const;
};

/// A data file that a table is to take over as it is.
struct ExistingFile {
  FileInfo file;
  std::string format;
  /// The values that its directories give for columns, as text. Nothing stands for null.
  std::map<std::string, std::optional<std::string>> keys;
};

/// What deleting a table does to one of the files in its directory.
enum class FileFate : std::uint8_t {
  kReusable,  ///< Deleted first, since a new table there would use the file's name again.
  kData,      ///< Deleted second.
  kKept,      ///< Kept, since the file is not known to be the table's.
};

/// Creates, opens, alters, drops and maintains the tables of one kind. It has no state. Each kind is a folder
/// beside this file, and kinds.cc lists them.
class TableKind {
 public:
  struct Traits {
    std::string_view name;     ///< As in `USING paimon` and `paimon_scan`.
    std::string_view type;     ///< The value of the option `type`.
    std::string_view a_table;  ///< For messages: `a Paimon table`.
    std::string_view tables;   ///< For messages: `Paimon tables`.
    /// Its own metadata says what its columns, files and partitions are. A catalog knows only where it is.
    bool has_snapshots = false;
    /// It is partitioned and sorted by KeyTerms, and these can be changed.
    bool evolves_in_place = false;
    /// Other engines commit in a way that can overwrite a concurrent commit on any store, unless all writers
    /// take a lock.
    bool needs_lock_on_any_store = false;
    /// Its files may not say which version is current, so it takes TableVersion::guess.
    bool may_lack_current_version = false;
  };

  explicit TableKind(const Traits& traits) : traits_(traits) {}
  virtual ~TableKind() = default;

  const Traits& traits() const { return traits_; }

  // Creating. Both ways throw kAlreadyExists if another job has taken the name.

  /// CREATE TABLE. `options` are what OptionsOf() gives.
  virtual Result Create(const TableHost& host, const NewTable& request, Options options) const = 0;

  /// For a definition that a client of the server has made whole. The table starts without rows.
  virtual void CreateAsDefined(const TableHost& host, TableDefinition table) const = 0;

  /// Checks a property that a user gives, and sets it.
  virtual void SetProperty(Options& options, std::string_view key, std::string_view value) const;
  /// A new column as a table with that schema would store it. Refuses one that it could not.
  virtual Field NewColumn(const TableSchema& schema, Field column) const;
  /// The schema that a new table with these columns would get, checked.
  virtual TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options,
                             const Context& context) const = 0;
  /// Makes `source`, a table of plain files, a table of this kind, without copying its files.
  virtual Result Migrate(const TableHost& host, const WritableTable& source,
                         const Properties& properties) const;

  /// What follows USING in the statement that makes such a table.
  virtual std::string FormatOf(const TableDefinition& /*table*/) const { return std::string(traits_.name); }

  /// Whether the commit that was to give the table its first rows was aborted, but a stalled creator still
  /// entered the table in the catalog. Such a table is neither read nor written.
  virtual bool HasAbortedCreation(const TableHost& /*host*/, const TableDefinition& /*table*/) const {
    return false;
  }

  // Opening.

  /// Why the table can only be read, with the remedy. Empty if it can be written.
  virtual std::string WhyReadOnly(const TableDefinition& /*table*/) const { return ""; }
  /// The result's definition has its columns. Refuses a version that the table does not have.
  virtual std::shared_ptr<const Table> Open(TableDefinition table, const TableVersion& version,
                                            TableServices services) const = 0;

  /// `t$files` and its like. `table` is one that Open() gave.
  virtual std::shared_ptr<const Table> OpenSystemTable(const std::shared_ptr<const Table>& table,
                                                       std::string_view name) const = 0;
  /// Whether a path that a user gave without saying what it holds is that of such a table.
  virtual bool IsAt(Storage& /*storage*/, std::string_view /*path*/) const { return false; }

  // Altering.

  /// Refuses a change under which the stored rows would be misread. Throws kAlreadyExists, with nothing
  /// changed, if another job changed the table at the same time.
  virtual Result Alter(const TableHost& host, const TableDefinition& table,
                       const std::optional<std::string>& branch, const SchemaChange& change) const = 0;

  /// Parts of a SchemaChange, which refuse what the kind cannot do.
  virtual void AddColumn(TableSchema& schema, const Field& column) const;
  virtual void RenameColumn(TableSchema& schema, const std::string& name, const std::string& to) const = 0;
  virtual void DropColumn(TableSchema& schema, const std::string& name) const = 0;
  virtual void WidenColumn(TableSchema& schema, const std::string& name, const DataType& type) const = 0;

  /// CREATE OR REPLACE: gives a table that Open() gave another schema, with the same keys, and `rows` in
  /// place of all that it has. They have the new columns. Throws as WritableTable::Write() does.
  virtual WriteSummary Replace(const TableHost& host, const WritableTable& table, const TableSchema& schema,
                               RowSource& rows) const = 0;

  // Dropping.

  /// Whether the table's own metadata says that its files must outlive it, though it is not external.
  virtual bool KeepsFilesWhenDropped(const TableHost& /*host*/, const TableDefinition& /*table*/) const {
    return false;
  }
  /// `relative` is the file's path below the table's directory.
  virtual FileFate FateOf(const TableDefinition& /*table*/, std::string_view /*relative*/,
                          std::int64_t /*size*/) const {
    return FileFate::kKept;
  }

  /// For a table that has just been dropped: deletes the history that it keeps apart from its rows, unless
  /// that goes with its directory.
  virtual void DeleteHistory(const TableHost& /*host*/, const TableDefinition& /*table*/) const {}

  /// Whether the snapshot table that seems to be in `directory` is this one, and not another inside it.
  virtual bool IsOwnDirectory(const TableDefinition& /*table*/, std::string_view /*directory*/) const {
    return false;
  }

  /// For a creation under a DirectoryClaim that the job `creator` did not finish: returns a function that
  /// gives each file's fate by its path, or null if every file must stay.
  using FateByPath = std::function<FileFate(const std::string& path)>;
  virtual FateByPath FatesAfterFailedCreation(const TableHandle& /*directory*/,
                                              const TableDefinition& /*table*/,
                                              const std::string& /*creator*/) const {
    return nullptr;
  }

  // Maintaining.

  /// As WritableTable::AwaitCommit(). A kind whose commits are never open does not open the table for it.
  virtual void AwaitCommit(const TableHost& /*host*/, const TableDefinition& /*table*/) const {}

  /// Clears what the job that created the table has left, if it died at its last step.
  virtual void TidyAfterCreation(const TableHost& /*host*/, const TableDefinition& /*table*/) const {}

  virtual bool HasProcedure(std::string_view /*name*/) const { return false; }

  /// Only for a procedure that it has. `table` is one that Open() gave.
  virtual Result Call(const WritableTable& table, const ProcedureCall& call) const;
  /// For the procedure `add_files`, if it has that.
  virtual WriteSummary AddFiles(const WritableTable& table, const std::vector<ExistingFile>& files) const;
  /// For the procedure `register_table`: enters a table that `metadata_file` describes in the catalog, to be
  /// written there. `before` is any read-only table that has the name.
  virtual Result TakeOver(const TableHost& host, TableDefinition table, const std::string& metadata_file,
                          const std::optional<TableDefinition>& before) const;

 private:
  Traits traits_;
};

inline bool IsReadOnly(const TableDefinition& table) { return !table.kind().WhyReadOnly(table).empty(); }
/// Refuses a table that lochan only reads.
void RequireWritable(const TableDefinition& table);
/// Refuses `what` for a table whose kind does not evolve in place.
void RequireEvolution(const TableKind& kind, std::string_view what, std::string_view instead);
/// Refuses `what` for a table whose files do not hold their columns by id.
void RequireFieldIds(const TableKind& kind, std::string_view what, std::string_view instead);
/// The files that a scan of a table of plain files reads.
std::vector<ExistingFile> ExistingFilesOf(const WritableTable& table);

/// Opens a table's current state, or that of a branch, for any statement but a query.
std::shared_ptr<const WritableTable> OpenWritable(const TableDefinition& table, TableServices services,
                                                  const std::optional<std::string>& branch = {});

/// The same table, which must be writable.
inline std::shared_ptr<const WritableTable> AsWritable(const std::shared_ptr<const Table>& table) {
  return {table, table->writable()};
}

}  // namespace lochan

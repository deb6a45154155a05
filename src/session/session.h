#pragma once

#include "input/input_hints.h"
#include "lochan/lake.h"
#include "session/attached_catalog.h"
#include "session/commit_ids.h"
#include "session/constraint_checker.h"
#include "session/query_engine.h"
#include "table/kind.h"
#include "table/scan/frame.h"

namespace lochan {

/// What statements share: the catalogs, the settings, the current database and the query engine.
class Session {
 public:
  explicit Session(const LakeOptions& options);

  const Context& context() const { return context_; }
  bool dry_run() const { return dry_run_; }
  /// For the files that statements name by their paths.
  const std::shared_ptr<Storage>& storage() const { return default_catalog().storage(); }

  const AttachedCatalog& default_catalog() const { return *catalogs_.at(""); }
  const AttachedCatalog& CatalogOf(const TableName& table) const;
  /// What has been attached, without the default catalog.
  std::vector<CatalogAddress> attachments() const;
  /// Does no I/O. The name must be free.
  const AttachedCatalog& Attach(CatalogAddress address);
  /// False if there is no such catalog.
  bool Detach(const std::string& name);
  /// By their names in lower case.
  Variables& variables() { return variables_; }
  /// What each name stood for when a DETACH freed it.
  std::map<std::string, CatalogAddress>& past_attachments() { return past_attachments_; }

  /// What a table is handed when it is opened now.
  TableServices ServicesFor(const TableDefinition& table) const;

  /// What a TableKind needs in order to make, change or drop the table.
  TableHost HostOf(const TableDefinition& table) const { return CatalogOf(table.name).host(); }

  QueryEngine& engine() const;
  ConstraintChecker& constraints() const { return *constraints_; }
  /// Warnings about the query's input files go to `listener`, if that is given.
  QueryEngine::Scope ScopeOfQuery(InputHints hints = {}, std::shared_ptr<Listener> listener = nullptr);
  std::unique_ptr<RunningQuery> Query(const QueryText& text);

  /// What SET and `-o` have set, without connection options.
  const Options& settings() const { return settings_; }
  /// Resets the option if there is no `value`.
  void Set(std::string_view key, const std::optional<std::string>& value);

  const std::string& current_database() const { return current_database_; }
  void Use(std::string database) { current_database_ = std::move(database); }

  /// The catalog that a database's name leads to, and the name within that. An attached catalog's own name
  /// stands for its database `default`, and an empty name for the current database.
  struct DatabaseName {
    const AttachedCatalog& home;
    std::string name;
  };
  DatabaseName Resolve(const std::string& database) const;
  TableName Qualify(const TableReference& name) const;

  /// Throws kNotFound, with a suggestion; or IsAView.
  enum class Unfinished : std::uint8_t { kRefuse, kAccept };  ///< For a table whose creation has not ended.
  TableDefinition RequireTable(const TableReference& name, Unfinished unfinished = Unfinished::kRefuse) const;

  /// `t$branch_b` names a branch of the table `t`.
  struct Target {
    TableDefinition table;
    std::optional<std::string> branch;
  };
  Target RequireTarget(const TableReference& name) const;

  /// For every statement that is not a query. Refuses a table that lochan only reads.
  std::shared_ptr<const WritableTable> OpenWritable(const TableReference& name) const;

  /// Says that the running statement changes the table's data, which gives it the table's next commit id.
  std::shared_ptr<const WritableTable> OpenToWrite(const TableReference& name);
  CommitIds& commit_ids() { return commit_ids_; }
  /// From here to EndStatement(), each table is looked up once, and seen at one version.
  void BeginStatement(bool may_guess_types = false);
  /// The running statement's TypeGuess. Null if it may make none.
  std::shared_ptr<TypeGuess> type_guess() const { return statement_ ? statement_->type_guess : nullptr; }
  /// Gives the running statement's writes their TableServices::fingerprint.
  void Identify(std::function<std::string()> fingerprint);
  /// Says what the history is to show for the running statement's commits. `statement` must hold no secret.
  void Describe(std::string operation, std::string statement = "");
  /// The values of the session's secret options.
  std::vector<std::string> Secrets() const;
  /// Whether the running statement failed because another job changed a table, so that a retry may succeed.
  bool is_outdated() const { return statement_ && statement_->pins->outdated; }
  /// Records that the running statement reads a stream, and so cannot be retried.
  void NoteStream();
  bool can_read_inputs_again();

  /// Call when a statement has ended, whether or not it succeeded.
  void EndStatement(bool succeeded);

  /// Tables that the running statement's queries find by name, before those of the catalog.
  using Inputs = std::map<std::string, std::shared_ptr<const FrameTable>>;
  void SetInputs(Inputs inputs);
  const Inputs& inputs() const { return inputs_; }

  /// Refuses a stream that has no batch, for a statement that would take that as a reason to delete rows.
  void RefuseSpentInputs() const;

  /// Copies the inputs to temporary files, so that they can be read more than once and the statement can run
  /// again.
  void SpoolInputs();

  /// Has the running statement's queries find this table by a name that no user's table can have.
  void AddQueryTable(const std::string& name, std::shared_ptr<const Table> table);

  /// Has the running statement's queries find this view, whatever the catalog holds.
  void AssumeView(const TableName& name, View view);
  /// For a statement that deletes a table's rows. Its user may have meant only those that the view shows.
  void RefuseHiddenByView(const TableReference& name) const;
  /// Whether the session has made a temporary view or macro of that name.
  bool HasTemporary(QueryEngine::Temporary what, const std::string& name) const {
    return engine_ && engine_->HasTemporary(what, name);
  }

  /// The fingerprint of each view's definition, by the view's name in lower case.
  std::map<std::string, std::string>& view_fingerprints() { return view_fingerprints_; }

  /// Records the commit id of a write that found nothing to change. A rerun must skip that write too, since
  /// it might undo later writes.
  void LeaveReceipt() const;

  /// Refuses a path of another catalog.
  TableReference TableOf(const PvfsPath& path) const;

  /// A table of any kind, system tables included.
  std::shared_ptr<const Table> OpenForQuery(const TableSource& source) const;
  /// The same for a table that has been looked up already.
  std::shared_ptr<const Table> OpenForQuery(const TableDefinition& table, const TableSource& source) const;
  std::shared_ptr<const WritableTable> OpenWritable(const TableDefinition& table,
                                                    const std::optional<std::string>& branch = {}) const;
  std::shared_ptr<const WritableTable> OpenToWrite(const TableDefinition& table,
                                                   const std::optional<std::string>& branch = {});

 private:
  struct RunningStatement {
    std::shared_ptr<Pins> pins = std::make_shared<Pins>();
    std::function<std::string()> fingerprint;
    CommitNote note;
    bool reads_stream = false;
    std::shared_ptr<TypeGuess> type_guess;
    std::map<std::string, std::shared_ptr<const Table>> query_tables;
    std::shared_ptr<const WritableTable> written;
    std::map<TableName, TableDefinition> definitions;
    std::map<TableName, std::shared_ptr<const View>> views;
    std::map<std::string, TableName> names_by_location;
    /// The open tables, keyed by location, kind, id and version. The pins refer to them.
    std::map<std::string, std::shared_ptr<const Table>> tables;
  };

  std::shared_ptr<const Table> OpenOnce(const TableDefinition& table, const TableVersion& version) const;
  TableDefinition LookUpOnce(const TableReference& name) const;
  TableSource OutsideOfView(TableSource source) const;
  std::vector<FileInfo> Glob(const std::string& pattern, const QueryEngine::FileLister& on_disk) const;

  void CheckIsOneStore(const TableDefinition& table) const;
  TableFiles FilesOf(const PvfsPath& path);
  TableServices ServicesIn(const AttachedCatalog& home, const TableDefinition& table) const;

  Context context_;
  bool dry_run_;
  CommitIds commit_ids_;
  Options settings_;
  std::map<std::string, std::unique_ptr<AttachedCatalog>> catalogs_;  ///< By name.
  std::vector<std::unique_ptr<AttachedCatalog>> detached_;  ///< The last query's tables may still use them.
  std::unique_ptr<RunningStatement> statement_;             ///< Null between statements.
  std::map<std::string, CatalogAddress> past_attachments_;
  Variables variables_;
  std::mutex resolving_;
  std::map<TableName, TableFiles> resolved_;  ///< The tables of the running statement's `pvfs://` paths.
  std::string current_database_{kDefaultDatabase};
  Inputs inputs_;
  std::map<std::string, std::shared_ptr<const Table>> spooled_inputs_;
  std::map<std::string, std::string> view_fingerprints_;
  mutable std::unique_ptr<QueryEngine> engine_;  ///< Started at its first use.
  std::unique_ptr<ConstraintChecker> constraints_;
};

inline TableReference ReferenceTo(const TableName& name) { return {name.FullDatabase(), name.table}; }

/// The option that SET means by `key`, which may start with `paimon.`.
const OptionInfo& FindSessionOption(std::string_view key);

}  // namespace lochan

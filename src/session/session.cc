#include "session/session.h"

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "catalog/dry_run_catalog.h"
#include "catalog/hive/hive_catalog.h"
#include "catalog/hive/hive_commits.h"
#include "catalog/lock_policy.h"
#include "catalog/open_catalog.h"
#include "catalog/paimon_rest/rest_catalog.h"
#include "input/input_table.h"
#include "lock/arbitrated_storage.h"
#include "options/catalog_options.h"
#include "options/hive_options.h"
#include "options/option_list.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/directory/read/glob.h"
#include "table/directory/read/system_tables.h"
#include "table/iceberg/iceberg_table.h"
#include "table/job/job.h"
#include "table/packed.h"
#include "table/paimon/read/system_tables.h"

namespace lochan {
namespace {

// Spark and DataFusion users write Paimon's options with a prefix.
std::string_view WithoutPrefix(std::string_view key) {
  for (const std::string_view prefix : {"spark.paimon.", "paimon."}) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return key;
}

// `table`, then perhaps `$branch_b`, then perhaps `$files`.
struct NameParts {
  explicit NameParts(const TableReference& name) : table(name) {
    constexpr std::string_view kBranch = "branch_";
    std::vector<std::string_view> parts = Split(name.table, '$');
    table.table = parts[0];
    if (parts.size() > 1 && parts[1].starts_with(kBranch)) branch = parts[1].substr(kBranch.size());
    if (const std::size_t used = branch ? 2 : 1; parts.size() > used)
      system = Lower(name.table.substr(parts[used].data() - name.table.data()));
  }

  TableReference table;
  std::optional<std::string> branch;
  std::optional<std::string> system;
};

void RefuseIceberg(const TableDefinition& table) {
  if (!table.is_iceberg()) return;
  Fail(ErrorCode::kUnsupported,
       "{} is an Iceberg table, of which lochan can only query the rows. For anything else, copy it with "
       "CREATE TABLE "
       "... AS.",
       table.name.ToString());
}

template <typename Kind>
std::shared_ptr<const Kind> Narrow(const std::shared_ptr<const WritableTable>& table,
                                   std::string_view statement, std::string_view kind) {
  if (auto narrow = std::dynamic_pointer_cast<const Kind>(table)) return narrow;
  Fail(ErrorCode::kUnsupported, "{} is for {}, and {} is not one.", statement, kind, table->name());
}

std::string IdentityOf(std::string address, const std::string& warehouse, const Options& connection) {
  if (address.empty())
    address = AbilitiesOf(warehouse).is_remote ? "filesystem" : "sqlite:" + warehouse + "/_lochan/catalog.db";
  if (address.starts_with("sqlite:")) {
    address = NormalizeLocation(address.substr(address.find(':') + 1));
  } else {
    address = address.substr(0, address.find('?'));
    address.erase(0, address.rfind('@') + 1);
  }
  return Digest(Format("{} {} {}", address, warehouse, connection.Text(option::kCatalogKey)));
}

}  // namespace

void CheckScope(const OptionInfo& option, OptionScope scope) {
  if (option.scope == scope || option.scope == OptionScope::kTable) return;
  Fail(ErrorCode::kInvalidArgument, "Option '{}' cannot be set on a {}. Set it {}.", option.key,
       scope == OptionScope::kLayout ? "table" : "session",
       option.scope == OptionScope::kLayout    ? "in the table's TBLPROPERTIES"
       : option.scope == OptionScope::kSession ? "with SET or -o"
                                               : "with -o when starting lochan");
}

const OptionInfo& FindSessionOption(std::string_view key) {
  const OptionInfo& option = FindOption(WithoutPrefix(key));
  CheckScope(option, OptionScope::kSession);
  return option;
}

Session::Session(const LakeOptions& options)
    : context_{.cancellation = options.cancellation, .listener = options.listener},
      dry_run_(options.dry_run) {
  commit_ids_.UseKey(options.commit_id);
  for (const auto& [key, value] : options.options) {
    if (FindOption(WithoutPrefix(key)).scope == OptionScope::kConnection) {
      connection_.Set(WithoutPrefix(key), value);
    } else {
      Set(key, value);
    }
  }
  storage_ =
      WithPvfs(OpenStorage(connection_, context_), [this](const PvfsPath& path) { return FilesOf(path); });
  if (options.warehouse.empty() && options.catalog.empty()) return;
  if (IsRestAddress(options.catalog)) {
    if (!options.warehouse.contains('/')) catalog_name_ = options.warehouse;
    catalog_ = MakeRestCatalog(options.catalog, options.warehouse, connection_, storage_, context_);
  } else {
    if (!options.warehouse.empty()) warehouse_ = NormalizeLocation(options.warehouse);
    in_hive_ = IsHiveAddress(options.catalog);
    catalog_ = OpenCatalog(options.catalog, warehouse_, connection_, storage_, context_);
    if (!in_hive_) warehouse();  // After the address, whose mistake may be why there is none.
  }
  catalog_identity_ = IdentityOf(options.catalog, warehouse_, connection_);
  if (dry_run_) catalog_ = MakeDryRunCatalog(std::move(catalog_));
}

const std::string& Session::warehouse() const {
  if (warehouse_.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "Tables need a warehouse, and none was given. Pass --warehouse DIR or set LOCHAN_WAREHOUSE.");
  }
  return warehouse_;
}

Catalog& Session::catalog() const {
  if (!catalog_) warehouse();
  return *catalog_;
}

std::string Session::LocationOf(const Database& database) const {
  return database.location.empty() && has_warehouse() ? DatabaseLocation(warehouse_, database.name)
                                                      : database.location;
}

std::shared_ptr<Storage> Session::StorageOf(const TableDefinition& table) const {
  if (!catalog_ || table.id.empty()) return storage_;
  const std::shared_ptr<Storage> vended = catalog_->StorageOf(table);
  if (!AbilitiesOf(table.location).is_remote) return vended ? vended : storage_;
  return WithArbiter(
      vended ? vended : storage_, table.location, [this, name = table.name](const std::string& key) {
        return catalog_->LeasesOf({name.database, Format("{}{}{}", name.table, kGrantInfix, key)});
      });
}

TableReference Session::TableOf(const PvfsPath& path) const {
  if (!catalog_) Fail(ErrorCode::kInvalidArgument, "A pvfs:// path needs a catalog. Pass --catalog ADDRESS.");
  if (!catalog_name_.empty() && path.catalog != catalog_name_) {
    Fail(ErrorCode::kNotFound, "The path is in the catalog {}, and this session's is {}. Check --warehouse.",
         Excerpt(path.catalog), Excerpt(catalog_name_));
  }
  if (!IsValidName(path.database) || !IsValidName(path.table))
    Fail(ErrorCode::kInvalidArgument, "{} is no table's name. Write pvfs://CATALOG/DATABASE/TABLE/PATH.",
         Excerpt(path.table));
  return {path.database, path.table};
}

// A query's threads ask, while its statement leaves the catalog alone.
TableFiles Session::FilesOf(const PvfsPath& path) {
  const std::scoped_lock lock(resolving_);
  const TableReference reference = TableOf(path);
  const TableName name = Qualify(reference);
  if (!resolved_.contains(name)) {
    const TableDefinition table = LookUpOnce(reference);
    resolved_[name] = {table.location, StorageOf(table)};
  }
  return resolved_[name];
}

QueryEngine& Session::engine() {
  if (!engine_) {
    engine_ = QueryEngine::Start([this](const TableSource& source) { return OpenForQuery(source); },
                                 std::bind_front(&Session::Glob, this), storage_, context_);
    engine_->Configure(settings_);
  }
  return *engine_;
}

std::vector<FileInfo> Session::Glob(const std::string& pattern, const QueryEngine::FileLister& on_disk) {
  const auto list = [this, pattern, on_disk] { return ListMatches(*storage_, pattern, on_disk, context_); };
  std::optional<std::string> location = FindTableAround(*storage_, pattern, context_);
  if (!location && statement_ && statement_->written && Reaches(pattern, statement_->written->location()))
    location = statement_->written->location();
  if (!location) return list();
  const TableDefinition outline{.location = *location};
  const std::shared_ptr<const Table> table =
      OpenOnce(outline, {}, [&] { return OpenDirectoryAt({.table = *location}, *location); });
  return GlobInTable(static_cast<const DirectoryTable&>(*table), pattern, list);
}

void Session::Set(std::string_view key, const std::optional<std::string>& value) {
  const OptionInfo& option = FindSessionOption(key);
  if (value) {
    settings_.Set(option.key.contains('*') ? WithoutPrefix(key) : option.key, *value);
  } else {
    settings_.Unset(option);
  }
  if (value && &option == &option::kMemoryLimit && settings_.Number(option) < 1024 * option::kMiB)
    KeepNoLargeFreeBlocks();
  if (engine_ && (&option == &option::kMemoryLimit || &option == &option::kCutNanoseconds))
    engine_->Configure(settings_);
}

TableName Session::Qualify(const TableReference& name) const {
  TableName result{name.database.empty() ? current_database_ : name.database, name.table};
  CheckName("database", result.database);
  CheckName("table", result.table);
  return result;
}

Database Session::RequireDatabase(const std::string& name) const {
  CheckName("database", name);
  if (std::optional<Database> database = catalog().FindDatabase(name)) return std::move(*database);
  Fail(ErrorCode::kNotFound, "There is no database {} in {}.{} CREATE DATABASE makes one.", name, Place(),
       Suggest(name, catalog().ListDatabases()));
}

TableDefinition Session::RequireTable(const TableReference& name, Unfinished unfinished) const {
  const TableName full = Qualify(name);
  if (std::optional<TableDefinition> table = catalog().FindTable(full)) {
    if (unfinished == Unfinished::kAccept || !table->schema.options.Has(option::kUnfinishedCreation))
      return std::move(*table);
    Fail(ErrorCode::kLockUnavailable,
         "{} is not whole yet: it is being created, or its creation was cut short. Wait; or run its CREATE "
         "TABLE again.",
         full.ToString());
  }
  const std::string unlisted = JoinPath(DatabaseLocation(warehouse_, full.database), full.table);
  if (has_warehouse() && storage_->Stat(unlisted + "/schema/schema-0") &&
      storage_->List({.prefix = ClaimsPrefix(unlisted)}).files.empty()) {
    Fail(ErrorCode::kNotFound,
         "The catalog has no table {}, but there is a Paimon table in {}. Pass --catalog filesystem, or "
         "register it "
         "with CREATE TABLE ... USING paimon LOCATION.",
         full.ToString(), unlisted);
  }
  RequireDatabase(full.database);
  if (catalog().ListDatabases().size() == 1 && catalog().ListTables(full.database).empty()) {
    Fail(ErrorCode::kNotFound, "There is no table {} in {}, nor any other. Check --warehouse and --catalog.",
         full.ToString(), Place());
  }
  Fail(ErrorCode::kNotFound, "There is no table {} in {}.{} SHOW TABLES lists them.", full.ToString(),
       Place(), Suggest(full.table, catalog().ListTables(full.database)));
}

std::shared_ptr<const WritableTable> Session::OpenWritable(const TableReference& name) const {
  const NameParts parts(name);
  return OpenWritable(RequireTable(parts.system ? name : parts.table), parts.branch);
}

std::shared_ptr<const WritableTable> Session::OpenToWrite(const TableReference& name) {
  const NameParts parts(name);
  return OpenToWrite(LookUpOnce(parts.system ? name : parts.table), parts.branch);
}

std::shared_ptr<const WritableTable> Session::OpenToWrite(TableDefinition table,
                                                          const std::optional<std::string>& branch) {
  commit_ids_.StartWriting(table.location);
  auto opened = std::static_pointer_cast<const WritableTable>(
      OpenOnce(table, {.branch = branch}, [&] { return OpenWritable(table, branch); }));
  if (statement_) statement_->written = opened;
  return opened;
}

void Session::LeaveReceipt() const {
  const WritableTable* table = statement_->written.get();
  if (table != nullptr && table->is_writer() && !table->commit_id().empty()) table->LeaveReceipt();
}

TableDefinition Session::LookUpOnce(const TableReference& name) const {
  if (!statement_) return RequireTable(name);
  const TableName full = Qualify(name);
  if (!statement_->definitions.contains(full)) statement_->definitions.emplace(full, RequireTable(name));
  return statement_->definitions.at(full);
}

// A directory table's files may have several definitions. The other kinds have only their own.
std::shared_ptr<const Table> Session::OpenOnce(
    const TableDefinition& table, const TableVersion& version,
    const std::function<std::shared_ptr<const Table>()>& open) const {
  if (!statement_) return open();
  TableVersion state = version;
  state.guess = false;
  const std::string key = Pack(
      std::tuple(table.location, table.is_iceberg() ? "iceberg" : table.id, table.name.table.empty(), state));
  if (!statement_->tables.contains(key)) statement_->tables.emplace(key, open());
  return statement_->tables.at(key);
}

void Session::BeginStatement() {
  statement_ = std::make_unique<RunningStatement>();
  if (engine_) engine_->TakeHasReadPipe();
}

void Session::Identify(std::function<std::string()> fingerprint) {
  if (statement_) statement_->fingerprint = std::move(fingerprint);
}

void Session::NoteStream() {
  if (statement_) statement_->reads_stream = true;
}

bool Session::can_read_inputs_again() {
  return inputs_.empty() && !statement_->reads_stream && !(engine_ && engine_->TakeHasReadPipe());
}

void Session::EndStatement(bool succeeded) {
  statement_.reset();
  commit_ids_.EndStatement(succeeded);
  const std::scoped_lock lock(resolving_);
  resolved_.clear();
}

std::shared_ptr<const WritableTable> Session::OpenWritable(TableDefinition table,
                                                           const std::optional<std::string>& branch) const {
  if (table.is_paimon()) return OpenPaimon(std::move(table), {.branch = branch});
  if (branch) Fail(ErrorCode::kUnsupported, "{} has no branches.", table.name.ToString());
  return OpenDirectory(std::move(table));
}

std::shared_ptr<const DirectoryTable> Session::OpenDirectory(const TableReference& name,
                                                             std::string_view statement) const {
  return Narrow<DirectoryTable>(OpenWritable(name), statement, "directory tables");
}

std::shared_ptr<const paimon::PaimonTable> Session::OpenPaimon(const TableReference& name,
                                                               std::string_view statement) const {
  return Narrow<paimon::PaimonTable>(OpenWritable(name), statement, "Paimon tables");
}

TableServices Session::ServicesFor(const TableDefinition& table) const {
  TableServices services{StorageOf(table), context_, settings_,
                         commit_ids_.IsWriting(table.location) && !dry_run_,
                         commit_ids_.IdFor(table.location)};
  if (statement_) {
    services.fingerprint = statement_->fingerprint;
    services.pins = statement_->pins;
  }
  if (catalog_ && !table.id.empty())
    services.look_up = [this, name = table.name] { return catalog_->FindTable(name); };
  return services;
}

std::shared_ptr<const DirectoryTable> Session::OpenDirectoryAt(TableName name, std::string location) const {
  TableDefinition outline{.name = std::move(name), .location = std::move(location)};
  TableServices services = ServicesFor(outline);
  return std::make_shared<DirectoryTable>(std::move(outline), std::move(services));
}

std::shared_ptr<const WritableTable> Session::OpenToCreate(TableDefinition table,
                                                           std::function<void()> create,
                                                           std::string job) const {
  TableServices services = ServicesFor(table);
  services.create = std::move(create);
  services.job = std::move(job);
  if (!table.is_paimon()) return OpenDirectory(std::move(table), std::move(services));
  // Nobody else can commit to it yet.
  return paimon::PaimonTable::Unstored(
      std::move(table), std::move(services),
      [this](const LockTarget& /*target*/, std::shared_ptr<const paimon::History> history) {
        return paimon::MakeFileCommit(Lock::Empty(), std::move(history), context_);
      });
}

std::shared_ptr<const paimon::PaimonTable> Session::OpenPaimon(TableDefinition definition,
                                                               const TableVersion& version) const {
  TableServices services = ServicesFor(definition);
  const auto new_commit = [this](const LockTarget& target, std::shared_ptr<const paimon::History> history) {
    return catalog().CreateSnapshotCommit(target, std::move(history), context_);
  };
  // A dry run keeps the schemas that it would have stored in its catalog.
  if (dry_run_ && !definition.schema.fields.empty())
    return paimon::PaimonTable::Unstored(std::move(definition), std::move(services), new_commit);
  const paimon::History::HeadSource head_source =
      definition.id.empty() || !catalog_ ? nullptr : catalog().HeadSourceOf(definition);
  return paimon::PaimonTable::Open(std::move(definition), version, std::move(services), new_commit,
                                   head_source);
}

std::shared_ptr<const DirectoryTable> Session::OpenDirectory(TableDefinition definition) const {
  TableServices services = ServicesFor(definition);
  return OpenDirectory(std::move(definition), std::move(services));
}

std::shared_ptr<const DirectoryTable> Session::OpenDirectory(TableDefinition definition,
                                                             TableServices services) const {
  RefuseIceberg(definition);
  std::shared_ptr<PartitionRegistry> registry;
  if (definition.schema.options.Flag(option::kManagedPartitions) &&
      !definition.schema.partition_keys.empty()) {
    registry = catalog().RegistryOf(definition);
    if (!registry) {
      Fail(ErrorCode::kUnsupported,
           "{} sets '{}', but the filesystem catalog cannot manage partitions. Use a SQL catalog, such as "
           "--catalog sqlite:FILE, "
           "or leave the option out.",
           definition.name.ToString(), option::kManagedPartitions.key);
    }
  }
  DirectoryTable::Watchers watchers;
  if (std::shared_ptr<CommitWatcher> own = catalog_ ? catalog_->WatcherOf(definition) : nullptr)
    watchers.push_back(std::move(own));
  const Options options = definition.schema.options.OverriddenBy(settings_);
  const std::string address = options.Text(option::kHiveSyncUrl);
  if (!address.empty()) watchers.push_back(hive::MakeSyncWatcher(address, definition, connection_, context_));
  if ((in_hive_ || !address.empty()) && !options.Has(option::kLegacyParquet))
    services.session.Set(option::kLegacyParquet.key, "true");
  return std::make_shared<DirectoryTable>(
      std::move(definition), std::move(services), std::move(registry),
      [this](const LockTarget& target) { return catalog_ ? catalog_->CreateLock(target) : Lock::Empty(); },
      std::move(watchers));
}

std::shared_ptr<const Table> Session::OpenForQuery(const TableSource& source) const {
  if (source.name.database.empty() && !source.version && inputs_.contains(source.name.table))
    return inputs_.at(source.name.table);
  if (!source.path) return OpenForQuery(LookUpOnce(NameParts(source.name).table), source);
  TableDefinition table{.location = NormalizeLocation(*source.path)};
  table.name.table = FileNameOf(table.location);
  if (source.kind == TableSource::Kind::kIceberg)
    table.schema.options.Set(option::kType.key, "iceberg-table");
  return OpenForQuery(std::move(table), source);
}

std::shared_ptr<const Table> Session::OpenForQuery(TableDefinition table, const TableSource& source) const {
  const NameParts parts(source.name);
  TableVersion version = source.version.value_or(TableVersion());
  if (parts.branch) version.branch = parts.branch;
  if (table.is_paimon()) {
    auto opened = std::static_pointer_cast<const paimon::PaimonTable>(
        OpenOnce(table, version, [&] { return OpenPaimon(table, version); }));
    return parts.system ? paimon::OpenSystemTable(std::move(opened), *parts.system) : opened;
  }
  if (table.is_iceberg() && !parts.system) {
    // Whoever registered it has accepted that.
    version.guess = version.guess || !table.id.empty() || settings_.Flag(option::kGuessVersion);
    return OpenOnce(table, version,
                    [&] { return OpenIcebergTable(table, version, StorageOf(table), context_); });
  }
  if (source.version || parts.branch)
    Fail(ErrorCode::kUnsupported, "{} keeps no history. Leave out {}.", table.name.ToString(),
         parts.branch ? "the branch" : "AS OF");
  auto opened = std::static_pointer_cast<const DirectoryTable>(
      OpenOnce(table, {}, [&] { return OpenDirectory(table); }));
  return parts.system ? OpenSystemTable(std::move(opened), *parts.system) : opened;
}

// DuckDB may ask for one file several times, and examining it means reading it all.
QueryEngine::Scope Session::ScopeOfQuery(InputHints hints, std::shared_ptr<Listener> listener) {
  using Opened = std::map<std::string, std::shared_ptr<const Table>>;
  return {current_database_, [this, hints = std::move(hints), listener = std::move(listener),
                              opened = Opened()](const std::string& path) mutable {
            const auto find_files = [this](const std::string& pattern) { return Glob(pattern, {}); };
            Context context = context_;
            if (listener) context.listener = listener.get();
            if (!opened.contains(path))
              opened.emplace(path, OpenInputTable(path, find_files, storage_, settings_, hints, context));
            return opened.at(path);
          }};
}

std::unique_ptr<RunningQuery> Session::Query(const QueryText& text) {
  return engine().Run(text, ScopeOfQuery());
}

}  // namespace lochan

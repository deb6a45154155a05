#include "session/session.h"

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "catalog/hive/hive_commits.h"
#include "catalog/lock_policy.h"
#include "input/input_table.h"
#include "lock/arbitrated_storage.h"
#include "options/catalog_options.h"
#include "options/history_options.h"
#include "options/hive_options.h"
#include "options/memory_shares.h"
#include "options/option_list.h"
#include "options/scopes.h"
#include "session/information_schema.h"
#include "session/sort_rows.h"
#include "session/stored_macros.h"
#include "session/views.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/change/spool.h"
#include "table/files/glob.h"
#include "table/job/job.h"
#include "table/kinds.h"
#include "table/packed.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

// Spark and DataFusion users write Paimon's options with a prefix.
std::string_view WithoutPrefix(std::string_view key) {
  for (const std::string_view prefix : {"spark.paimon.", "paimon."}) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return key;
}

// Other engines can store names that differ only in case. Folding one with capitals would then pick its twin.
void RefuseTwins(const std::string& written, const std::vector<std::string>& listed) {
  std::vector<std::string> twins;
  std::ranges::copy_if(listed, std::back_inserter(twins),
                       [&](const std::string& name) { return EqualsIgnoreCase(name, written); });
  if (twins.size() < 2) return;
  Fail(ErrorCode::kInvalidArgument,
       "The name {} could mean {}, as lochan ignores case. Rename all but one in the engine that made them.",
       written, Join(twins, " or "));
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

// Where a store ignores create-only writes, the catalog's leases decide which writer may create a file.
std::shared_ptr<Storage> StorageOf(const AttachedCatalog& home, const TableDefinition& table,
                                   const CatalogServices& supplied) {
  std::shared_ptr<Storage> storage = supplied.storage ? supplied.storage : home.storage();
  if (!AbilitiesOf(table.location).is_remote) return storage;
  return WithArbiter(
      std::move(storage), table.location,
      [locks = supplied.locks, name = table.name](const std::string& key) {
        return locks->LeasesOf({name.database, Format("{}{}{}", name.table, kGrantInfix, key)});
      });
}

}  // namespace

const OptionInfo& FindSessionOption(std::string_view key) {
  const OptionInfo& option = FindOption(WithoutPrefix(key));
  CheckScope(option, OptionScope::kSession);
  return option;
}

Session::Session(const LakeOptions& options)
    : context_{.cancellation = options.cancellation, .listener = options.listener},
      dry_run_(options.dry_run) {
  commit_ids_.UseKey(options.commit_id);
  CatalogAddress address{.address = options.catalog, .warehouse = options.warehouse};
  for (const auto& [key, value] : options.options) {
    if (FindOption(WithoutPrefix(key)).scope == OptionScope::kConnection) {
      address.connection.Set(WithoutPrefix(key), value);
    } else {
      Set(key, value);
    }
  }
  constraints_ = std::make_unique<ConstraintChecker>(Attach(std::move(address)).storage(), context_);
}

const AttachedCatalog& Session::Attach(CatalogAddress address) {
  AttachedCatalog::Hooks hooks{std::bind_front(&Session::ServicesIn, this),
                               std::bind_front(&CommitIds::StartCreating, &commit_ids_),
                               std::bind_front(&Session::FilesOf, this)};
  auto attached = std::make_unique<AttachedCatalog>(std::move(address), std::move(hooks), context_, dry_run_);
  std::string name = attached->name();
  return *catalogs_.emplace(std::move(name), std::move(attached)).first->second;
}

bool Session::Detach(const std::string& name) {
  if (name.empty() || !catalogs_.contains(name)) return false;
  if (Split(current_database_, '.')[0] == name) current_database_ = kDefaultDatabase;
  detached_.push_back(std::move(catalogs_.extract(name).mapped()));
  return true;
}

std::vector<CatalogAddress> Session::attachments() const {
  std::vector<CatalogAddress> addresses;
  for (const auto& [name, attached] : catalogs_) {
    if (!name.empty()) addresses.push_back(attached->address());
  }
  return addresses;
}

const AttachedCatalog& Session::CatalogOf(const TableName& table) const {
  if (!catalogs_.contains(table.catalog)) {
    Fail(ErrorCode::kNotFound,
         "{} is in the catalog {}, which is not attached here. ATTACH it first, or connect to it with "
         "--catalog.",
         table.ToString(), table.catalog);
  }
  return *catalogs_.at(table.catalog);
}

TableServices Session::ServicesFor(const TableDefinition& table) const {
  return ServicesIn(CatalogOf(table.name), table);
}

TableServices Session::ServicesIn(const AttachedCatalog& home, const TableDefinition& table) const {
  TableServices services{.storage = home.storage(),
                         .context = context_,
                         .session = settings_,
                         .is_writer = commit_ids_.IsWriting(table.location) && !dry_run_,
                         .commit_id = commit_ids_.IdFor(table.location),
                         .dry_run = dry_run_,
                         .is_read_by_hive = home.has_catalog() && home.catalog().traits().is_read_by_hive};
  services.sync_to_hive = [&home](const std::string& address) {
    return hive::MakeSyncWatcher(address, home.address().connection, home.context());
  };
  services.check_constraints = [this](const TableDefinition& checked, const arrow::RecordBatchVector& rows) {
    constraints_->Check(checked, rows);
  };
  services.sort = [this](const std::shared_ptr<const Table>& rows, const RowOrder& order) {
    return SortRows(engine(), rows, order);
  };
  if (statement_) {
    services.note = statement_->note;
    services.fingerprint = statement_->fingerprint;
    services.pins = statement_->pins;
  }
  if (home.has_catalog() && !table.id.empty()) {
    Catalog& catalog = home.catalog();
    services.catalog = catalog.ServicesFor(table);
    services.storage = StorageOf(home, table, services.catalog);
    services.look_up = [&catalog, name = table.name] { return catalog.FindTable(name); };
    services.redefine = std::bind_front(&Catalog::ReplaceTable, &catalog);
  }
  return services;
}

TableReference Session::TableOf(const PvfsPath& path) const {
  if (!default_catalog().has_catalog())
    Fail(ErrorCode::kInvalidArgument, "A pvfs:// path needs a catalog. Pass --catalog ADDRESS.");
  if (const std::string& own = default_catalog().remote_name(); !own.empty() && path.catalog != own) {
    Fail(ErrorCode::kNotFound, "The path is in the catalog {}, and this session's is {}. Check --warehouse.",
         Excerpt(path.catalog), Excerpt(own));
  }
  if (!IsValidName(path.database) || !IsValidName(path.table))
    Fail(ErrorCode::kInvalidArgument, "{} is no table's name. Write pvfs://CATALOG/DATABASE/TABLE/PATH.",
         Excerpt(path.table));
  return {path.database, path.table};
}

// Resolves a pvfs:// path. A query's threads call this concurrently, so it locks; the statement itself does
// not use the catalog meanwhile.
TableFiles Session::FilesOf(const PvfsPath& path) {
  const std::scoped_lock lock(resolving_);
  const TableReference reference = TableOf(path);
  const TableName name = Qualify(reference);
  if (!resolved_.contains(name)) {
    const TableDefinition table = LookUpOnce(reference);
    const AttachedCatalog& home = CatalogOf(name);
    resolved_[name] = {table.location, StorageOf(home, table, home.catalog().ServicesFor(table))};
  }
  return resolved_[name];
}

QueryEngine& Session::engine() const {
  if (!engine_) {
    engine_ = QueryEngine::Start([this](const TableSource& source) { return OpenForQuery(source); },
                                 std::bind_front(&Session::Glob, this), storage(), context_);
    engine_->Configure(settings_);
    engine_->FindMacrosWith([this](const std::string& name) {
      return name == kCurrentSchemaFunction ? "() AS " + QuoteString(Resolve("").name)
                                            : StoredMacros(default_catalog()).Find(name);
    });
  }
  return *engine_;
}

std::vector<FileInfo> Session::Glob(const std::string& pattern,
                                    const QueryEngine::FileLister& on_disk) const {
  const auto list = [this, pattern, on_disk] { return ListMatches(*storage(), pattern, on_disk, context_); };
  std::optional<std::string> location = FindTableAround(*storage(), pattern, context_);
  if (!location && statement_ && statement_->written && Reaches(pattern, statement_->written->location()))
    location = statement_->written->location();
  if (!location) return list();
  return OpenOnce(TableAt(KindOfPlainFiles(), {.table = *location}, *location), {})->Glob(pattern, list);
}

void Session::Set(std::string_view key, const std::optional<std::string>& value) {
  const OptionInfo& option = FindSessionOption(key);
  if (value) {
    settings_.Set(option.key.contains('*') ? WithoutPrefix(key) : option.key, *value);
  } else {
    settings_.Unset(option);
  }
  if (value && &option == &option::kMemoryLimit && settings_.Number(option) < 1024 * option::kMiB)
    ReleaseLargeBlocksEagerly();
  if (engine_ && (&option == &option::kMemoryLimit || &option == &option::kCutNanoseconds))
    engine_->Configure(settings_);
}

Session::DatabaseName Session::Resolve(const std::string& database) const {
  const std::string full = database.empty() ? current_database_ : Lower(database);
  const std::string first(Split(full, '.')[0]);
  const bool is_attached = !first.empty() && catalogs_.contains(first);
  DatabaseName resolved{is_attached ? *catalogs_.at(first) : default_catalog(), full};
  if (is_attached) resolved.name = full == first ? kDefaultDatabase : full.substr(first.size() + 1);

  // Spark and DuckDB would look in the current catalog.
  const std::string current(Split(current_database_, '.')[0]);
  if (!is_attached && catalogs_.contains(current) && IsValidName(first) &&
      catalogs_.at(current)->catalog().FindDatabase(first)) {
    Fail(
        ErrorCode::kInvalidArgument,
        "After USE {0}, {1} could be in the catalog {2} or in the default one. Write {2}.{1}, or USE default "
        "first.",
        current_database_, full, current);
  }
  resolved.home.CheckDatabaseName(resolved.name);
  if (!database.empty() && database != full && resolved.home.has_catalog()) {
    const std::vector<std::string> listed = resolved.home.catalog().ListDatabases();
    for (std::string level = resolved.name; !level.empty(); level = OuterDatabaseOf(level))
      RefuseTwins(level, listed);
  }
  return resolved;
}

TableName Session::Qualify(const TableReference& name) const {
  auto [home, database] =
      Resolve(Lower(name.written_database) == name.database ? name.written_database : name.database);
  CheckName("table", name.table);
  if (name.written_table != Lower(name.written_table) && home.has_catalog())
    RefuseTwins(name.written_table, home.catalog().ListTables(database));
  return {std::move(database), name.table, home.name()};
}

TableDefinition Session::RequireTable(const TableReference& name, Unfinished unfinished) const {
  const TableName full = Qualify(name);
  if (std::optional<TableDefinition> table = CatalogOf(full).catalog().FindTable(full)) {
    if (unfinished == Unfinished::kAccept || !table->schema.options.Has(option::kUnfinishedCreation))
      return std::move(*table);
    Fail(ErrorCode::kLockUnavailable,
         "{} is not whole yet: it is being created, or its creation was cut short. Wait; or run its CREATE "
         "TABLE again.",
         full.ToString());
  }
  if (std::optional<View> view = CatalogOf(full).FindView(full))
    throw IsAView(std::make_shared<const View>(std::move(*view)));
  CatalogOf(full).FailNoTable(full);
}

Session::Target Session::RequireTarget(const TableReference& name) const {
  const NameParts parts(name);
  return {RequireTable(parts.system ? name : parts.table), parts.branch};
}

std::shared_ptr<const WritableTable> Session::OpenWritable(const TableReference& name) const {
  const Target target = RequireTarget(name);
  return OpenWritable(target.table, target.branch);
}

void Session::RefuseHiddenByView(const TableReference& name) const {
  if (!name.database.empty() || !HasTemporary(QueryEngine::Temporary::kView, name.table)) return;
  Fail(ErrorCode::kInvalidArgument,
       "{} is a temporary view here. To change a table of that name, write {}; or DROP VIEW first.",
       name.table, Qualify(name).ToString());
}

std::shared_ptr<const WritableTable> Session::OpenToWrite(const TableReference& name) {
  const NameParts parts(name);
  return OpenToWrite(LookUpOnce(parts.system ? name : parts.table), parts.branch);
}

std::shared_ptr<const WritableTable> Session::OpenToWrite(const TableDefinition& table,
                                                          const std::optional<std::string>& branch) {
  RequireWritable(table);
  commit_ids_.StartWriting(table.location);
  std::shared_ptr<const WritableTable> opened = AsWritable(OpenOnce(table, {.branch = branch}));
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
  if (statement_->views.contains(full)) throw IsAView(statement_->views.at(full));
  try {
    if (!statement_->definitions.contains(full)) statement_->definitions.emplace(full, RequireTable(name));
  } catch (const IsAView& found) {
    statement_->views.emplace(full, found.view());
    throw;
  }
  return statement_->definitions.at(full);
}

void Session::AssumeView(const TableName& name, View view) {
  statement_->views.insert_or_assign(name, std::make_shared<const View>(std::move(view)));
}

// Other sessions need not have attached what this one has, so a stored view stays within its catalog.
TableSource Session::OutsideOfView(TableSource source) const {
  const View& view = *std::exchange(source.named_by, nullptr);
  source.name = ReferenceInView(view, source.name);
  const std::string first(Split(source.name.database, '.')[0]);
  if (first != view.name.catalog && catalogs_.contains(first)) {
    Fail(ErrorCode::kUnsupported,
         "The view {} can read only its own catalog, and {}.{} is outside it. Use a temporary view.",
         view.name.ToString(), source.name.database, source.name.table);
  }
  return source;
}

// A statement knows its tables by their locations, so one location must not stand for two places.
void Session::CheckIsOneStore(const TableDefinition& table) const {
  const TableName& other = statement_->names_by_location.emplace(table.location, table.name).first->second;
  const auto endpoint = [&](const TableName& name) {
    using namespace option;
    const Options options = OptionsForPath(CatalogOf(name).address().connection, table.location);
    std::vector<std::string> values;
    for (const OptionInfo* one :
         {&kS3Endpoint, &kOssEndpoint, &kGcsEndpoint, &kAzureEndpoint, &kAzureAccount, &kAzureConnection}) {
      if (one->key.starts_with(StoreTypeOf(table.location).option_prefix))
        values.push_back(options.Text(*one));
    }
    return values;
  };
  if (other.catalog == table.name.catalog || !AbilitiesOf(table.location).is_remote ||
      endpoint(other) == endpoint(table.name))
    return;
  Fail(ErrorCode::kUnsupported,
       "{} and {} are both in {}, but at different endpoints, and one statement cannot tell them apart. Copy "
       "by way of a third table.",
       other.ToString(), table.name.ToString(), table.location);
}

std::shared_ptr<const Table> Session::OpenOnce(const TableDefinition& table,
                                               const TableVersion& version) const {
  const auto open = [&] { return table.kind().Open(table, version, ServicesFor(table)); };
  if (!statement_) return open();
  CheckIsOneStore(table);
  TableVersion state = version;
  state.guess = false;
  const std::string key =
      Pack(std::tuple(table.location, table.kind().traits().name, table.id, table.name.catalog, state));
  if (!statement_->tables.contains(key)) statement_->tables.emplace(key, open());
  return statement_->tables.at(key);
}

void Session::BeginStatement(bool may_guess_types) {
  statement_ = std::make_unique<RunningStatement>();
  // A dry run need not read the rows, and a statement with a stream could not run again.
  if (may_guess_types && !dry_run_ && inputs_.empty())
    statement_->type_guess = std::make_shared<TypeGuess>(context_);
  if (engine_) engine_->TakeHasReadPipe();
}

void Session::Identify(std::function<std::string()> fingerprint) {
  if (statement_) statement_->fingerprint = std::move(fingerprint);
}

void Session::Describe(std::string operation, std::string statement) {
  std::string user = settings_.Has(option::kHistoryUser) ? settings_.Text(option::kHistoryUser) : UserName();
  if (statement_)
    statement_->note = {std::move(operation), IsUtf8(user) ? user : "unknown", std::move(statement)};
}

std::vector<std::string> Session::Secrets() const {
  std::vector<std::string> secrets;
  for (const auto& [name, attached] : catalogs_) {
    for (const auto& [key, value] : attached->address().connection.values()) {
      if (FindOption(key).type == OptionType::kSecret) secrets.push_back(value);
    }
  }
  return secrets;
}

void Session::SetInputs(Inputs inputs) {
  inputs_ = std::move(inputs);
  spooled_inputs_.clear();
}

void Session::RefuseSpentInputs() const {
  for (const auto& [name, input] : inputs_) {
    if (spooled_inputs_.contains(name) || !input->frame().IsSpent()) continue;
    Fail(ErrorCode::kInvalidArgument,
         "The stream {} has no batches, as if it had been read already. Make it anew; or, if that is meant, "
         "give an empty table.",
         name);
  }
}

void Session::SpoolInputs() {
  for (const auto& [name, input] : inputs_) {
    if (spooled_inputs_.contains(name)) continue;
    const auto spool = std::make_shared<Spool>(input->definition().schema.fields);
    spool->AddAll(*ReadAllColumns(input, input->Plan({}), context_, MemoryShares(settings_).read_ahead));
    spooled_inputs_.emplace(name, TableOfSpool(input->definition().name, spool));
  }
}

void Session::AddQueryTable(const std::string& name, std::shared_ptr<const Table> table) {
  statement_->query_tables.insert_or_assign(name, std::move(table));
}

void Session::NoteStream() {
  if (statement_) statement_->reads_stream = true;
}

bool Session::can_read_inputs_again() {
  // The engine tells of a pipe only once, so the statement remembers it.
  if (inputs_.size() != spooled_inputs_.size() || (engine_ && engine_->TakeHasReadPipe())) NoteStream();
  return !statement_->reads_stream;
}

void Session::EndStatement(bool succeeded) {
  statement_.reset();
  commit_ids_.EndStatement(succeeded);
  const std::scoped_lock lock(resolving_);
  resolved_.clear();
}

std::shared_ptr<const WritableTable> Session::OpenWritable(const TableDefinition& table,
                                                           const std::optional<std::string>& branch) const {
  return lochan::OpenWritable(table, ServicesFor(table), branch);
}

std::shared_ptr<const Table> Session::OpenForQuery(const TableSource& source) const {
  if (source.named_by != nullptr && !source.path) return OpenForQuery(OutsideOfView(source));
  if (std::shared_ptr<const Table> table = OpenInformationSchema(*this, source.name)) return table;
  if (const std::string& name = source.name.table; source.name.database.empty() && !source.version) {
    if (statement_ && statement_->query_tables.contains(name)) return statement_->query_tables.at(name);
    if (spooled_inputs_.contains(name)) return spooled_inputs_.at(name);
    if (inputs_.contains(name)) return inputs_.at(name);
  }
  if (!source.path) return OpenForQuery(LookUpOnce(NameParts(source.name).table), source);
  const std::string location = NormalizeLocation(*source.path);
  return OpenForQuery(TableAt(*source.kind, {.table = std::string(FileNameOf(location))}, location), source);
}

std::shared_ptr<const Table> Session::OpenForQuery(const TableDefinition& table,
                                                   const TableSource& source) const {
  const NameParts parts(source.name);
  TableVersion version = source.version.value_or(TableVersion());
  if (parts.branch) version.branch = parts.branch;
  const std::shared_ptr<const Table> opened = OpenOnce(table, version);
  return parts.system ? table.kind().OpenSystemTable(opened, *parts.system) : opened;
}

// The scope caches the files that it opens: DuckDB may ask for a file several times, and examining a file
// means reading all of it.
QueryEngine::Scope Session::ScopeOfQuery(InputHints hints, std::shared_ptr<Listener> listener) {
  using Opened = std::map<std::string, std::shared_ptr<const Table>>;
  return {current_database_, [this, hints = std::move(hints), listener = std::move(listener),
                              opened = Opened()](const std::string& path) mutable {
            const auto find_files = [this](const std::string& pattern) { return Glob(pattern, {}); };
            Context context = context_;
            if (listener) context.listener = listener.get();
            if (!opened.contains(path))
              opened.emplace(path, OpenInputTable(path, find_files, storage(), settings_, hints, context));
            return opened.at(path);
          }};
}

std::unique_ptr<RunningQuery> Session::Query(const QueryText& text) {
  return engine().Run(text, ScopeOfQuery());
}

}  // namespace lochan

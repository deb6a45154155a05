#include "catalog/paimon_rest/rest_catalog.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "catalog/lock_policy.h"
#include "catalog/paimon_rest/rest_commit.h"
#include "catalog/paimon_rest/rest_partitions.h"
#include "catalog/paimon_rest/rest_views.h"
#include "catalog/paimon_rest/table_entry.h"
#include "catalog/paimon_rest/table_storage.h"
#include "catalog/stored_names.h"
#include "options/catalog_options.h"
#include "options/rest_options.h"
#include "storage/read_only.h"
#include "storage/stores.h"
#include "table/kind.h"

namespace lochan::rest {
namespace {

using enum Call::Repeat;

class RestCatalog final : public Catalog {
 public:
  RestCatalog(std::string_view address, std::string warehouse, const Options& options,
              std::shared_ptr<Storage> storage, const Context& context)
      : api_(address, std::move(warehouse), options, context),
        storage_(std::move(storage)),
        policy_("rest", options, context) {}

  std::vector<std::string> ListDatabases() override {
    std::vector<std::string> names = StoredDatabases();
    if (!std::ranges::contains(FoldNames(names), kDefaultDatabase)) names.emplace_back(kDefaultDatabase);
    return FoldNames(names);
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    if (std::optional<Database> database = FindExactly(name)) return database;
    if (const std::optional<std::string> stored = FindSpelling(name, StoredDatabases()))
      return FindExactly(*stored);
    return name == kDefaultDatabase ? std::optional(Database{name}) : std::nullopt;
  }

  bool CreateDatabase(const Database& database) override {
    return !FindDatabase(database.name) && Add(database);
  }

  void DropDatabase(const std::string& name) override {
    const std::optional<Database> stored = FindDatabase(name);
    if (!stored) return;
    // The server would drop the database's tables along with it.
    if (!StoredTables(stored->name).empty())
      Fail(ErrorCode::kAlreadyExists,
           "Database {} got a table while it was being dropped. Run the statement again.", name);
    api_.Find(Call::Delete("drop the database " + name, DatabasePath(stored->name)));
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    const std::optional<Database> stored = FindDatabase(database);
    return stored ? FoldNames(StoredTables(stored->name)) : std::vector<std::string>();
  }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    if (std::optional<TableDefinition> table = FindExactly(name)) return table;
    const std::optional<Database> database = FindDatabase(name.database);
    if (!database) return std::nullopt;
    return FindSpelling(name.table, StoredTables(database->name)).and_then([&](const std::string& table) {
      return FindExactly(TableName{database->name, table});
    });
  }

  // Tables of a type or on a store that lochan lacks are left out.
  std::vector<TableDefinition> AllTables() override {
    std::vector<TableDefinition> tables;
    for (const std::string& database : StoredDatabases()) {
      const auto add = [&](const json& node) {
        try {
          TableDefinition table = OutlineOf(node, {database, node.at("name")});
          if (IsOfKnownType(table.schema.options)) tables.push_back(std::move(table));
        } catch (const Error& error) {
          if (error.code() != ErrorCode::kUnsupported) throw;
        }
      };
      try {
        api_.ForEachItem(
            Call::Get("list the tables of " + database, DatabasePath(database) + "/table-details"),
            "tableDetails", add);
      } catch (const Rejection& rejection) {
        if (rejection.status != 403 && rejection.status != 404) throw;
        api_.context().Warn(Format("{} They are passed over.", rejection.what()));
      }
    }
    return tables;
  }

  ViewStore& views() override { return *views_; }

  void PrepareDatabase(const std::string& name) override {
    if (name == kDefaultDatabase && !FindExactly(name)) Add({name});
  }

  bool CreateTable(const TableDefinition& table) override {
    const std::string& database = table.name.database;
    PrepareDatabase(database);
    const NewTableRequest request = RequestToCreate(table, api_.options(), api_.context());
    return UnlessTaken("create " + table.name.ToString(), DatabasePath(database) + request.path,
                       request.body);
  }

  // The protocol has no compare-and-swap, so changes made at the same time are merged.
  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    const std::string name = before.name.ToString();
    if (const json changes = ChangesBetween(before.schema, after.schema); !changes.empty())
      api_.Send(Call::Post("alter " + name, TablePath(before.name), {{"changes", changes}}, kUnsafe));
    if (before.name == after.name) return true;
    const TableName destination{
        FindDatabase(after.name.database).value_or(Database{after.name.database}).name, after.name.table};
    return UnlessTaken("rename " + name, "/tables/rename",
                       {{"source", IdentifierOf(before.name)}, {"destination", IdentifierOf(destination)}});
  }

  bool DropTable(const TableDefinition& table) override {
    storages_.erase({table.name, table.location});
    // The name may have passed to another table.
    const std::optional<TableDefinition> stored = FindExactly(table.name);
    if (!stored || stored->id != table.id) return false;
    api_.Find(Call::Delete("drop " + table.name.ToString(), TablePath(table.name)));
    return true;
  }

  Traits traits() const override { return {.keeps_files = true}; }

  CatalogServices ServicesFor(const TableDefinition& table) override {
    CatalogServices services{.storage = StorageFor(table),
                             .locks = std::make_shared<Locks>(
                                 *this, table.external && table.kind().traits().needs_lock_on_any_store),
                             .registry = MakeRegistry(api_, table)};
    // With a read-only token, refuse writes at the storage. A commit changes files before it calls the
    // catalog, and may not call it at all.
    if (api_.options().Is({kReadOnly}, "true")) {
      services.storage = ReadOnly(
          services.storage, Format("Cannot change {}: the token is read-only. Use one that is read-write.",
                                   table.name.ToString()));
    }
    // Java commits to an external table without telling the catalog, so only the table's files can be
    // trusted.
    if (!table.external) services.publisher = MakePublisher(api_, held_, table);
    return services;
  }

 private:
  class Locks final : public TableLocks {
   public:
    // `is_needed` says that other engines' commits do not go through the catalog, and need the lock.
    Locks(RestCatalog& catalog, bool is_needed) : catalog_(catalog), is_needed_(is_needed) {}

    std::unique_ptr<Lock> Create(const LockTarget& target) override {
      const Options& server = catalog_.api_.options();
      const LockPolicy& policy = catalog_.policy_;
      const bool by_default = server.Is(option::kLockEnabled, "true") ||
                              (is_needed_ && !server.Is(option::kLockEnabled, "false"));
      return policy.Create(target, by_default, [&](const std::string& name, const Context& context) {
        if (auto leases = LeasesOf(target))
          return MakeLeaseLock(std::move(leases), name, policy.times(), catalog_.workers_, context);
        if (policy.enabled() && !std::exchange(catalog_.warned_, true))
          context.Warn(
              "This REST catalog has no lock, so lochan goes without. Commits are still kept apart.");
        return Lock::Empty();
      });
    }

    std::shared_ptr<LeaseStore> LeasesOf(const LockTarget& target) override {
      return catalog_.api_.options().Is({kLockExtension}, "1")
                 ? MakeLeaseStore(catalog_.api_, catalog_.held_, target)
                 : nullptr;
    }

   private:
    RestCatalog& catalog_;
    const bool is_needed_;
  };

  // The storage for a table's files: with the catalog's credentials if it vends them, and else the session's.
  std::shared_ptr<Storage> StorageFor(const TableDefinition& table) {
    if (table.external || !AbilitiesOf(table.location).is_remote ||
        !api_.options().Is(option::kDataToken, "true"))
      return storage_;
    std::shared_ptr<Storage>& storage = storages_[{table.name, table.location}];
    if (!storage) storage = MakeTableStorage(api_, table, storage_);
    return storage;
  }

  std::vector<std::string> Names(const Call& call, const char* key) {
    std::vector<std::string> names;
    api_.ForEachItem(call, key, [&](const json& name) { names.push_back(name); });
    return names;
  }

  std::vector<std::string> StoredDatabases() {
    return Names(Call::Get("list the databases", "/databases"), "databases");
  }

  std::vector<std::string> StoredTables(const std::string& database) {
    try {
      return Names(Call::Get("list the tables of " + database, DatabasePath(database) + "/tables"), "tables");
    } catch (const Rejection& rejection) {
      if (rejection.status != 404 || database != kDefaultDatabase) throw;
      return {};
    }
  }

  std::optional<Database> FindExactly(const std::string& name) {
    return api_.Find(Call::Get("look up the database " + name, DatabasePath(name)))
        .transform([&](const json& node) {
          return api_.Reading([&] {
            return Database{Member(node, "name", name), TextMap(node, "options")["comment"],
                            Member<std::string>(node, "location")};
          });
        });
  }

  std::optional<TableDefinition> FindExactly(const TableName& name) {
    return api_.Find(Call::Get("look up " + name.ToString(), TablePath(name)))
        .transform([&](const json& node) { return api_.Reading([&] { return DefinitionOf(node, name); }); });
  }

  bool Add(const Database& database) {
    json body = {{"name", database.name}, {"options", json::object()}};
    if (!database.comment.empty()) body["options"]["comment"] = database.comment;
    return UnlessTaken("create the database " + database.name, "/databases", body);
  }

  // Sends a request that takes a name, and returns false if the name is taken. A 409 about anything else,
  // such as files in the way, is thrown.
  bool UnlessTaken(const std::string& what, const std::string& path, const json& body) {
    try {
      api_.Send(Call::Post(what, path, body, kUnsafe));
      return true;
    } catch (const Rejection& rejection) {
      if (rejection.status != 409 || (rejection.type != "TABLE" && rejection.type != "DATABASE")) throw;
      return false;
    }
  }

  Api api_;
  HeldLeases held_;
  const std::unique_ptr<ViewStore> views_ = MakeRestViews(api_);
  const std::shared_ptr<Storage> storage_;
  const LockPolicy policy_;
  std::map<std::pair<TableName, std::string>, std::shared_ptr<Storage>> storages_;  // By name and location.
  bool warned_ = false;
  RenewalWorkers workers_;  // Declared last: the workers use the API, so they must stop first.
};

}  // namespace
}  // namespace lochan::rest

std::unique_ptr<lochan::Catalog> lochan::MakeRestCatalog(std::string_view address, std::string warehouse,
                                                         const Options& options,
                                                         std::shared_ptr<Storage> storage,
                                                         const Context& context) {
  return std::make_unique<rest::RestCatalog>(address, std::move(warehouse), options, std::move(storage),
                                             context);
}

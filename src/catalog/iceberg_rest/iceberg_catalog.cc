#include "catalog/iceberg_rest/iceberg_catalog.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "catalog/iceberg_rest/iceberg_views.h"
#include "catalog/iceberg_rest/remote_table.h"
#include "catalog/lock_policy.h"
#include "catalog/stored_names.h"
#include "storage/read_only.h"
#include "table/kinds.h"

namespace lochan::iceberg_rest {
namespace {

class IcebergRestCatalog final : public Catalog {
 public:
  IcebergRestCatalog(std::string_view address, std::string warehouse, const Options& options,
                     std::shared_ptr<Storage> storage, const Context& context)
      : api_(address, std::move(warehouse), options, context),
        storage_(std::move(storage)),
        locks_(LocksWithoutOwn("An Iceberg REST catalog", options, context)) {}

  Traits traits() const override {
    return {.keeps_files = true, .serves_metadata = true, .nests_databases = true, .only_kind = "iceberg"};
  }

  std::vector<std::string> ListDatabases() override {
    std::vector<std::string> names = AllNamespaces();
    if (!std::ranges::contains(FoldNames(names), kDefaultDatabase)) names.emplace_back(kDefaultDatabase);
    return FoldNames(names);
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    std::optional<Database> database = FindStored(name);
    return !database && name == kDefaultDatabase ? Database{name} : database;
  }

  bool CreateDatabase(const Database& database) override {
    if (FindDatabase(database.name)) return false;
    Database spelled = database;
    if (const std::string outer = OuterDatabaseOf(database.name); !outer.empty())
      spelled.name.replace(0, outer.size(), Stored(outer));
    return Add(spelled);
  }

  void DropDatabase(const std::string& name) override {
    if (const std::optional<Database> stored = FindStored(name))
      api_.Find({"drop the database " + name, "DELETE /namespaces/{namespace}", {stored->name}});
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    const std::optional<Database> stored = FindStored(database);
    return stored ? FoldNames(TablesIn(stored->name)) : std::vector<std::string>();
  }

  ViewStore& views() override { return *views_; }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    if (std::optional<TableDefinition> table = FindExactly(name)) return table;
    const std::optional<Database> database = FindStored(name.database);
    if (!database) return std::nullopt;
    const std::optional<std::string> table = FindSpelling(name.table, TablesIn(database->name));
    return table ? FindExactly({database->name, *table}) : std::nullopt;
  }

  // A table is created or registered through its MetadataService.
  bool CreateTable(const TableDefinition& table) override {
    Fail(ErrorCode::kUnsupported,
         "An Iceberg REST catalog cannot hold {}. Write USING iceberg, with columns.", table.name.ToString());
  }

  // Only the name is the catalog's part of the definition.
  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    if (!IsStillNamed(before)) return false;
    const TableName to{Stored(after.name.database), after.name.table};
    if (to == before.name) return true;
    return UnlessTaken({"rename " + before.name.ToString(),
                        "POST /tables/rename",
                        {},
                        {{"source", IdentifierOf(before.name)}, {"destination", IdentifierOf(to)}}});
  }

  bool DropTable(const TableDefinition& table) override {
    if (!IsStillNamed(table)) return false;
    const auto drop = [&](const char* purges) {
      return api_
          .Find({.what = "drop " + table.name.ToString(),
                 .endpoint = "DELETE /namespaces/{namespace}/tables/{table}",
                 .name = table.name,
                 .query = {{"purgeRequested", purges}}})
          .has_value();
    };
    if (table.external) return drop("false");
    try {
      return drop("true");
    } catch (const rest::Rejection& rejection) {
      // Some catalogs never purge.
      if (rejection.status != 400 && rejection.status != 403 && rejection.status != 406) throw;
      const bool is_dropped = drop("false");
      api_.client().context().Warn(
          Format("The catalog would not purge the table, so the files in {} are kept.", table.location));
      return is_dropped;
    }
  }

  void PrepareDatabase(const std::string& name) override { Stored(name); }

  CatalogServices ServicesFor(const TableDefinition& table) override {
    const std::shared_ptr<RemoteTable> remote = Remote(table.name);
    CatalogServices services{.storage = {remote, &remote->storage()}, .locks = locks_, .metadata = remote};
    // VACUUM deletes files without asking the catalog.
    if (api_.options().Is({rest::kReadOnly}, "true")) {
      services.storage = ReadOnly(
          services.storage, Format("Cannot change {}: the token is read-only. Use one that is read-write.",
                                   table.name.ToString()));
    }
    return services;
  }

 private:
  // The last few are kept, so that opening a table finds what looking it up has loaded.
  std::shared_ptr<RemoteTable> Remote(const TableName& name) {
    constexpr std::size_t kMostKept = 16;
    const std::scoped_lock lock(mutex_);
    if (!tables_.contains(name) && tables_.size() >= kMostKept)
      std::erase_if(tables_, [](const auto& entry) { return entry.second.use_count() == 1; });
    std::shared_ptr<RemoteTable>& table = tables_[name];
    if (!table) table = std::make_shared<RemoteTable>(api_, name, storage_);
    return table;
  }

  std::optional<TableDefinition> FindExactly(const TableName& name) {
    return Remote(name)->Load().transform([&](const MetadataService::State& state) {
      const std::string location = PathIfReachable(state.document->at("location"));
      TableDefinition table = TableAt(*FindKind("iceberg"), name, location);
      table.id = state.document->value("table-uuid", location);
      table.is_owned = true;
      table.metadata_file = state.file;
      return table;
    });
  }

  // The protocol drops and renames by name alone, so this is as near as it gets to a condition.
  bool IsStillNamed(const TableDefinition& table) {
    const std::optional<TableDefinition> stored = FindExactly(table.name);
    return stored && stored->id == table.id;
  }

  std::optional<Database> FindStored(const std::string& name) {
    const auto find = [&](const std::string& stored) {
      return api_.Find({"look up the database " + name, "GET /namespaces/{namespace}", {stored}})
          .transform([&](const json& reply) {
            Options::Map properties =
                api_.client().Reading([&] { return rest::TextMap(reply, "properties"); });
            return Database{stored, properties["comment"], properties["location"]};
          });
    };
    if (std::optional<Database> database = find(name)) return database;
    // Each level may be stored with capitals.
    std::string stored;
    for (const std::string& level : LevelsOf(name)) {
      const std::optional<std::string> next =
          FindSpelling(stored.empty() ? level : Format("{}.{}", stored, level), NamespacesIn(stored));
      if (!next) return std::nullopt;
      stored = *next;
    }
    return find(stored);
  }

  // A database's name as it is stored. `default` is created when it is first needed.
  std::string Stored(const std::string& name) {
    if (const std::optional<Database> database = FindStored(name)) return database->name;
    if (name == kDefaultDatabase) Add({name});
    return name;
  }

  // The whole names of those directly inside `outer`, or at the top if that is empty.
  std::vector<std::string> NamespacesIn(const std::string& outer) {
    Request request{"list the databases", "GET /namespaces"};
    if (!outer.empty()) request.query["parent"] = api_.AsParameter(outer);
    std::vector<std::string> names;
    try {
      api_.ForEachItem(request, "namespaces", [&](const std::vector<std::string>& levels) {
        std::string name = Join(levels, ".");
        if (LevelsOf(name) != levels || !IsValidDatabaseName(name)) {
          if (unusable_.insert(name).second)
            api_.client().context().Warn(
                Format("The namespace {} has a name that lochan cannot use.", Excerpt(name)));
        } else if (OuterDatabaseOf(name) == outer) {  // A catalog without nesting may ignore `parent`.
          names.push_back(std::move(name));
        }
      });
    } catch (const rest::Rejection& rejection) {
      // A catalog without nesting may also refuse `parent`, or the namespace may just have been dropped.
      if (outer.empty() || !std::ranges::contains(std::array{400, 403, 404, 406, 501}, rejection.status))
        throw;
      if (rejection.status == 403)
        api_.client().context().Warn(Format("{} Those inside {} are left out.", rejection.what(), outer));
    }
    return names;
  }

  std::vector<std::string> AllNamespaces() {
    std::vector<std::string> names = NamespacesIn("");
    for (std::size_t i = 0; i < names.size(); ++i)
      std::ranges::move(NamespacesIn(std::string(names[i])), std::back_inserter(names));
    return names;
  }

  std::vector<std::string> TablesIn(const std::string& database) {
    std::vector<std::string> names;
    api_.ForEachItem({"list the tables of " + database, "GET /namespaces/{namespace}/tables", {database}},
                     "identifiers", [&](const json& identifier) { names.push_back(identifier.at("name")); });
    return names;
  }

  bool Add(const Database& database) {
    json body = {{"namespace", LevelsOf(database.name)}, {"properties", json::object()}};
    if (!database.comment.empty()) body["properties"]["comment"] = database.comment;
    return UnlessTaken({"create the database " + database.name, "POST /namespaces", {}, body});
  }

  bool UnlessTaken(const Request& request) {
    try {
      api_.Send(request);
      return true;
    } catch (const rest::Rejection& rejection) {
      if (rejection.status != 409) throw;
      return false;
    }
  }

  IcebergApi api_;
  const std::unique_ptr<ViewStore> views_ = MakeIcebergViews(api_);
  const std::shared_ptr<Storage> storage_;
  const std::shared_ptr<TableLocks> locks_;
  std::set<std::string> unusable_;  // The namespaces of which the user has been warned.
  std::mutex mutex_;
  std::map<TableName, std::shared_ptr<RemoteTable>> tables_;
};

}  // namespace
}  // namespace lochan::iceberg_rest

std::unique_ptr<lochan::Catalog> lochan::MakeIcebergRestCatalog(std::string_view address,
                                                                std::string warehouse, const Options& options,
                                                                std::shared_ptr<Storage> storage,
                                                                const Context& context) {
  return std::make_unique<iceberg_rest::IcebergRestCatalog>(
      address.substr(address.find('+') + 1), std::move(warehouse), options, std::move(storage), context);
}

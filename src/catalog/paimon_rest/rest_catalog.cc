#include "catalog/paimon_rest/rest_catalog.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "catalog/lock_policy.h"
#include "catalog/paimon_rest/rest_commit.h"
#include "catalog/paimon_rest/rest_partitions.h"
#include "catalog/paimon_rest/table_storage.h"
#include "catalog/stored_names.h"
#include "options/catalog_options.h"
#include "options/rest_options.h"
#include "storage/read_only.h"
#include "storage/stores.h"

namespace lochan::rest {
namespace {

using enum Call::Repeat;

// Columns are told by their ids. They come first, since the catalog may change options along with them.
json ChangesBetween(const TableSchema& before, const TableSchema& after) {
  json changes = json::array();
  for (const Field& old : before.fields) {
    const auto now = std::ranges::find(after.fields, old.id, &Field::id);
    const json path = json::array({old.name});
    if (now == after.fields.end()) {
      changes.push_back({{"action", "dropColumn"}, {"fieldNames", path}});
    } else if (now->name != old.name) {
      changes.push_back({{"action", "renameColumn"}, {"fieldNames", path}, {"newName", now->name}});
    }
  }
  const json fields = SchemaToJson(after).at("fields");
  for (const json& field : fields) {
    if (std::ranges::contains(before.fields, field.at("id").get<std::int32_t>(), &Field::id)) continue;
    changes.push_back({{"action", "addColumn"},
                       {"fieldNames", json::array({field.at("name")})},
                       {"dataType", field.at("type")},
                       {"comment", Member(field, "description", json())}});
  }
  const Options::Map& old = before.options.values();
  for (const auto& [key, value] : old) {
    if (!after.options.values().contains(key)) changes.push_back({{"action", "removeOption"}, {"key", key}});
  }
  for (const auto& [key, value] : after.options.values()) {
    if (!old.contains(key) || old.at(key) != value)
      changes.push_back({{"action", "setOption"}, {"key", key}, {"value", value}});
  }
  if (before.comment != after.comment)
    changes.push_back({{"action", "updateComment"}, {"comment", after.comment}});
  return changes;
}

bool IsOfKnownType(const Options& options) {
  return !options.Has(option::kType) ||
         std::ranges::any_of(std::array{"table", "materialized-table", "format-table", "iceberg-table"},
                             [&](const char* type) { return options.Is(option::kType, type); });
}

// With the options, but without columns.
TableDefinition OutlineOf(const json& node, TableName name) {
  Options::Map options = TextMap(node.at("schema"), "options");
  options.erase("path");
  TableDefinition table{std::move(name), Member<std::string>(node, "id"),
                        NormalizeLocation(node.at("path").get<std::string>()),
                        Member<bool>(node, "isExternal")};
  if (table.id.empty()) table.id = table.name.ToString();
  table.schema.options = Options(std::move(options));
  return table;
}

TableDefinition DefinitionOf(const json& node, TableName name) {
  TableDefinition table = OutlineOf(node, std::move(name));
  Options::Map options = table.schema.options.values();
  if (!IsOfKnownType(table.schema.options)) {
    Fail(ErrorCode::kUnsupported, "{} is of the type {}, which lochan lacks. Use another engine for it.",
         table.name.ToString(), Excerpt(options["type"]));
  }
  if (options.contains("query-auth.enabled") && EqualsIgnoreCase(options["query-auth.enabled"], "true")) {
    Fail(ErrorCode::kUnsupported,
         "{} sets 'query-auth.enabled', and lochan cannot apply its row filters and masks. Use another "
         "engine for it.",
         table.name.ToString());
  }
  // The other kinds keep their columns in their own files.
  table.schema = table.is_paimon() || table.is_iceberg()
                     ? TableSchema{.comment = Member<std::string>(node["schema"], "comment")}
                     : SchemaFromJson(node["schema"]);
  table.schema.options = Options(std::move(options));
  return table;
}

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
    // The catalog would drop them too.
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

  // Those of a type or on a store that lochan lacks are left out.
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

  bool CreateTable(const TableDefinition& table) override {
    const std::string& database = table.name.database;
    if (database == kDefaultDatabase && !FindExactly(database)) Add({database});
    if (table.external && !table.is_paimon() && table.schema.options.Flag(option::kManagedPartitions)) {
      api_.context().Warn(
          Format("Java Paimon refuses a REST catalog's table that has both a LOCATION and '{}'.",
                 option::kManagedPartitions.key));
    }
    json body = {{"identifier", IdentifierOf(table.name)}};
    const bool adopts = table.is_paimon() && table.schema.fields.empty();
    if (adopts) {
      body["path"] = table.location;
    } else {
      body["schema"] = SchemaToJson(table.schema);
      AddDefaults(table, body["schema"]["options"]);
      if (table.external) body["schema"]["options"]["path"] = table.location;
    }
    return UnlessTaken("create " + table.name.ToString(),
                       DatabasePath(database) + (adopts ? "/register" : "/tables"), body);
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

  bool keeps_files() const override { return true; }

  // The catalog would refuse a commit only after its files had changed, if it were asked at all.
  std::shared_ptr<Storage> StorageOf(const TableDefinition& table) override {
    if (!api_.options().Is({kReadOnly}, "true")) return Reaching(table);
    return ReadOnly(Reaching(table),
                    Format("Cannot change {}: the token is read-only. Use one that is read-write.",
                           table.name.ToString()));
  }

  // Java commits to an external table behind the catalog's back, so only its files can be trusted.
  paimon::History::HeadSource HeadSourceOf(const TableDefinition& table) override {
    return table.external ? nullptr : MakeHeadSource(api_, table.name);
  }

  std::shared_ptr<PartitionRegistry> RegistryOf(const TableDefinition& table) override {
    return MakeRegistry(api_, table);
  }

  std::unique_ptr<Lock> CreateLock(const LockTarget& target) override {
    const bool by_default = api_.options().Is(option::kLockEnabled, "true") ||
                            (NeedsLockOnAnyStore(target) && external_.contains(target.table_id) &&
                             !api_.options().Is(option::kLockEnabled, "false"));
    return policy_.Create(target, by_default, [&](const std::string& name, const Context& context) {
      if (auto leases = LeasesOf(target))
        return MakeLeaseLock(std::move(leases), name, policy_.times(), workers_, context);
      if (policy_.enabled() && !std::exchange(warned_, true))
        context.Warn("This REST catalog has no lock, so lochan goes without. Commits are still kept apart.");
      return Lock::Empty();
    });
  }

  std::unique_ptr<paimon::SnapshotCommit> CreateSnapshotCommit(const LockTarget& target,
                                                               std::shared_ptr<const paimon::History> history,
                                                               const Context& context) override {
    if (external_.contains(target.table_id))
      return Catalog::CreateSnapshotCommit(target, std::move(history), context);
    return MakeSnapshotCommit(api_, target, CreateLock(target));
  }

  std::shared_ptr<LeaseStore> LeasesOf(const LockTarget& target) override {
    return api_.options().Is({kLockExtension}, "1") ? MakeLeaseStore(api_, target) : nullptr;
  }

 private:
  std::shared_ptr<Storage> Reaching(const TableDefinition& table) {
    if (table.external || !AbilitiesOf(table.location).is_remote || !api_.options().Is(option::kDataToken, "true"))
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
        .transform([&](const json& node) {
          TableDefinition table = api_.Reading([&] { return DefinitionOf(node, name); });
          table.external ? void(external_.insert(table.id)) : void(external_.erase(table.id));
          return table;
        });
  }

  // The catalog's `table-default.*`. Those for Paimon tables are not for the other kinds.
  void AddDefaults(const TableDefinition& table, json& options) {
    constexpr std::string_view kStart = "table-default.";
    for (const auto& [prefixed, value] : api_.options().values()) {
      if (!prefixed.starts_with(kStart)) continue;
      const std::string key = prefixed.substr(kStart.size());
      const OptionInfo* known = LookUpOption(key);
      if (table.is_paimon() || (known != nullptr && !IsPaimonOption(*known))) options.emplace(key, value);
    }
  }

  bool Add(const Database& database) {
    json body = {{"name", database.name}, {"options", json::object()}};
    if (!database.comment.empty()) body["options"]["comment"] = database.comment;
    return UnlessTaken("create the database " + database.name, "/databases", body);
  }

  // Files in the way are a conflict too, but not about the name.
  bool UnlessTaken(const std::string& what, const std::string& path, const json& body) {
    try {
      api_.Send(Call::Post(what, path, body, kUnsafe));
      return true;
    } catch (const Rejection& rejection) {
      if (rejection.status != 409 ||
          (rejection.resource_type != "TABLE" && rejection.resource_type != "DATABASE"))
        throw;
      return false;
    }
  }

  Api api_;
  const std::shared_ptr<Storage> storage_;
  const LockPolicy policy_;
  std::map<std::pair<TableName, std::string>, std::shared_ptr<Storage>> storages_;  // By name and location.
  std::set<std::string> external_;  // The ids of the external tables that were looked up.
  bool warned_ = false;
  RenewalWorkers workers_;  // They use the API, so they end first.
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

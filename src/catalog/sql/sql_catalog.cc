#include "catalog/sql/sql_catalog.h"

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/lock_policy.h"
#include "catalog/paimon_layout.h"
#include "catalog/sql/iceberg_entries.h"
#include "catalog/sql/lease_table.h"
#include "catalog/sql/sql_partition_registry.h"
#include "catalog/sql/sql_views.h"
#include "catalog/stored_definition.h"
#include "catalog/stored_names.h"
#include "options/catalog_options.h"

namespace lochan {
namespace {

const std::string kWhereCatalog = " WHERE catalog_key = ?";
const std::string kWhereDatabase = kWhereCatalog + " AND database_name = ?";
const std::string kWhereTable = kWhereDatabase + " AND table_name = ?";

// MySQL ignores case and accents in the tables that Java made, so names that come back are compared again.
class DatabaseCatalog final : public SqlCatalog {
 public:
  DatabaseCatalog(const SqlConnector& connect, std::string warehouse, const Options& options,
                  const Context& context, const std::shared_ptr<Storage>& storage)
      : tables_(connect(SqlUse::kCatalog)),
        policy_("jdbc", options, context),
        leases_(connect, policy_.enabled() == true ? SqlUse::kFastLeases : SqlUse::kLeases),
        key_(options.Text(option::kCatalogKey)),
        warehouse_(std::move(warehouse)),
        iceberg_(tables_, options.Text(option::kIcebergCatalogName), warehouse_, storage),
        views_(tables_, iceberg_, warehouse_, storage),
        has_storage_(storage != nullptr) {}

  Traits traits() const override { return {.keeps_pointers = true, .nests_databases = true}; }

  void Transaction(const std::function<void()>& body) override {
    tables_.Write([&](SqlDatabase& /*database*/) { body(); });
  }
  IcebergEntries& iceberg() override { return iceberg_; }

  // For Java, a database exists if it has a property or a table.
  std::vector<std::string> StoredDatabases() override {
    const std::string sql = "SELECT database_name FROM paimon_database_properties" + kWhereCatalog +
                            " UNION SELECT database_name FROM paimon_tables" + kWhereCatalog;
    std::vector<std::string> names = iceberg_.Namespaces();
    for (const SqlRow& row : tables_.Query(sql, {key_, key_}, sql, {key_, key_}))
      names.push_back(row[0].text());
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
  }

  void SetComment(const std::string& name, const std::string& comment) override {
    tables_.Write([&](SqlDatabase& database) {
      database.Execute(
          "DELETE FROM paimon_database_properties" + kWhereDatabase + " AND property_key = 'comment'",
          {key_, name});
      if (!comment.empty()) InsertProperty(database, name, "comment", comment);
    });
  }

  std::vector<std::string> ListDatabases() override {
    std::vector<std::string> names = StoredDatabases();
    if (!std::ranges::contains(FoldNames(names), kDefaultDatabase)) names.emplace_back(kDefaultDatabase);
    return FoldNames(names);
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    const std::optional<std::string> stored = FindSpelling(name, StoredDatabases());
    if (!stored) return name == kDefaultDatabase ? std::optional(Database{name}) : std::nullopt;
    const std::string sql = "SELECT property_value FROM paimon_database_properties" + kWhereDatabase +
                            " AND property_key = 'comment'";
    const std::vector<SqlRow> comment = tables_.Query(sql, {key_, *stored}, sql, {key_, *stored});
    return Database{*stored, comment.empty() ? "" : comment[0][0].text()};
  }

  bool CreateDatabase(const Database& wanted) override {
    bool created = false;
    if (wanted.name == kDefaultDatabase) return false;
    tables_.Write([&](SqlDatabase& database) {
      created = !FindSpelling(wanted.name, StoredDatabases()) && InsertDatabase(database, wanted);
      if (created) iceberg_.AddNamespace(wanted.name);
    });
    return created;
  }

  ViewStore& views() override { return views_; }

  void DropDatabase(const std::string& name) override {
    tables_.Write([&](SqlDatabase& database) {
      const std::optional<std::string> stored = FindSpelling(name, StoredDatabases());
      if (!stored) return;
      if (!StoredTables(*stored).empty() || !IcebergViewsIn(*stored).empty()) {
        Fail(ErrorCode::kAlreadyExists,
             "Database {} got a table or a view while it was being dropped. Run the statement again.", name);
      }
      database.Execute("DELETE FROM paimon_database_properties" + kWhereDatabase, {key_, *stored});
      iceberg_.DropNamespace(*stored);
    });
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    const std::optional<std::string> stored = FindSpelling(database, StoredDatabases());
    return stored ? FoldNames(StoredTables(*stored)) : std::vector<std::string>();
  }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    if (std::optional<TableDefinition> table = FindExactly(name)) return table;
    const std::optional<std::string> database = FindSpelling(name.database, StoredDatabases());
    if (!database) return std::nullopt;
    return FindSpelling(name.table, StoredTables(*database)).and_then([&](const std::string& table) {
      return FindExactly({*database, table});
    });
  }

  std::vector<TableDefinition> AllTables() override {
    std::map<TableName, std::string> definitions;
    for (const SqlRow& row : SelectTables("definition", kWhereCatalog, {key_}))
      definitions[{row[0].text(), row[1].text()}] += row[2].text();
    std::vector<TableDefinition> tables = iceberg_.AllTables();
    std::erase_if(tables, [&](const TableDefinition& table) { return definitions.contains(table.name); });
    for (const auto& [name, definition] : definitions) {
      if (std::optional<TableDefinition> table = DefinitionOf(name, definition))
        tables.push_back(std::move(*table));
    }
    std::ranges::sort(tables, {}, &TableDefinition::name);
    return tables;
  }

  bool CreateTable(const TableDefinition& table) override {
    bool created = false;
    if (has_storage_ && views_.ViewFiles::Find(table.name)) return false;
    if (table.is_owned) iceberg_.CreateTables();
    tables_.Write([&](SqlDatabase& database) {
      const TableName name = Spelled(database, table.name);
      RefuseNameOfView(name);
      if (table.is_owned) {
        created = !FindTable(name) && iceberg_.Insert(name, table.metadata_file);
        return;
      }
      const bool plain = IsPlainPaimonTable(warehouse_, table);
      if (plain && name != table.name) {
        Fail(ErrorCode::kInvalidArgument,
             "Cannot create {} in {}: Java would look for it in {}. Spell its database {}.",
             table.name.ToString(), table.location, PlainPaimonTable(warehouse_, name).location,
             name.database);
      }
      created = !FindTable(name) && ((!plain && !IsNamedToJava(table)) || InsertName(database, name));
      if (created && !plain) InsertDefinition(database, name, table);
    });
    return created;
  }

  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    const bool was_plain = IsPlainPaimonTable(warehouse_, before);
    if (was_plain && before.name == after.name) RefuseToReplace(before);
    bool replaced = false;
    if (after.is_owned) iceberg_.CreateTables();
    tables_.Write([&](SqlDatabase& database) {
      replaced = false;
      const std::optional<TableDefinition> stored = FindTable(before.name);
      if (!stored || stored->id != before.id) return;
      if (!stored->is_owned && SerializeTable(*stored, warehouse_) != SerializeTable(before, warehouse_))
        return;
      const TableName name = Spelled(database, after.name);
      if (name != stored->name && FindTable(name)) return;
      RefuseNameOfView(name);
      if (stored->is_owned || after.is_owned) {
        replaced = ReplaceWithPointer(database, *stored, after, name);
        return;
      }
      if (name != stored->name && (was_plain || IsPlainPaimonTable(warehouse_, after))) {
        replaced = RenamePaimonTable(database, *stored, after, name);
        return;
      }
      if (name != stored->name && IsNamedToJava(*stored)) {
        if (!InsertName(database, name)) return;
        database.Execute("DELETE FROM paimon_tables" + kWhereTable, Key(stored->name));
      }
      database.Execute(
          "UPDATE lochan_tables SET database_name = ?, table_name = ?, definition = ? WHERE table_id = ?",
          {name.database, name.table, SerializeTable(after, warehouse_), before.id});
      replaced = true;
    });
    return replaced;
  }

  bool DropTable(const TableDefinition& table) override {
    bool dropped = false;
    tables_.Write([&](SqlDatabase& database) {
      const std::optional<TableDefinition> stored = FindTable(table.name);
      dropped =
          stored && stored->id == (IsPlainPaimonTable(warehouse_, table) ? table.name.ToString() : table.id);
      if (!dropped) return;
      if (stored->is_owned) return iceberg_.Drop(stored->name);
      const SqlRow key = Key(stored->name);
      const bool defined = database.Execute("DELETE FROM lochan_tables" + kWhereTable, key) > 0;
      if (!defined || IsNamedToJava(*stored))
        database.Execute("DELETE FROM paimon_tables" + kWhereTable, key);
      if (defined) {
        database.Execute("DELETE FROM lochan_partitions WHERE table_id = ?", {stored->id});
      } else if (database.HasTable("paimon_table_properties")) {
        database.Execute("DELETE FROM paimon_table_properties" + kWhereTable, key);
      }
    });
    return dropped;
  }

  CatalogServices ServicesFor(const TableDefinition& table) override {
    return {.locks = std::make_shared<Locks>(*this, LocksByDefault(table, warehouse_)),
            .registry = MakeSqlPartitionRegistry(tables_, table),
            .pointer = iceberg_.PointerOf(table.name)};
  }

 private:
  class Locks final : public TableLocks {
   public:
    Locks(DatabaseCatalog& catalog, bool by_default) : catalog_(catalog), by_default_(by_default) {}

    std::unique_ptr<Lock> Create(const LockTarget& target) override {
      return catalog_.policy_.Create(target, by_default_,
                                     [&](const std::string& name, const Context& context) {
                                       return MakeLeaseLock(LeasesOf(target), name, catalog_.policy_.times(),
                                                            catalog_.workers_, context);
                                     });
    }

    std::shared_ptr<LeaseStore> LeasesOf(const LockTarget& target) override {
      return catalog_.leases_.StoreOf(
          Format("{}.{}.{}", catalog_.key_, target.database, ObjectNameOf(target)));
    }

   private:
    DatabaseCatalog& catalog_;
    const bool by_default_;
  };

  std::vector<std::string> IcebergViewsIn(const std::string& database) {
    return iceberg_.NamesIn(database, IcebergEntries::Type::kView);
  }

  void RefuseNameOfView(const TableName& name) {
    if (!FindSpelling(name.table, IcebergViewsIn(name.database))) return;
    Fail(ErrorCode::kInvalidArgument, "{} is the name of an Iceberg view. Choose another.", name.ToString());
  }

  void InsertDefinition(SqlDatabase& database, const TableName& name, const TableDefinition& table) const {
    database.Execute(
        "INSERT INTO lochan_tables (catalog_key, database_name, table_name, table_id, definition) VALUES (?, "
        "?, ?, ?, ?)",
        {key_, name.database, name.table, table.id, SerializeTable(table, warehouse_)});
  }

  // While its directory has another name, a Paimon table is in lochan's list, and not in Java's.
  bool RenamePaimonTable(SqlDatabase& database, const TableDefinition& stored, TableDefinition after,
                         const TableName& name) {
    if (IsPlainPaimonTable(warehouse_, after)) {
      if (!InsertName(database, name)) return false;
      database.Execute("DELETE FROM lochan_tables" + kWhereTable, Key(stored.name));
      return true;
    }
    after.id = RandomUuid();
    database.Execute("DELETE FROM paimon_tables" + kWhereTable, Key(stored.name));
    InsertDefinition(database, name, after);
    return true;
  }

  // Renames an Iceberg table, or moves a table between lochan's list and Iceberg's. Its registered partitions
  // stay, since a migration may be undone.
  bool ReplaceWithPointer(SqlDatabase& database, const TableDefinition& stored, const TableDefinition& after,
                          const TableName& name) {
    if (stored.is_owned && after.is_owned) return iceberg_.Rename(stored.name, name);
    if (after.is_owned) {
      if (!iceberg_.Insert(name, after.metadata_file)) return false;
      database.Execute("DELETE FROM lochan_tables" + kWhereTable, Key(stored.name));
      database.Execute("DELETE FROM paimon_tables" + kWhereTable, Key(stored.name));
      return true;
    }
    if (!InsertName(database, name)) return false;
    iceberg_.Drop(stored.name);
    InsertDefinition(database, name, after);
    return true;
  }

  SqlRow Key(const TableName& name) const { return {key_, name.database, name.table}; }

  static SqlRow Twice(const SqlRow& row) {
    SqlRow both = row;
    both.insert(both.end(), row.begin(), row.end());
    return both;
  }

  // Rows of database, table name and definition, from both lochan's and Paimon's lists. A table that is in
  // both comes twice, once with an empty definition.
  std::vector<SqlRow> SelectTables(std::string_view definition, const std::string& where, const SqlRow& key) {
    const std::string names = "SELECT database_name, table_name, '' FROM paimon_tables" + where;
    return tables_.Query(Format("SELECT database_name, table_name, {} FROM lochan_tables{} UNION ALL {}",
                                definition, where, names),
                         Twice(key), names, key);
  }

  std::vector<std::string> StoredTables(const std::string& database) {
    std::vector<std::string> names = iceberg_.NamesIn(database, IcebergEntries::Type::kTable);
    for (const SqlRow& row : SelectTables("''", kWhereDatabase, {key_, database})) {
      if (row[0].text() == database) names.push_back(row[1].text());
    }
    return names;
  }

  std::optional<TableDefinition> FindExactly(const TableName& name) {
    bool named = false;
    for (const SqlRow& row : SelectTables("definition", kWhereTable, Key(name))) {
      if (row[0].text() != name.database || row[1].text() != name.table) continue;
      if (!row[2].text().empty()) return ParseTable(row[2].text(), name, warehouse_);
      named = true;
    }
    return named ? DefinitionOf(name, "") : iceberg_.Find(name);
  }

  // A table that has only its name stored is a plain Paimon table.
  std::optional<TableDefinition> DefinitionOf(const TableName& name, const std::string& stored) const {
    if (!stored.empty()) return ParseTable(stored, name, warehouse_);
    // The name becomes a path whose files a statement may delete, so ignore names that lead elsewhere.
    for (const std::string& part : {name.database, name.table}) {
      if (part.empty() || part == "." || part == ".." || part.contains('/')) return std::nullopt;
    }
    return PlainPaimonTable(warehouse_, name);
  }

  bool InsertProperty(SqlDatabase& database, const std::string& name, std::string key,
                      std::string value) const {
    return InsertUnlessPresent(database, "paimon_database_properties",
                               "catalog_key, database_name, property_key, property_value", "?, ?, ?, ?",
                               {key_, name, std::move(key), std::move(value)});
  }

  bool InsertDatabase(SqlDatabase& database, const Database& wanted) const {
    const auto insert = [&](std::string key, std::string value) {
      return InsertProperty(database, wanted.name, std::move(key), std::move(value));
    };
    if (!insert("exists", "true")) return false;
    insert("location", DatabaseLocation(warehouse_, wanted.name));
    if (!wanted.comment.empty()) insert("comment", wanted.comment);
    return true;
  }

  // A new table's name, with its database spelled as it is stored. Stores the database `default` if that is
  // missing.
  TableName Spelled(SqlDatabase& database, const TableName& name) {
    if (const std::optional<std::string> stored = FindSpelling(name.database, StoredDatabases()))
      return {*stored, name.table};
    if (name.database != kDefaultDatabase)
      Fail(ErrorCode::kNotFound, "Database {} was dropped while the statement ran.", name.database);
    InsertDatabase(database, {name.database});
    return name;
  }

  bool InsertName(SqlDatabase& database, const TableName& name) const {
    return InsertUnlessPresent(database, "paimon_tables", "catalog_key, database_name, table_name", "?, ?, ?",
                               Key(name));
  }

  CatalogTables tables_;
  LockPolicy policy_;
  LeaseTable leases_;
  RenewalWorkers workers_;  ///< The workers use `leases_`, so they must be destroyed first.
  std::string key_;
  std::string warehouse_;
  IcebergEntries iceberg_;
  SqlViews views_;
  const bool has_storage_;
};

}  // namespace

std::unique_ptr<Catalog> MakeSqlCatalog(const SqlConnector& connect, std::string warehouse,
                                        const Options& options, const Context& context,
                                        const std::shared_ptr<Storage>& storage) {
  return std::make_unique<DatabaseCatalog>(connect, std::move(warehouse), options, context, storage);
}

}  // namespace lochan

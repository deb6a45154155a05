#include <atomic>

#include "catalog/filesystem/filesystem_catalog.h"
#include "catalog/paimon_layout.h"
#include "catalog/sql/server_address.h"
#include "catalog/sql/server_database.h"
#include "database_fixture.h"
#include "storage/local/local_storage.h"
#include "table/kind.h"

namespace lochan {
namespace {

using Statistics = PartitionRegistry::Statistics;

TableDefinition DirectoryTableNamed(const std::string& name, const std::string& warehouse = "/w") {
  TableDefinition table = PlainPaimonTable(warehouse, {"default", name});
  table.id = RandomUuid();
  table.schema.options.Set("type", "format-table");
  return table;
}

class DatabaseCatalog : public DatabaseFixture {
 protected:
  void CreateAsJava(const std::vector<TableName>& tables) {
    const std::string key = "catalog_key VARCHAR(255) NOT NULL, database_name VARCHAR(255) NOT NULL, ";
    Sql("CREATE TABLE paimon_tables (" + key +
        "table_name VARCHAR(255) NOT NULL, PRIMARY KEY (catalog_key, database_name, table_name))");
    Sql("CREATE TABLE paimon_database_properties (" + key +
        "property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000), PRIMARY KEY (catalog_key, "
        "database_name, property_key))");
    for (const TableName& name : tables)
      Sql(std::format("INSERT INTO paimon_tables VALUES ('jdbc', '{}', '{}')", name.database, name.table));
  }
};

INSTANTIATE_TEST_SUITE_P(Every, DatabaseCatalog, kEveryDatabase, kNamedByKind);

TEST_P(DatabaseCatalog, JavasTablesAreReadWithoutWritingAndKeepTheirSpelling) {
  CreateAsJava({{"Sales", "Orders"}, {"Sales", "café"}});
  const std::unique_ptr<Catalog> catalog = Open();
  for (const bool with_lochans_tables : {false, true}) {
    EXPECT_THAT(catalog->ListDatabases(), ElementsAre("default", "sales"));
    EXPECT_EQ(catalog->FindDatabase("sales").value().name, "Sales");
    EXPECT_THAT(catalog->ListTables("sales"), ElementsAre("café", "orders"));
    const TableDefinition orders = catalog->FindTable({"sales", "orders"}).value();
    EXPECT_EQ(orders.kind().traits().name, "paimon");
    EXPECT_EQ(orders.id, "Sales.Orders");
    EXPECT_EQ(orders.location, "/w/Sales.db/Orders");
    EXPECT_FALSE(catalog->FindTable({"Sales", "cafe"}));
    EXPECT_EQ(HasTable("lochan_version"), with_lochans_tables);
    EXPECT_FALSE(catalog->CreateDatabase({"sales"}));
    EXPECT_FALSE(catalog->CreateTable(PlainPaimonTable("/w", {"Sales", "orders"})));
  }
  catalog->DropTable(PlainPaimonTable("/w", {"Sales", "cafe"}));
  catalog->DropTable(catalog->FindTable({"sales", "orders"}).value());
  EXPECT_THAT(Sql("SELECT table_name FROM paimon_tables"), ElementsAre("café"));
}

TEST_P(DatabaseCatalog, NamesThatDifferOnlyInCaseAreNotGuessedAt) {
  const std::unique_ptr<Catalog> catalog = Open();
  catalog->CreateDatabase({"s"});
  Sql("INSERT INTO paimon_tables VALUES ('jdbc', 's', 'Ab'), ('jdbc', 's', 'AB'), ('jdbc', 'S', 'other')");
  EXPECT_THAT(catalog->ListTables("s"), ElementsAre("AB", "Ab"));
  EXPECT_THAT(ErrorOf([&] { catalog->FindTable({"s", "ab"}); }).what(), HasSubstr("AB or Ab"));
  EXPECT_FALSE(catalog->FindTable({"s", "other"}));
}

TEST_P(DatabaseCatalog, JavaSeesOnlyThePaimonTablesThatAreWhereItLooks) {
  const std::unique_ptr<Catalog> catalog = Open();
  const TableDefinition elsewhere{{"default", "elsewhere"}, RandomUuid(), "/data/t", true};
  ASSERT_TRUE(catalog->CreateTable(PlainPaimonTable("/w", {"default", "plain"})));
  ASSERT_TRUE(catalog->CreateTable(elsewhere));
  EXPECT_FALSE(catalog->CreateTable(DirectoryTableNamed("plain")));
  EXPECT_FALSE(catalog->CreateTable(PlainPaimonTable("/w", elsewhere.name)));
  EXPECT_THAT(Sql("SELECT table_name FROM paimon_tables"), ElementsAre("plain"));
  EXPECT_THAT(Sql("SELECT table_name FROM lochan_tables"), ElementsAre("elsewhere"));
  TableDefinition renamed = elsewhere;
  renamed.name.table = "moved";
  ASSERT_TRUE(catalog->ReplaceTable(elsewhere, renamed));
  EXPECT_THAT(catalog->ListTables("default"), ElementsAre("moved", "plain"));
  for (const std::string name : {"moved", "plain"})
    catalog->DropTable(catalog->FindTable({"default", name}).value());
  EXPECT_THAT(catalog->ListTables("default"), IsEmpty());
}

TEST_P(DatabaseCatalog, OfManyFirstUsersOneMakesTheTable) {
  std::atomic<int> winners = 0;
  InParallel(12, [&](int) {
    const std::unique_ptr<Catalog> catalog = Open();
    catalog->ListTables("default");
    winners += catalog->CreateTable(DirectoryTableNamed("t")) ? 1 : 0;
  });
  EXPECT_EQ(winners, 1);
  EXPECT_THAT(Sql("SELECT version FROM lochan_version"), ElementsAre("1"));
}

TEST_P(DatabaseCatalog, LongNamesAndDefinitionsAreKeptWhole) {
  const std::unique_ptr<Catalog> catalog = Open();
  TableDefinition table = DirectoryTableNamed("t");
  table.schema.comment = std::string(100'000, 'c') + "'?\\😀";
  ASSERT_TRUE(catalog->CreateTable(table));
  EXPECT_EQ(catalog->FindTable(table.name).value().schema.comment, table.schema.comment);
  std::string name = "d=";
  while (name.size() < 8000) name += RandomUuid();
  const std::shared_ptr<PartitionRegistry> registry = catalog->ServicesFor(table).registry;
  registry->Register({{name + "a"}, {name + "A"}, {name + "a "}}, Statistics::kKeep);
  registry->Unregister({name + "a"});
  EXPECT_THAT(registry->List(), ElementsAre(testing::Field(&RegisteredPartition::name, name + "A"),
                                            testing::Field(&RegisteredPartition::name, name + "a ")));
}

TEST_P(DatabaseCatalog, TenThousandPartitionsTakeFewStatements) {
  int statements = 0;
  const std::unique_ptr<Catalog> catalog = Open({}, [&](const std::string&, const auto& run) {
    ++statements;
    run();
  });
  const TableDefinition table = DirectoryTableNamed("t");
  catalog->CreateTable(table);
  std::vector<RegisteredPartition> partitions;
  for (int i = 0; i < 10'000; ++i) partitions.push_back({std::format("d={}", i), "", {1LL << 40, 2}});
  statements = 0;
  for (int i = 0; i < 2; ++i) catalog->ServicesFor(table).registry->Register(partitions, Statistics::kAdd);
  EXPECT_LE(statements, 60);
  const std::vector<RegisteredPartition> stored = catalog->ServicesFor(table).registry->List();
  EXPECT_EQ(std::ranges::count(stored, PartitionStatistics{1LL << 41, 4}, &RegisteredPartition::statistics),
            10'000);
  EXPECT_EQ(stored.size(), 10'000U);
}

TEST_P(DatabaseCatalog, ATransactionWhoseConnectionDropsLandsOnce) {
  bool drop = false;
  const std::unique_ptr<Catalog> catalog = Open({}, [&](const std::string& sql, const auto& run) {
    if (sql.starts_with("INSERT") && std::exchange(drop, false)) DropConnections();
    run();
  });
  const TableDefinition table = DirectoryTableNamed("t");
  catalog->CreateTable(table);
  for (int i = 0; i < 2; ++i) {
    DropConnections();
    drop = true;
    catalog->ServicesFor(table).registry->Register({{"d=1", "", {5}}}, Statistics::kAdd);
  }
  DropConnections();
  EXPECT_EQ(catalog->ServicesFor(table).registry->List().at(0).statistics.record_count, 10);
}

class DatabaseServer : public DatabaseFixture {};

INSTANTIATE_TEST_SUITE_P(Every, DatabaseServer, testing::Values("postgresql", "mysql"), kNamedByKind);

TEST(ServerAddress, CertificatesAreVerifiedBeyondLoopback) {
  const auto mode = [](std::string_view host) {
    return ParseServerAddress(std::format("postgresql://{}/d", host), {5432}).sslmode;
  };
  for (const char* host : {"db.example", "10.0.0.1", "127.0.0.1.example"})
    EXPECT_EQ(mode(host), "verify-full");
  for (const char* host : {"localhost", "127.0.0.1", "[::1]"}) EXPECT_EQ(mode(host), "");
}

TEST_P(DatabaseServer, NoSettingOutlastsItsTransaction) {
  if (GetParam() != "postgresql") return;
  const std::unique_ptr<SqlDatabase> database = Connector()(SqlUse::kCatalog);
  const auto timeout = [&] {
    return database->Query("SHOW idle_in_transaction_session_timeout", {})[0][0].text();
  };
  database->Transaction([&] { EXPECT_EQ(timeout(), "30s"); });
  EXPECT_EQ(timeout(), "0");
}

TEST_P(DatabaseServer, AReplyThatNeverComesIsGivenUp) {
  const std::unique_ptr<SqlDatabase> database = Connector("?socket_timeout=1")(SqlUse::kCatalog);
  const std::string sleep = GetParam() == "mysql" ? "SELECT SLEEP(60)" : "SELECT pg_sleep(60)";
  EXPECT_THAT(ErrorOf([&] { database->Query(sleep, {}); }).what(), HasSubstr("that the server is running"));
  EXPECT_EQ(database->Query("SELECT 1", {})[0][0].number(), 1);
}

TEST(Reconnection, ACommitWhoseReplyIsLostIsNotRepeated) {
  struct LosesCommits final : ServerConnection {
    SqlReply Run(const std::string& /*sql*/, const SqlRow& /*parameters*/) override { return {}; }
    bool TryBegin() override { return true; }
    void Commit() override { throw Interruption("no reply"); }
    void End() override {}
  };
  const SqlDialect dialect;
  const auto database =
      MakeServerDatabase([] { return std::make_unique<LosesCommits>(); }, "test", dialect, {});
  int runs = 0;
  EXPECT_EQ(ErrorOf([&] { database->Transaction([&] { ++runs; }); }).code(), ErrorCode::kCommitUnknown);
  EXPECT_EQ(runs, 1);
}

TEST(FilesystemCatalog, APaimonTableIsADirectoryWithASchema) {
  const ScratchDirectory scratch;
  const std::string& warehouse = scratch.path();
  const std::shared_ptr<Storage> storage = MakeLocalStorage();
  for (const char* path : {"Sales.db/Orders/schema/schema-3", "Sales.db/half/schema/schema-0.tmp",
                           "Sales.db/odd/schema", "Sales.db/file", "file.db", "other/t/schema/schema-0"})
    storage->Write(JoinPath(warehouse, path), "{}");
  const std::unique_ptr<Catalog> catalog = MakeFilesystemCatalog(warehouse, {}, storage, {});
  EXPECT_THAT(catalog->ListDatabases(), ElementsAre("default", "sales"));
  EXPECT_EQ(catalog->FindDatabase("sales").value().name, "Sales");
  EXPECT_FALSE(catalog->CreateDatabase({"sales"}));
  EXPECT_THAT(catalog->ListTables("sales"), ElementsAre("orders"));
  EXPECT_EQ(catalog->FindTable({"sales", "orders"}).value().location, warehouse + "/Sales.db/Orders");
  for (const char* name : {"half", "odd", "file", "none"}) EXPECT_FALSE(catalog->FindTable({"Sales", name}));
  EXPECT_FALSE(catalog->FindTable({"file", "t"}));

  const TableDefinition plain = PlainPaimonTable(warehouse, {"default", "t"});
  EXPECT_TRUE(catalog->CreateTable(plain));
  EXPECT_FALSE(catalog->FindTable(plain.name));
  EXPECT_FALSE(std::filesystem::exists(warehouse + "/_lochan"));
  storage->Write(plain.location + "/schema/schema-0", "{}");
  EXPECT_EQ(catalog->FindTable(plain.name).value().id, "default.t");
  EXPECT_FALSE(catalog->CreateTable(DirectoryTableNamed("t", warehouse)));
  EXPECT_TRUE(catalog->CreateTable(DirectoryTableNamed("u", warehouse)));
  EXPECT_FALSE(catalog->CreateTable(PlainPaimonTable(warehouse, {"default", "u"})));
}

}  // namespace
}  // namespace lochan

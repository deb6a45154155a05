#include "catalog/glue/glue_catalog.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "catalog/glue/entries.h"
#include "catalog/glue/glue_store.h"
#include "catalog/glue/glue_views.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/hive_commits.h"
#include "catalog/hive/hive_partitions.h"
#include "catalog/hive/locations.h"
#include "catalog/hive/table_entry.h"
#include "catalog/hive/view_entry.h"
#include "catalog/lock_policy.h"
#include "catalog/paimon_layout.h"
#include "catalog/stored_names.h"
#include "options/history_options.h"
#include "table/kind.h"

namespace lochan::glue {
namespace {

using namespace hive;

constexpr int kItemsInPage = 100;
// Athena knows S3 by this scheme alone.
constexpr std::string_view kLikeAthena = "s3://bucket";

class GluePointer final : public MetadataPointer {
 public:
  GluePointer(GlueStore& store, TableName name) : store_(store), name_(std::move(name)) {}

  std::optional<std::string> Read() override { return store_.FindTable(name_).and_then(MetadataFileOf); }

  // The entry's VersionId, which was read together with its file, makes the update a compare-and-swap.
  bool Swap(const std::string& expected, const std::string& next, const TableSchema& schema) override {
    const std::optional<Thrift> stored = store_.FindTable(name_);
    if (!stored || MetadataFileOf(*stored) != expected) return false;
    Thrift changed = *stored;
    PointEntryAt(next, schema, changed);
    DescribeIcebergColumns(*stored, schema, changed);
    try {
      if (store_.UpdateTable(name_, changed)) return true;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCommitUnknown) throw;
      throw Refusal(error);
    }
    return Read() == next;  // A proxy may have sent the request twice.
  }

 private:
  GlueStore& store_;
  const TableName name_;
};

class GlueCatalog final : public Catalog {
 public:
  GlueCatalog(std::string warehouse, const Options& options, const Context& context)
      : store_(std::make_shared<GlueStore>(options, context)),
        api_(store_->api()),
        warehouse_(std::move(warehouse)),
        locks_(LocksWithoutOwn("Glue", options, context)) {}

  Traits traits() const override {
    return {.copies_columns = true, .is_read_by_hive = true, .keeps_pointers = true};
  }

  std::vector<std::string> ListDatabases() override {
    std::vector<std::string> names = {std::string(kDefaultDatabase)};
    api_.ForEachItem({"list the databases", "GetDatabases"}, "DatabaseList", kItemsInPage,
                     [&](const json& database) { names.push_back(database.at("Name")); });
    return FoldNames(names);
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    const std::optional<json> reply = StoredDatabase(name);
    if (!reply) return name == kDefaultDatabase ? std::optional(Database{name}) : std::nullopt;
    const json stored = rest::Member(*reply, "Database", json::object());
    const std::string location = rest::TextIn(stored, "LocationUri");
    const bool in_warehouse = !warehouse_.empty() && (Lower(name) == kDefaultDatabase || !PathOf(location));
    return Database{Lower(name), rest::TextIn(stored, "Description"),
                    in_warehouse ? "" : PathOf(location).value_or(location)};
  }

  bool CreateDatabase(const Database& database) override {
    return database.name != kDefaultDatabase && Add(database);
  }

  // Glue would drop the database's tables along with it.
  void DropDatabase(const std::string& name) override {
    if (!ListTables(name).empty() || !views_->List(name).empty())
      Fail(ErrorCode::kAlreadyExists,
           "Database {} got a table while it was being dropped. Run the statement again.", name);
    api_.SendUnless(kNotFound, {"drop the database " + name, "DeleteDatabase", {{"Name", Lower(name)}}});
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    std::vector<std::string> names;
    store_->ForEachTable(database, [&](const json& table) {
      if (rest::TextIn(table, "TableType") != kViewType) names.push_back(table.at("Name"));
    });
    return FoldNames(names);
  }

  ViewStore& views() override { return *views_; }

  void PrepareDatabase(const std::string& name) override {
    if (Lower(name) == kDefaultDatabase && !StoredDatabase(name)) Add({name});
  }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    const std::optional<Thrift> entry = store_->FindTable(name);
    if (!entry || IsView(*entry)) return std::nullopt;
    const json original = OriginalOf(*entry);
    if (!rest::Member(original, "TargetTable", json()).is_null()) {
      Fail(ErrorCode::kUnsupported,
           "lochan cannot use {}: it is a resource link. Name the table that it leads to, with 'glue.id' for "
           "its "
           "account.",
           name.ToString());
    }
    return DefinitionOf(*entry);
  }

  std::vector<TableDefinition> AllTables() override {
    std::vector<TableDefinition> tables;
    for (const std::string& database : ListDatabases()) {
      try {
        store_->ForEachTable(database, [&](const json& node) {
          if (std::optional<TableDefinition> table = OutlineOf(TableFromGlue(node)))
            tables.push_back(std::move(*table));
        });
      } catch (const rest::Rejection& rejection) {
        if (rejection.status != 403) throw;
        api_.context().Warn(Format("{} They are passed over.", rejection.what()));
      }
    }
    return tables;
  }

  // Athena takes only external tables. A parameter says if the files go with the table all the same.
  bool CreateTable(const TableDefinition& table) override {
    const std::string database = Lower(table.name.database);
    PrepareDatabase(database);
    Thrift entry = NewEntry(table, kLikeAthena);
    if (table.is_owned) DescribeIcebergColumns({}, table.schema, entry);
    json input = TableToGlue(table.is_owned ? entry : AsExternal(entry));
    // Glue's own jobs choose their reader by this.
    if (!table.kind().traits().has_snapshots)
      input["Parameters"]["classification"] = table.kind().FormatOf(table);
    if (api_.SendUnless(kAlreadyExists, {"create " + table.name.ToString(),
                                         "CreateTable",
                                         {{"DatabaseName", database}, {"TableInput", input}}}))
      return true;
    // If the request was retried, the existing table may be the one that its first attempt created.
    return store_->FindTable(table.name).transform(IdOf) == table.id;
  }

  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    if (before.name != after.name) {
      Fail(ErrorCode::kUnsupported, "Glue cannot rename a table. Copy {} with CREATE TABLE ... AS.",
           before.name.ToString());
    }
    // Glue's version also changes with what is no part of the definition, such as statistics.
    for (;; api_.context().ThrowIfCancelled()) {
      const std::optional<Thrift> stored = store_->FindTable(before.name);
      if (!stored || IdOf(*stored) != before.id) return false;
      if (before.is_owned) return !after.is_owned && UndoMigration(after.name, *stored);
      if (HasChangedSince(before, DefinitionOf(*stored))) return false;
      Thrift changed = *stored;
      ChangeEntry(before, after, changed);
      if (!Swap(before.name, changed)) continue;
      if (after.is_owned) {
        before_migration_ = stored;
      } else if (PartitionsNeedNewColumns(before, after)) {
        CopyColumnsToPartitions(after, changed);
      }
      return true;
    }
  }

  bool DropTable(const TableDefinition& table) override {
    if (store_->FindTable(table.name).transform(IdOf) != table.id) return false;
    return api_
        .SendUnless(kNotFound,
                    {"drop " + table.name.ToString(),
                     "DeleteTable",
                     {{"DatabaseName", Lower(table.name.database)}, {"Name", Lower(table.name.table)}},
                     rest::Call::Repeat::kUnsafe})
        .has_value();
  }

  CatalogServices ServicesFor(const TableDefinition& table) override {
    return {.locks = locks_,
            .registry = MakeRegistry(*store_, table),
            .watcher = MakeWatcher(store_),
            .pointer = std::make_shared<GluePointer>(*store_, table.name)};
  }

 private:
  std::optional<json> StoredDatabase(const std::string& name) {
    return api_.SendUnless(kNotFound,
                           {"look up the database " + name, "GetDatabase", {{"Name", Lower(name)}}});
  }

  bool Add(const Database& database) {
    json input = {{"Name", Lower(database.name)}};
    if (!database.comment.empty()) input["Description"] = database.comment;
    if (!warehouse_.empty())
      input["LocationUri"] = LocationOf(DatabaseLocation(warehouse_, Lower(database.name)), kLikeAthena);
    return api_
        .SendUnless(kAlreadyExists, {"create the database " + database.name,
                                     "CreateDatabase",
                                     {{"DatabaseInput", input}},
                                     rest::Call::Repeat::kUnsafe})
        .has_value();
  }

  // After a lost reply, the entry's revision tells whether the change was made.
  bool Swap(const TableName& name, const Thrift& changed) {
    const auto is_stored = [&] {
      return store_->FindTable(name).transform(RevisionOf) == RevisionOf(changed);
    };
    try {
      return store_->UpdateTable(name, changed) || is_stored();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCommitUnknown || !is_stored()) throw;
      return true;
    }
  }

  bool UndoMigration(const TableName& name, const Thrift& stored) {
    if (!before_migration_ || IdOf(*before_migration_) != IdOf(stored)) return false;
    Thrift restored = stored;
    for (const FieldId field : {table_field::kStorage, table_field::kParameters, table_field::kType})
      restored.Set(field, (*before_migration_)[field]);
    return store_->UpdateTable(name, restored);
  }

  // Athena reads a partition's files by the partition's own copy of the columns.
  void CopyColumnsToPartitions(const TableDefinition& table, const Thrift& entry) {
    if (table.schema.partition_keys.empty()) return;
    const PartitionSpelling spelling(table);
    const EntryStore::Table where{table.name, entry, spelling};
    std::vector<Thrift> partitions;
    const auto take = [&](const Thrift& partition) {
      partitions.emplace_back(partition)
          .Edit(partition_field::kStorage)
          .Set(storage_field::kColumns, entry[table_field::kStorage][storage_field::kColumns]);
      if (partitions.size() == kItemsInPage) store_->UpdatePartitions(where, std::exchange(partitions, {}));
    };
    store_->ListPartitions(where, {}, [](const std::string& /*name*/) { return true; }, take);
    store_->UpdatePartitions(where, partitions);
  }

  const std::shared_ptr<GlueStore> store_;
  GlueApi& api_;
  const std::unique_ptr<ViewStore> views_ = MakeGlueViews(*store_);
  const std::string warehouse_;
  const std::shared_ptr<TableLocks> locks_;
  std::optional<Thrift> before_migration_;  // Of the table that this catalog last made an Iceberg table.
};

}  // namespace
}  // namespace lochan::glue

std::unique_ptr<lochan::Catalog> lochan::MakeGlueCatalog(std::string warehouse, const Options& options,
                                                         const Context& context) {
  return std::make_unique<glue::GlueCatalog>(std::move(warehouse), options, context);
}

#include "catalog/hive/hive_catalog.h"

#include <algorithm>
#include <ranges>

#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/hive_commits.h"
#include "catalog/hive/hive_lock.h"
#include "catalog/hive/hive_partitions.h"
#include "catalog/hive/hive_views.h"
#include "catalog/hive/locations.h"
#include "catalog/hive/table_entry.h"
#include "catalog/hive/view_entry.h"
#include "catalog/lock_policy.h"
#include "catalog/paimon_layout.h"
#include "catalog/stored_names.h"
#include "options/history_options.h"

namespace lochan::hive {
namespace {

using enum Call::Repeat;

// The positions of these exceptions in the Thrift methods that they are used with; see Rejection::position().
constexpr int kNoSuchObject = 1;
constexpr int kAlreadyExists = 1;

class HiveTableLocks final : public TableLocks {
 public:
  HiveTableLocks(const LockPolicy& policy, Locks& locks, bool by_default)
      : policy_(policy), locks_(locks), by_default_(by_default) {}

  std::unique_ptr<Lock> Create(const LockTarget& target) override {
    return policy_.Create(target, by_default_, [&](const std::string& /*name*/, const Context& context) {
      return locks_.Make(target, context);
    });
  }

  std::optional<LockHolder> FindHolder(const LockTarget& target) override {
    return locks_.FindHolder(target);
  }

  std::optional<LockHolder> Break(const LockTarget& target, std::chrono::milliseconds silence) override {
    return locks_.Break(target, silence);
  }

 private:
  const LockPolicy& policy_;
  Locks& locks_;
  const bool by_default_;
};

class HiveCatalog final : public Catalog {
 public:
  HiveCatalog(std::string_view address, std::string warehouse, const Options& options,
              std::shared_ptr<Storage> storage, const Context& context)
      : metastore_(std::make_shared<Metastore>(address, options, context)),
        warehouse_(std::move(warehouse)),
        storage_(std::move(storage)),
        policy_("hive", options, context),
        locks_(*metastore_, options, policy_.times()) {}

  std::vector<std::string> ListDatabases() override {
    return FoldNames(metastore_->Send({"list the databases", "get_all_databases"}).texts());
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    return StoredDatabase(name).transform([&](const Thrift& stored) {
      const std::string& location = stored[database_field::kLocation].text();
      const bool in_warehouse = !warehouse_.empty() && (Lower(name) == kDefaultDatabase || !PathOf(location));
      return Database{stored[database_field::kName].text(), stored[database_field::kDescription].text(),
                      in_warehouse ? "" : PathOf(location).value_or(location)};
    });
  }

  bool CreateDatabase(const Database& database) override {
    constexpr int kUser = 1;
    const std::string name = Lower(database.name);
    Thrift entry = Thrift::Struct({Thrift::Text(name), Thrift::Text(database.comment)});
    entry.Set(database_field::kOwner, Thrift::Text(UserName()))
        .Set(database_field::kOwnerType, Thrift::I32(kUser));
    if (!warehouse_.empty()) {
      entry.Set(database_field::kLocation,
                Thrift::Text(LocationOf(DatabaseLocation(warehouse_, name),
                                        StoredLocationOf(std::string(kDefaultDatabase)))));
    }
    return metastore_
        ->SendUnless(kAlreadyExists, {"create the database " + name, "create_database", {entry}, kUnsafe})
        .has_value();
  }

  // Asks the metastore neither to delete data nor to cascade to tables.
  void DropDatabase(const std::string& name) override {
    metastore_->SendUnless(kNoSuchObject,
                           {"drop the database " + name,
                            "drop_database",
                            {Thrift::Text(Lower(name)), Thrift::Bool(false), Thrift::Bool(false)}});
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    std::vector<std::string> names =
        metastore_
            ->Send({"list the tables of " + database, "get_all_tables", {Thrift::Text(Lower(database))}})
            .texts();
    const std::vector<std::string> views = FoldNames(views_->List(database));
    std::erase_if(names, [&](const std::string& name) { return std::ranges::binary_search(views, name); });
    return FoldNames(names);
  }

  ViewStore& views() override { return *views_; }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    const std::optional<Thrift> entry = metastore_->FindTable(name);
    return entry && !IsView(*entry) ? std::optional(DefinitionOf(*entry)) : std::nullopt;
  }

  std::vector<TableDefinition> AllTables() override {
    constexpr int kUnknownDatabase = 3;
    std::vector<TableDefinition> tables;
    for (const std::string& database : ListDatabases()) {
      const std::vector<std::string> names = ListTables(database);
      for (const auto batch : names | std::views::chunk(kBatch)) {
        const Thrift request = Thrift::Struct({Thrift::Text(database), Thrift::Texts(batch), Capabilities()});
        const Thrift reply = metastore_
                                 ->SendUnless(kUnknownDatabase, {"look up the tables of " + database,
                                                                 "get_table_objects_by_name_req",
                                                                 {request}})
                                 .value_or(Thrift());
        for (const Thrift& entry : reply[1].items()) {
          if (std::optional<TableDefinition> table = OutlineOf(entry)) tables.push_back(std::move(*table));
        }
      }
    }
    return tables;
  }

  bool CreateTable(const TableDefinition& table) override {
    const Thrift entry = NewEntry(table, StoredLocationOf(table.name.database));
    // Make the directory first. If the metastore made it and the call then failed, the metastore would delete
    // it, perhaps with a concurrent writer's files.
    if (!table.external) storage_->MakeDirectory(table.location);
    try {
      metastore_->Send({"create " + table.name.ToString(),
                        "create_table_with_environment_context",
                        {entry, WithoutMeasuring()}});
      return true;
    } catch (const Rejection&) {
      // If the request was retried, the existing table may be the one that its first attempt created.
      const std::optional<Thrift> found = metastore_->FindTable(table.name);
      if (!found) throw;
      return IdOf(*found) == table.id;
    }
  }

  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    const std::optional<Thrift> stored = metastore_->FindTable(before.name);
    if (!stored || IdOf(*stored) != before.id) return false;
    if (before.is_owned)
      return after.is_owned ? RenameIceberg(before, after.name) : UndoMigration(after.name, *stored);
    if (HasChangedSince(before, DefinitionOf(*stored))) return false;
    if (after.is_owned) before_migration_ = *stored;
    Thrift changed = *stored;
    ChangeEntry(before, after, changed);
    if (before.name != after.name) return Rename(before.name, after.name, *stored, changed);
    if (HasCopyOfColumns(before) || after.is_owned)
      return ReplaceColumns(before.name, *stored, changed, Metastore::Reach::kTable);
    if (PartitionsNeedNewColumns(before, after))
      return ReplaceColumns(before.name, *stored, changed, Metastore::Reach::kPartitionsToo);
    return Swap(before.name, *stored, changed);
  }

  bool DropTable(const TableDefinition& table) override {
    const std::optional<Thrift> stored = metastore_->FindTable(table.name);
    if (!stored || IdOf(*stored) != table.id) return false;
    const Thrift delete_data = Thrift::Bool(false);
    return metastore_
        ->SendUnless(kNoSuchObject,
                     {"drop " + table.name.ToString(),
                      "drop_table",
                      {(*stored)[table_field::kDatabase], (*stored)[table_field::kName], delete_data},
                      kUnsafe})
        .has_value();
  }

  Traits traits() const override {
    return {.copies_columns = true, .is_read_by_hive = true, .keeps_pointers = true};
  }

  CatalogServices ServicesFor(const TableDefinition& table) override {
    const bool locks = LocksByDefault(table, warehouse_) || LocksByDefault(table, table.location);
    return {.locks = std::make_shared<HiveTableLocks>(policy_, locks_, locks),
            .registry = MakeRegistry(*metastore_, table),
            .watcher = MakeWatcher(metastore_),
            .pointer = std::make_shared<Pointer>(*this, table.name)};
  }

 private:
  // As Iceberg's own catalog does, its user holds the table's lock from Read() to Swap(). Newer metastores
  // also compare the parameter themselves.
  class Pointer final : public MetadataPointer {
   public:
    Pointer(HiveCatalog& catalog, TableName name) : catalog_(catalog), name_(std::move(name)) {}

    std::optional<std::string> Read() override {
      return catalog_.metastore_->FindTable(name_).and_then(MetadataFileOf);
    }

    bool Swap(const std::string& expected, const std::string& next, const TableSchema& schema) override {
      const std::optional<Thrift> stored = catalog_.metastore_->FindTable(name_);
      if (stored.and_then(MetadataFileOf) != expected) return false;
      Thrift changed = *stored;
      PointEntryAt(next, schema, changed);
      const TextMap::value_type guard(kMetadataLocation, expected);
      try {
        catalog_.ShortenColumns(name_, *stored, changed, guard);
        catalog_.metastore_->AlterTable(name_, changed, guard);
        return true;
      } catch (const Rejection&) {
        if (Read() == next) return true;
        throw;
      }
    }

   private:
    HiveCatalog& catalog_;
    const TableName name_;
  };

  // The whole entry is sent back, so a commit meanwhile would be undone. The table's lock keeps commits out.
  bool RenameIceberg(const TableDefinition& before, const TableName& to) {
    bool is_renamed = false;
    locks_.Make({before.name.database, before.name.table}, metastore_->context())->Run([&] {
      const std::optional<Thrift> stored = metastore_->FindTable(before.name);
      if (!stored || IdOf(*stored) != before.id || metastore_->FindTable(to)) return;
      Thrift changed = AsExternal(*stored);
      TableDefinition after = before;
      after.name = to;
      ChangeEntry(before, after, changed);
      changed.Set(table_field::kDatabase, Thrift::Text(Lower(to.database)))
          .Set(table_field::kName, Thrift::Text(Lower(to.table)));
      metastore_->AlterTable(before.name, changed);
      is_renamed = true;
    });
    return is_renamed;
  }

  bool UndoMigration(const TableName& name, const Thrift& stored) {
    return before_migration_ && IdOf(*before_migration_) == IdOf(stored) &&
           ReplaceColumns(name, stored, *before_migration_, Metastore::Reach::kTable);
  }

  std::optional<Thrift> StoredDatabase(const std::string& name) {
    return metastore_->SendUnless(
        kNoSuchObject, {"look up the database " + name, "get_database", {Thrift::Text(Lower(name))}});
  }

  // The database's location, which shows the scheme that this metastore uses for S3.
  std::string StoredLocationOf(const std::string& database) {
    return StoredDatabase(database).value_or(Thrift())[database_field::kLocation].text();
  }

  // A compare-and-swap on the entry's revision. Returns false if the entry is no longer `stored`. After a
  // failed call, the current revision tells whether the change was applied.
  bool Swap(const TableName& name, const Thrift& stored, const Thrift& changed,
            Metastore::Reach reach = Metastore::Reach::kTable) {
    const TextMap parameters = stored[table_field::kParameters].map();
    const auto revision = parameters.find(kRevision);
    try {
      metastore_->AlterTable(name, changed,
                             revision != parameters.end() ? std::optional(*revision) : std::nullopt, reach);
      return true;
    } catch (const Error&) {
      const std::optional<Thrift> now = metastore_->FindTable(name);
      if (!now) return false;
      if (RevisionOf(*now) == RevisionOf(stored)) throw;
      return RevisionOf(*now) == RevisionOf(changed);
    }
  }

  // The metastore compares column types by position, so it would take a dropped column for a change of type.
  // To avoid that, the list is first truncated at the first column whose type differs.
  void ShortenColumns(const TableName& name, const Thrift& stored, const Thrift& changed,
                      const std::optional<TextMap::value_type>& guard = {}) {
    const auto columns = [](const Thrift& entry) -> const std::vector<Thrift>& {
      return entry[table_field::kStorage][storage_field::kColumns].items();
    };
    const auto type = [](const Thrift& column) { return Lower(column[column_field::kType].text()); };
    const auto [old_end, new_end] = std::ranges::mismatch(columns(stored), columns(changed), {}, type, type);
    if (old_end != columns(stored).end() && new_end != columns(changed).end()) {
      Thrift shortened = stored;
      shortened.Edit(table_field::kStorage)
          .Set(storage_field::kColumns, Thrift::Structs({columns(stored).begin(), old_end}));
      metastore_->AlterTable(name, shortened, guard);
    }
  }

  bool ReplaceColumns(const TableName& name, const Thrift& stored, const Thrift& changed,
                      Metastore::Reach reach) {
    ShortenColumns(name, stored, changed);
    return Swap(name, stored, changed, reach);
  }

  // The metastore moves the files of a managed table that it renames, so the table is made external for the
  // rename, and restored afterwards.
  bool Rename(const TableName& from, const TableName& to, const Thrift& stored, Thrift changed) {
    if (metastore_->FindTable(to) || !Swap(from, stored, AsExternal(changed))) return false;
    const Thrift unmoved = changed;
    changed.Set(table_field::kDatabase, Thrift::Text(Lower(to.database)))
        .Set(table_field::kName, Thrift::Text(Lower(to.table)));
    try {
      metastore_->AlterTable(from, AsExternal(changed));
    } catch (const Error&) {
      const std::optional<Thrift> found = metastore_->FindTable(to);
      if (!found || IdOf(*found) != IdOf(changed)) {
        metastore_->AlterTable(from, unmoved);
        if (found) return false;
        throw;
      }
    }
    metastore_->AlterTable(to, changed);
    return true;
  }

  const std::shared_ptr<Metastore> metastore_;
  const std::unique_ptr<ViewStore> views_ = MakeHiveViews(*metastore_);
  const std::string warehouse_;
  const std::shared_ptr<Storage> storage_;
  const LockPolicy policy_;
  std::optional<Thrift>
      before_migration_;  // The entry of the table that this catalog last made an Iceberg table.
  Locks locks_;           // Declared last: its threads use the metastore, so it must be destroyed first.
};

}  // namespace
}  // namespace lochan::hive

std::unique_ptr<lochan::Catalog> lochan::MakeHiveCatalog(std::string_view address, std::string warehouse,
                                                         const Options& options,
                                                         std::shared_ptr<Storage> storage,
                                                         const Context& context) {
  return std::make_unique<hive::HiveCatalog>(address, std::move(warehouse), options, std::move(storage),
                                             context);
}

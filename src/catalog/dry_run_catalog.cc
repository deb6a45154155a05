#include "catalog/dry_run_catalog.h"

#include <map>
#include <set>

#include "base/text.h"

namespace lochan {
namespace {

// The dry run's changes, by lower-case name. An empty value means that the object was dropped.
template <typename T>
using Changes = std::map<std::string, std::optional<T>>;

template <typename T>
std::vector<std::string> Apply(const Changes<T>& changes, const std::vector<std::string>& stored) {
  std::set<std::string> names(stored.begin(), stored.end());
  for (const auto& [name, entry] : changes) {
    names.erase(name);
    if (entry) names.insert(name);
  }
  return {names.begin(), names.end()};
}

class NoPartitions final : public PartitionRegistry {
 public:
  std::vector<RegisteredPartition> List() override { return {}; }
  void Register(const std::vector<RegisteredPartition>& /*partitions*/, Statistics /*existing*/) override {}
  void UpdateStatistics(const std::vector<RegisteredPartition>& /*partitions*/) override {}
  void Unregister(const std::vector<std::string>& /*names*/) override {}
};

// Never takes or breaks a lock, but reports the holder whose lock it would break.
class DryRunLocks final : public TableLocks {
 public:
  explicit DryRunLocks(std::shared_ptr<TableLocks> real) : real_(std::move(real)) {}

  std::optional<LockHolder> FindHolder(const LockTarget& target) override {
    return real_->FindHolder(target);
  }

  std::optional<LockHolder> Break(const LockTarget& target, std::chrono::milliseconds silence) override {
    const std::optional<LockHolder> holder = FindHolder(target);
    return holder && holder->silence >= silence ? holder : std::nullopt;
  }

 private:
  std::shared_ptr<TableLocks> real_;
};

class DryRunViews final : public ViewStore {
 public:
  explicit DryRunViews(ViewStore& real) : real_(real) {}

  std::vector<std::string> List(const std::string& database) override {
    return Apply(changes_[database], real_.List(database));
  }

  std::optional<View> Find(const TableName& name) override {
    Changes<View>& changes = changes_[name.database];
    return changes.contains(name.table) ? changes[name.table] : real_.Find(name);
  }

  bool Create(const View& view) override {
    if (Find(view.name)) return false;
    Replace(view);
    return true;
  }

  void Replace(const View& view) override { changes_[view.name.database][view.name.table] = view; }
  void Drop(const TableName& name) override { changes_[name.database][name.table].reset(); }

 private:
  ViewStore& real_;
  std::map<std::string, Changes<View>> changes_;
};

class DryRunCatalog final : public Catalog {
 public:
  explicit DryRunCatalog(std::unique_ptr<Catalog> real) : real_(std::move(real)) {}

  std::vector<std::string> ListDatabases() override { return Apply(databases_, real_->ListDatabases()); }

  std::optional<Database> FindDatabase(const std::string& name) override {
    return databases_.contains(Lower(name)) ? databases_[Lower(name)] : real_->FindDatabase(name);
  }

  bool CreateDatabase(const Database& database) override {
    if (FindDatabase(database.name)) return false;
    databases_[Lower(database.name)] = database;
    return true;
  }

  void DropDatabase(const std::string& name) override { databases_[Lower(name)].reset(); }

  std::vector<std::string> ListTables(const std::string& database) override {
    return Apply(tables_[Lower(database)], real_->ListTables(database));
  }

  ViewStore& views() override { return views_; }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    Changes<TableDefinition>& changes = tables_[Lower(name.database)];
    return changes.contains(Lower(name.table)) ? changes[Lower(name.table)] : real_->FindTable(name);
  }

  bool CreateTable(const TableDefinition& table) override {
    if (FindTable(table.name)) return false;
    tables_[Lower(table.name.database)][Lower(table.name.table)] = table;
    return true;
  }

  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    if (before.name != after.name && FindTable(after.name)) return false;
    DropTable(before);
    return CreateTable(after);
  }

  bool DropTable(const TableDefinition& table) override {
    tables_[Lower(table.name.database)][Lower(table.name.table)].reset();
    return true;
  }

  std::vector<TableDefinition> AllTables() override {
    std::vector<TableDefinition> tables = real_->AllTables();
    std::erase_if(tables, [&](const TableDefinition& table) {
      return tables_[Lower(table.name.database)].contains(Lower(table.name.table));
    });
    for (const auto& [database, changes] : tables_) {
      for (const auto& [name, table] : changes) {
        if (table) tables.push_back(*table);
      }
    }
    return tables;
  }

  // A dry run writes no schema file, so the columns that it keeps in memory for a snapshot table are the only
  // ones, and must not be treated as a copy.
  Traits traits() const override {
    Traits traits = real_->traits();
    traits.copies_columns = false;
    return traits;
  }

  // The real storage and registry can be handed out, since statements change neither in a dry run.
  CatalogServices ServicesFor(const TableDefinition& table) override {
    CatalogServices services = real_->ServicesFor(table);
    services.locks = std::make_shared<DryRunLocks>(services.locks);
    services.watcher = nullptr;
    if (IsReal(table)) return services;
    services.storage = nullptr;
    services.publisher = nullptr;
    // A transactional registry identifies the table by id. Other registries go by name, and could find the
    // partitions of a real table with the same name.
    if (services.registry && !services.registry->has_transactions())
      services.registry = std::make_shared<NoPartitions>();
    return services;
  }

 private:
  bool IsReal(const TableDefinition& table) {
    const std::optional<TableDefinition> real = real_->FindTable(table.name);
    return real && real->id == table.id;
  }

  std::unique_ptr<Catalog> real_;
  DryRunViews views_{real_->views()};
  Changes<Database> databases_;
  std::map<std::string, Changes<TableDefinition>> tables_;
};

}  // namespace

std::unique_ptr<Catalog> MakeDryRunCatalog(std::unique_ptr<Catalog> real) {
  return std::make_unique<DryRunCatalog>(std::move(real));
}

}  // namespace lochan

#include "catalog/dry_run_catalog.h"

#include <map>
#include <set>

#include "base/text.h"

namespace lochan {
namespace {

// By name in lower case; nothing stands for one that was dropped.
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

  void DropTable(const TableDefinition& table) override {
    tables_[Lower(table.name.database)][Lower(table.name.table)].reset();
  }

  // Statements do not write to a registry in a dry run.
  std::shared_ptr<PartitionRegistry> RegistryOf(const TableDefinition& table) override {
    return real_->RegistryOf(table);
  }

  std::unique_ptr<Lock> CreateLock(const LockTarget& /*target*/) override { return Lock::Empty(); }

  std::optional<LockHolder> FindLockHolder(const LockTarget& target) override {
    return real_->FindLockHolder(target);
  }

  std::optional<LockHolder> BreakLock(const LockTarget& target, std::chrono::milliseconds silence) override {
    const std::optional<LockHolder> holder = FindLockHolder(target);
    return holder && holder->silence >= silence ? holder : std::nullopt;
  }

 private:
  std::unique_ptr<Catalog> real_;
  Changes<Database> databases_;
  std::map<std::string, Changes<TableDefinition>> tables_;
};

}  // namespace

std::unique_ptr<Catalog> MakeDryRunCatalog(std::unique_ptr<Catalog> real) {
  return std::make_unique<DryRunCatalog>(std::move(real));
}

}  // namespace lochan

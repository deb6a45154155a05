#include "catalog/named_catalog.h"

namespace lochan {
namespace {

class NamedCatalog final : public Catalog {
 public:
  NamedCatalog(std::unique_ptr<Catalog> real, std::string name)
      : real_(std::move(real)), name_(std::move(name)) {}

  Traits traits() const override { return real_->traits(); }

  std::vector<std::string> ListDatabases() override { return real_->ListDatabases(); }
  std::optional<Database> FindDatabase(const std::string& name) override { return real_->FindDatabase(name); }
  bool CreateDatabase(const Database& database) override { return real_->CreateDatabase(database); }
  void DropDatabase(const std::string& name) override { real_->DropDatabase(name); }
  std::vector<std::string> ListTables(const std::string& database) override {
    return real_->ListTables(database);
  }

  ViewStore& views() override { return real_->views(); }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    std::optional<TableDefinition> table = real_->FindTable({name.database, name.table});
    if (table) table->name.catalog = name_;
    return table;
  }
  std::vector<TableDefinition> AllTables() override {
    std::vector<TableDefinition> tables = real_->AllTables();
    for (TableDefinition& table : tables) table.name.catalog = name_;
    return tables;
  }

  void PrepareDatabase(const std::string& name) override { real_->PrepareDatabase(name); }
  bool CreateTable(const TableDefinition& table) override { return real_->CreateTable(Unnamed(table)); }
  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    return real_->ReplaceTable(Unnamed(before), Unnamed(after));
  }
  bool DropTable(const TableDefinition& table) override { return real_->DropTable(Unnamed(table)); }
  CatalogServices ServicesFor(const TableDefinition& table) override {
    return real_->ServicesFor(Unnamed(table));
  }

 private:
  static TableDefinition Unnamed(TableDefinition table) {
    table.name.catalog.clear();
    return table;
  }

  const std::unique_ptr<Catalog> real_;
  const std::string name_;
};

}  // namespace

std::unique_ptr<Catalog> WithName(std::unique_ptr<Catalog> real, std::string name) {
  return std::make_unique<NamedCatalog>(std::move(real), std::move(name));
}

}  // namespace lochan

#include "table/paimon/kind.h"

#include "storage/path.h"
#include "table/lifecycle/directory_claim.h"
#include "table/paimon/alter.h"
#include "table/paimon/create.h"
#include "table/paimon/drop.h"
#include "table/paimon/maintain/procedures.h"
#include "table/paimon/read/system_tables.h"
#include "table/paimon/write/replace.h"

namespace lochan {
namespace {

using paimon::PaimonTable;

std::shared_ptr<const PaimonTable> OpenPaimon(TableDefinition table, const TableVersion& version,
                                              TableServices services) {
  // A dry run keeps the schemas that it would have stored in its catalog.
  if (services.dry_run && !table.schema.fields.empty())
    return PaimonTable::Unstored(std::move(table), std::move(services));
  return PaimonTable::Open(std::move(table), version, std::move(services));
}

class PaimonTables final : public TableKind {
 public:
  // A lock is needed on any store: Java and pypaimon commit with a rename, which can replace another writer's
  // snapshot.
  PaimonTables()
      : TableKind({.name = "paimon",
                   .type = "table",
                   .a_table = "a Paimon table",
                   .tables = "Paimon tables",
                   .has_snapshots = true,
                   .needs_lock_on_any_store = true}) {}

  Result Create(const TableHost& host, const NewTable& request, Options options) const override {
    return paimon::Create(host, request, std::move(options));
  }

  void CreateAsDefined(const TableHost& host, TableDefinition table) const override {
    paimon::CreateAsDefined(host, std::move(table));
  }

  TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options,
                     const Context& /*context*/) const override {
    return paimon::Define(request, std::move(columns), std::move(options));
  }

  std::shared_ptr<const Table> Open(TableDefinition table, const TableVersion& version,
                                    TableServices services) const override {
    return OpenPaimon(std::move(table), version, std::move(services));
  }

  std::shared_ptr<const Table> OpenSystemTable(const std::shared_ptr<const Table>& table,
                                               std::string_view name) const override {
    return paimon::OpenSystemTable(std::static_pointer_cast<const PaimonTable>(table), name);
  }

  bool IsAt(Storage& storage, std::string_view path) const override {
    return !path.ends_with(".json") && !path.ends_with(".gz") &&
           storage.Stat(NormalizeLocation(path) + "/schema/schema-0");
  }

  Result Alter(const TableHost& host, const TableDefinition& table, const std::optional<std::string>& branch,
               const SchemaChange& change) const override {
    return paimon::Alter(host, *OpenPaimon(table, {.branch = branch}, host.services_for(table)), change);
  }

  void RenameColumn(TableSchema& schema, const std::string& name, const std::string& to) const override {
    paimon::RenameColumn(schema, name, to);
  }

  void DropColumn(TableSchema& schema, const std::string& name) const override {
    paimon::DropColumn(schema, name);
  }

  void WidenColumn(TableSchema& schema, const std::string& name, const DataType& type) const override {
    paimon::WidenColumn(schema, name, type);
  }

  WriteSummary Replace(const TableHost& host, const WritableTable& table, const TableSchema& schema,
                       RowSource& rows) const override {
    return paimon::Replace(host, static_cast<const PaimonTable&>(table), schema, rows);
  }

  FileFate FateOf(const TableDefinition& /*table*/, std::string_view relative,
                  std::int64_t /*size*/) const override {
    return paimon::FateOf(relative);
  }

  bool IsOwnDirectory(const TableDefinition& table, std::string_view directory) const override {
    return directory == table.location || ParentOf(directory) == table.location + "/branch";
  }

  FateByPath FatesAfterFailedCreation(const TableHandle& directory, const TableDefinition& table,
                                      const std::string& creator) const override {
    return paimon::FatesAfterFailedCreation(directory, table, creator);
  }

  void TidyAfterCreation(const TableHost& host, const TableDefinition& table) const override {
    if (!host.catalog.traits().keeps_files) ClearRemains(host, table.location);
  }

  bool HasProcedure(std::string_view name) const override { return paimon::HasProcedure(name); }

  Result Call(const WritableTable& table, const ProcedureCall& call) const override {
    return paimon::Call(static_cast<const PaimonTable&>(table), call);
  }
};

}  // namespace

const TableKind& PaimonKind() {
  static const PaimonTables kind;
  return kind;
}

}  // namespace lochan

#include "table/kind.h"

#include "base/errors.h"

namespace lochan {
namespace {

[[noreturn]] void RefuseAllButQueries(const TableKind& kind, std::string_view table) {
  Fail(ErrorCode::kUnsupported,
       "{} is {}, of which lochan can only query the rows. For anything else, copy it with CREATE TABLE ... "
       "AS.",
       table, kind.traits().a_table);
}

}  // namespace

std::optional<std::string> ProcedureCall::Argument(std::string_view name) const {
  const auto found = arguments.find(name);
  return found != arguments.end() ? std::optional(found->second) : std::nullopt;
}

// NOLINTBEGIN(performance-unnecessary-value-param): the kinds that override it keep them.
TableSchema TableKind::Define(const NewTable& request, std::vector<Field> /*columns*/, Options /*options*/,
                              const Context& /*context*/) const {
  RefuseAllButQueries(*this, request.definition.name.ToString());
}

// NOLINTEND(performance-unnecessary-value-param)

std::shared_ptr<const Table> TableKind::OpenSystemTable(const std::shared_ptr<const Table>& table,
                                                        std::string_view /*name*/) const {
  RefuseAllButQueries(*this, table->definition().name.ToString());
}

Result TableKind::Alter(const TableHost& /*host*/, const TableDefinition& table,
                        const std::optional<std::string>& /*branch*/, const SchemaChange& /*change*/) const {
  RefuseAllButQueries(*this, table.name.ToString());
}

void TableKind::RenameColumn(TableSchema& /*schema*/, const std::string& /*name*/,
                             const std::string& /*to*/) const {
  RefuseAllButQueries(*this, "The table");
}

void TableKind::DropColumn(TableSchema& /*schema*/, const std::string& /*name*/) const {
  RefuseAllButQueries(*this, "The table");
}

void TableKind::WidenColumn(TableSchema& /*schema*/, const std::string& /*name*/,
                            const DataType& /*type*/) const {
  RefuseAllButQueries(*this, "The table");
}

WriteSummary TableKind::Replace(const TableHost& /*host*/, const WritableTable& table,
                                const TableSchema& /*schema*/, RowSource& /*rows*/) const {
  RefuseAllButQueries(*this, table.name());
}

Result TableKind::Call(const WritableTable& table, const ProcedureCall& /*call*/) const {
  RefuseAllButQueries(*this, table.name());
}

void RequireWritableKind(const TableDefinition& table) {
  if (!table.kind().traits().is_writable) RefuseAllButQueries(table.kind(), table.name.ToString());
}

std::shared_ptr<const WritableTable> OpenWritable(const TableDefinition& table, TableServices services,
                                                  const std::optional<std::string>& branch) {
  RequireWritableKind(table);
  return AsWritable(table.kind().Open(table, {.branch = branch}, std::move(services)));
}

void FailChangedMeanwhile(const TableDefinition& table) {
  Fail(ErrorCode::kAlreadyExists, "Another job changed {} at the same time. Run the statement again.",
       table.name.ToString());
}

}  // namespace lochan

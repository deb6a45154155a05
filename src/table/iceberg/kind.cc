#include "table/iceberg/kind.h"

#include "base/errors.h"
#include "table/iceberg/iceberg_table.h"
#include "table/kinds.h"
#include "table/lifecycle/creation.h"

namespace lochan {
namespace {

// Checks that the request only registers a table. Returns the value of the one property that it may have.
bool GuessesVersion(const NewTable& request) {
  Options options;
  for (const auto& [key, value] : request.properties) options.Set(key, value);
  if (!request.definition.external || request.start_query || !request.columns.empty() ||
      !request.partition_keys.empty() ||
      options.values().size() > (options.Has(option::kGuessVersion) ? 1U : 0U)) {
    Fail(ErrorCode::kUnsupported,
         "lochan reads Iceberg tables, and does not make them. Register one with only USING iceberg LOCATION "
         "'...'.");
  }
  return options.Flag(option::kGuessVersion);
}

class IcebergTables final : public TableKind {
 public:
  IcebergTables()
      : TableKind({.name = "iceberg",
                   .type = "iceberg-table",
                   .a_table = "an Iceberg table",
                   .tables = "Iceberg tables",
                   .has_snapshots = true,
                   .may_lack_current_version = true}) {}

  // Only the location is stored, so each query sees the table as it then is.
  Result Create(const TableHost& host, const NewTable& request, Options options) const override {
    TableDefinition table = request.definition;
    const TableDefinition by_path = TableAt(*this, table.name, table.location);
    Open(by_path, {.guess = GuessesVersion(request)}, host.services_for(by_path));  // It must be readable.
    table.schema = {.options = std::move(options), .comment = request.comment};
    return RegisterTable(host, table);
  }

  void CreateAsDefined(const TableHost& host, TableDefinition table) const override {
    if (!table.external || !table.schema.fields.empty()) {
      Fail(ErrorCode::kUnsupported,
           "lochan does not make Iceberg tables. Register one with the option 'path', and no columns.");
    }
    EnterTable(host, table);
  }

  std::shared_ptr<const Table> Open(TableDefinition table, const TableVersion& version,
                                    TableServices services) const override {
    TableVersion wanted = version;
    // A table in a catalog may always be guessed: whoever registered it accepted that.
    wanted.guess = version.guess || !table.id.empty() || services.session.Flag(option::kGuessVersion);
    return OpenIcebergTable(std::move(table), wanted, services.storage, services.context);
  }
};

}  // namespace

const TableKind& IcebergKind() {
  static const IcebergTables kind;
  return kind;
}

}  // namespace lochan

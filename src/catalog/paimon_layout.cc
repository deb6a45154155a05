#include "catalog/paimon_layout.h"

#include "base/errors.h"
#include "storage/path.h"
#include "table/job/job.h"
#include "table/paimon/kind.h"

namespace lochan {

std::string DatabaseLocation(std::string_view warehouse, std::string_view database) {
  return JoinPath(warehouse, database) + ".db";
}

TableDefinition PlainPaimonTable(std::string_view warehouse, const TableName& name) {
  return {name, name.ToString(), JoinPath(DatabaseLocation(warehouse, name.database), name.table)};
}

bool IsPlainPaimonTable(std::string_view warehouse, const TableDefinition& table) {
  return !table.external && IsPaimonInUsualPlace(warehouse, table);
}

void RefuseToReplace(const TableDefinition& plain_paimon_table) {
  Fail(ErrorCode::kUnsupported,
       "{} cannot be renamed: other engines find a Paimon table by its directory. Copy it with CREATE TABLE "
       "... AS.",
       plain_paimon_table.name.ToString());
}

bool IsPaimonInUsualPlace(std::string_view warehouse, const TableDefinition& table) {
  return &table.kind() == &PaimonKind() && table.location == PlainPaimonTable(warehouse, table.name).location;
}

bool IsNamedToJava(const TableDefinition& defined) { return &defined.kind() != &PaimonKind(); }

bool HoldsPlainPaimonTable(Storage& storage, std::string_view warehouse, const TableName& name) {
  const std::string location = PlainPaimonTable(warehouse, name).location;
  return PaimonKind().IsAt(storage, location) &&
         storage.List({.prefix = ClaimsPrefix(location)}).files.empty();
}

}  // namespace lochan

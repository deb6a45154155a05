#include "catalog/catalog.h"

#include "base/errors.h"
#include "base/text.h"

namespace lochan {

namespace {

constexpr std::size_t kMaxBytes = 200;

}  // namespace

bool IsValidName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxBytes && IsUtf8(name) && !IsHiddenName(name) &&
         Trim(name) == name && name.find_first_of(".$") == std::string_view::npos &&
         EscapePathName(name) == name;
}

void CheckName(std::string_view what, std::string_view name) {
  if (!IsValidName(name)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot name a {}. Use at most {} bytes of letters, digits, '-' and '_', and do not start with "
         "'_'.",
         Excerpt(name), what, kMaxBytes);
  }
}

std::string DatabaseLocation(std::string_view warehouse, std::string_view database) {
  return JoinPath(warehouse, database) + ".db";
}

TableDefinition PlainPaimonTable(std::string_view warehouse, const TableName& name) {
  return {name, name.ToString(), JoinPath(DatabaseLocation(warehouse, name.database), name.table)};
}

bool IsPlainPaimonTable(std::string_view warehouse, const TableDefinition& table) {
  return table.is_paimon() && !table.external &&
         table.location == PlainPaimonTable(warehouse, table.name).location;
}

void RefuseToReplace(const TableDefinition& plain_paimon_table) {
  Fail(ErrorCode::kUnsupported,
       "{} cannot be renamed: the name of a Paimon table is that of its directory. Copy it with CREATE TABLE "
       "... AS.",
       plain_paimon_table.name.ToString());
}

}  // namespace lochan

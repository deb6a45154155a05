#include "catalog/catalog.h"

#include <algorithm>
#include "base/errors.h"
#include "base/text.h"

namespace lochan {

namespace {

constexpr std::size_t kMaxBytes = 200;

}  // namespace

std::vector<TableDefinition> Catalog::AllTables() {
  std::vector<TableDefinition> tables;
  for (const std::string& database : ListDatabases()) {
    for (const std::string& table : ListTables(database)) {
      if (std::optional<TableDefinition> found = FindTable({database, table}))
        tables.push_back(std::move(*found));
    }
  }
  return tables;
}

bool IsValidName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxBytes && IsUtf8(name) && !IsHiddenName(name) &&
         Trim(name) == name && name.find_first_of(".$") == std::string_view::npos &&
         EscapePathName(name) == name;
}

bool IsValidDatabaseName(std::string_view name) {
  return name.size() <= kMaxBytes && std::ranges::all_of(Split(name, '.'), IsValidName);
}

std::string OuterDatabaseOf(std::string_view name) {
  return std::string(name.substr(0, name.contains('.') ? name.rfind('.') : 0));
}

void CheckName(std::string_view what, std::string_view name) {
  if (!IsValidName(name)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot name a {}. Use at most {} bytes of letters, digits, '-' and '_', and do not start with "
         "'_'.",
         Excerpt(name), what, kMaxBytes);
  }
}

}  // namespace lochan

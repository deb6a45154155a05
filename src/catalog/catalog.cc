#include "catalog/catalog.h"

#include "base/errors.h"
#include "base/text.h"
#include "lock/lease_owner.h"

namespace lochan {

namespace {

constexpr std::size_t kMaxBytes = 200;

std::optional<Lease> LiveLease(LeaseStore* leases) {
  std::optional<Lease> lease = leases != nullptr ? leases->Read() : std::nullopt;
  return lease && !lease->expired ? lease : std::nullopt;
}

LockHolder HolderOf(const Lease& lease) {
  return {DescribeLeaseOwner(lease.owner), std::max(lease.age, std::chrono::seconds(0))};
}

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

std::optional<LockHolder> Catalog::FindLockHolder(const LockTarget& target) {
  return LiveLease(LeasesOf(target).get()).transform(HolderOf);
}

std::optional<LockHolder> Catalog::BreakLock(const LockTarget& target, std::chrono::milliseconds silence) {
  const std::shared_ptr<LeaseStore> leases = LeasesOf(target);
  const std::optional<Lease> lease = LiveLease(leases.get());
  if (!lease || !leases->RemoveSilent(lease->owner, std::chrono::ceil<std::chrono::seconds>(silence)))
    return std::nullopt;
  return HolderOf(*lease);
}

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

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/lock_policy.h"
#include "server/paimon/routes.h"
#include "server/paimon/table_entry.h"

namespace lochan::server {
namespace {

constexpr std::size_t kMaxOwner = 36;

struct LockedTable {
  Target target;
  std::shared_ptr<LeaseStore> leases;
  bool is_grant;
};

LockedTable LockOf(const Call& call) {
  const std::string& name = call.names[1];
  const std::size_t grant = std::min(name.find(kGrantInfix), name.size());
  if (name.size() - grant > kGrantInfix.size() + kMaxOwner)
    Fail(ErrorCode::kInvalidArgument, "A grant's key has at most {} bytes. Choose a shorter one.", kMaxOwner);
  const Target target = call.RequireTable(call.names[0], name.substr(0, grant));
  LockTarget lock = target.lock();
  lock.table += name.substr(grant);
  return {target, call.home.catalog().ServicesFor(target.table).locks->LeasesOf(lock), grant < name.size()};
}

// The lock is the client's by now, so a failure must not reach it. It then asks for the snapshot itself.
void AddLatestSnapshot(const Call& call, const Target& target, json& reply) try {
  const std::optional<paimon::Snapshot> head = call.HistoryOf(target)->Latest();
  reply["snapshot"] = head ? json::parse(head->text) : json();
} catch (const Error& error) {
  call.session.context().Warn(error.what());
}

std::chrono::seconds SecondsOf(const Call& call, const char* key, std::int64_t least, std::int64_t most) {
  const json& value = call.body.at(key);
  if (!value.is_number_integer() || value < least || value > most)
    Fail(ErrorCode::kInvalidArgument, "{} takes a whole number from {} to {}.", key, least, most);
  return std::chrono::seconds(value.get<std::int64_t>());
}

// A lease that Java took has no owner, and can only be broken.
bool Change(const Call& call, LeaseStore& leases) {
  const std::string action = call.body.at("action");
  if (action == "release-expired") {
    if (leases.Read()) leases.RemoveExpired();
    return true;
  }
  const std::string owner = call.body.at("owner");
  if (owner.size() > kMaxOwner || (owner.empty() && action != "break") ||
      std::ranges::any_of(owner, [](unsigned char c) { return c < ' '; }))
    Fail(ErrorCode::kInvalidArgument, "A lock's owner is text of 1 to {} bytes. Choose another.", kMaxOwner);
  if (action == "acquire") return leases.Insert(owner, SecondsOf(call, "lengthSeconds", 1, 86'400));
  if (action == "renew") return leases.Renew(owner);
  if (action == "break")
    return leases.RemoveIfNotRenewedFor(owner, SecondsOf(call, "ageSeconds", 0, INT64_MAX));
  if (action != "release") {
    Fail(ErrorCode::kInvalidArgument,
         "A lock has no action {}. Use acquire, renew, release, release-expired or break.", Excerpt(action));
  }
  leases.RemoveOwned(owner);
  return true;
}

}  // namespace

json GetLock(const Call& call) {
  const std::optional<Lease> lease = LockOf(call).leases->Read();
  if (!lease) return {{"lease", nullptr}};
  return {{"lease",
           {{"owner", lease->owner},
            {"ageSeconds", lease->age.count()},
            {"lengthSeconds", lease->length.count()},
            {"expired", lease->expired}}}};
}

json ChangeLock(const Call& call) {
  const LockedTable lock = LockOf(call);
  const bool success = Change(call, *lock.leases);
  json reply = {{"success", success}};
  if (success && call.body.at("action") == "acquire" && !lock.is_grant && IsPaimonTable(lock.target.table))
    AddLatestSnapshot(call, lock.target, reply);
  return reply;
}

}  // namespace lochan::server

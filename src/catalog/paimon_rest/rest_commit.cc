#include "catalog/paimon_rest/rest_commit.h"

#include "catalog/lock_policy.h"

namespace lochan::rest {
namespace {

using enum Call::Repeat;
using std::chrono::seconds;

TableName NameOf(const LockTarget& target) { return {target.database, ObjectNameOf(target)}; }

class RestPublisher final : public SnapshotPublisher {
 public:
  RestPublisher(Api& api, HeldLeases& held, const TableDefinition& table)
      : api_(api), held_(held), table_(table.name), table_id_(table.id) {}

  Head FindHead(const std::string& branch) override {
    const TableName name = NameOn(branch);
    try {
      const json reply = api_.Send(
          Call::Get("find the latest snapshot of " + name.ToString(), TablePath(name) + "/snapshot"));
      if (Member(reply, "snapshot", json()).is_null()) return {};
      return {true, api_.Reading([&] { return reply["snapshot"].at("snapshot").dump(2); })};
    } catch (const Rejection& rejection) {
      if (rejection.status == 404 && rejection.type == "SNAPSHOT") return {true};
      if (rejection.status != 501) throw;
      return {};
    }
  }

  Head TakeHeadSentWithLock(const std::string& branch) override { return held_.Take(NameOn(branch)).head; }

  // A commit that the server refuses stays in doubt, as explained below. So a writer that has been slow, and
  // may well have lost its lease, asks first.
  bool ChecksLock(const std::string& branch) override {
    const HeldLeases::Held held = held_.Take(NameOn(branch));
    return !held.owner.empty() && held.age.elapsed() < std::chrono::milliseconds(500);
  }

  // The request is never retried, since a retry of a commit that succeeded would be told that it lost a race.
  // Instead, the committer checks whether its snapshot is there.
  void Publish(const std::string& branch, const std::string& snapshot,
               const SnapshotChange& change) override {
    const TableName name = NameOn(branch);
    json body = {{"tableId", table_id_},
                 {"baseSnapshotUuid", change.base_uuid.empty() ? json() : json(change.base_uuid)},
                 {"snapshot", json::parse(snapshot)},
                 {"statistics", json::array()}};
    if (const std::string owner = held_.Take(name).owner; !owner.empty()) body["lockOwner"] = owner;
    for (const PartitionDelta& delta : change.deltas()) {
      body["statistics"].push_back(
          StatisticsToJson(delta.name, {delta.rows, delta.bytes, delta.files, delta.newest_file_millis}));
      body["statistics"].back()["totalBuckets"] = delta.total_buckets;
    }
    try {
      const json reply = api_.Send(
          Call::Post("commit to " + name.ToString(), TablePath(name) + "/commit", std::move(body), kUnsafe));
      if (api_.Reading([&] { return reply.at("success").get<bool>(); })) return;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCommitUnknown || error.code() == ErrorCode::kIo)
        throw Reworded(error, ErrorCode::kIo, error.what());
      throw Refusal(error);
    }
    // This is not a Refusal: a proxy may have sent the request twice, so the snapshot may be published all
    // the same.
    Fail(ErrorCode::kConflict, "Other writers kept getting in first.");
  }

 private:
  TableName NameOn(const std::string& branch) const {
    return NameOf({table_.database, table_.table, branch});
  }

  Api& api_;
  HeldLeases& held_;
  const TableName table_;
  const std::string table_id_;
};

class RestLeases final : public LeaseStore {
 public:
  RestLeases(Api& api, HeldLeases& held, const TableName& name)
      : api_(api),
        held_(held),
        name_(name),
        what_("use the lock of " + name.ToString()),
        path_(TablePath(name) + "/lock") {}

  std::optional<Lease> Read() override {
    const json reply = api_.Send(Call::Get(what_, path_));
    return api_.Reading([&]() -> std::optional<Lease> {
      const json& lease = reply.at("lease");
      if (lease.is_null()) return std::nullopt;
      return Lease{lease.at("owner"), seconds(lease.at("ageSeconds").get<std::int32_t>()),
                   seconds(lease.at("lengthSeconds").get<std::int32_t>()), lease.at("expired")};
    });
  }

  bool Insert(const std::string& owner, seconds length) override {
    const json body = {{"action", "acquire"}, {"owner", owner}, {"lengthSeconds", length.count()}};
    const json reply = api_.Send(Call::Post(what_, path_, body, kSafe));
    if (const auto head = reply.find("snapshot"); head != reply.end())
      held_.Add(name_, {owner, {true, head->is_null() ? std::nullopt : std::optional(head->dump(2))}});
    return api_.Reading([&] { return reply.at("success").get<bool>(); });
  }
  bool Renew(const std::string& owner) override { return Do({{"action", "renew"}, {"owner", owner}}); }
  void RemoveOwned(const std::string& owner) override {
    held_.Remove(name_);
    Do({{"action", "release"}, {"owner", owner}});
  }
  void RemoveExpired() override { Do({{"action", "release-expired"}}); }
  bool RemoveIfNotRenewedFor(const std::string& owner, seconds age) override {
    return Do({{"action", "break"}, {"owner", owner}, {"ageSeconds", age.count()}});
  }

 private:
  bool Do(json body) {
    const json reply = api_.Send(Call::Post(what_, path_, std::move(body), kSafe));
    return api_.Reading([&] { return reply.at("success").get<bool>(); });
  }

  Api& api_;
  HeldLeases& held_;
  const TableName name_;
  const std::string what_;
  const std::string path_;
};

}  // namespace

void HeldLeases::Add(const TableName& table, Held held) {
  const std::scoped_lock lock(mutex_);
  leases_.insert_or_assign({std::this_thread::get_id(), table}, std::move(held));
}

void HeldLeases::Remove(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  leases_.erase({std::this_thread::get_id(), table});
}

HeldLeases::Held HeldLeases::Take(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  const auto found = leases_.find({std::this_thread::get_id(), table});
  if (found == leases_.end()) return {};
  return {found->second.owner, std::exchange(found->second.head, {}), found->second.age};
}

std::shared_ptr<SnapshotPublisher> MakePublisher(Api& api, HeldLeases& held, const TableDefinition& table) {
  return std::make_shared<RestPublisher>(api, held, table);
}

std::shared_ptr<LeaseStore> MakeLeaseStore(Api& api, HeldLeases& held, const LockTarget& target) {
  return std::make_shared<RestLeases>(api, held, NameOf(target));
}

}  // namespace lochan::rest

#include "catalog/hive/hive_lock.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/process.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/lock_policy.h"
#include "lock/lease_owner.h"
#include "options/catalog_options.h"
#include "options/hive_options.h"

namespace lochan::hive {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr int kAcquired = 1;
constexpr int kWaiting = 2;
constexpr int kExclusive = 3;
constexpr std::string_view kAgentStart = "lochan ";

// The metastore lower-cases table names but not lock names, so that is done here.
TableName LockName(const LockTarget& target) { return {Lower(target.database), Lower(ObjectNameOf(target))}; }

// The table's locks, both held and waiting, oldest first.
std::vector<Thrift> Queue(Metastore& metastore, const TableName& name) {
  const Thrift request = Thrift::Struct({Thrift::Text(name.database), Thrift::Text(name.table)});
  std::vector<Thrift> locks =
      metastore.Send({"list the locks of " + name.ToString(), "show_locks", {request}})[1].items();
  std::ranges::sort(locks, {}, [](const Thrift& lock) { return lock[shown_lock_field::kId].number(); });
  return locks;
}

// Asks for a table's lock. The call is never sent twice: the second would queue behind the first.
Thrift RequestLock(Metastore& metastore, const TableName& name, const std::string& owner) {
  constexpr int kTableLevel = 2;
  constexpr int kNoTransaction = 6;
  Thrift component = Thrift::Struct({Thrift::I32(kExclusive), Thrift::I32(kTableLevel),
                                     Thrift::Text(name.database), Thrift::Text(name.table)});
  Thrift request = Thrift::Struct({Thrift::Structs({component.Set(6, Thrift::I32(kNoTransaction))})});
  request.Set(3, Thrift::Text(UserName()))
      .Set(4, Thrift::Text(Split(owner, ':')[0]))
      .Set(5, Thrift::Text(std::string(kAgentStart) + owner));
  return metastore.Send({"lock " + name.ToString(), "lock", {request}, Call::Repeat::kUnsafe});
}

// The newest heartbeat of `locks`, by the metastore's clock. It serves as the current time if one of the
// locks has just been requested or checked.
std::int64_t LastHeartbeat(const std::vector<Thrift>& locks) {
  std::int64_t last = 0;
  for (const Thrift& lock : locks) last = std::max(last, lock[shown_lock_field::kLastHeartbeat].number());
  return last;
}

LockHolder HolderOf(const Thrift& lock, std::int64_t now) {
  const std::string_view agent = lock[shown_lock_field::kAgent].text();
  return {
      agent.starts_with(kAgentStart)
          ? DescribeLeaseOwner(agent.substr(kAgentStart.size()))
          : Format("the user {} on {}", Excerpt(lock[shown_lock_field::kUser].text()),
                   Excerpt(lock[shown_lock_field::kHost].text())),
      std::chrono::seconds(
          (now - std::clamp<std::int64_t>(lock[shown_lock_field::kLastHeartbeat].number(), 0, now)) / 1000)};
}

bool IsWritersLock(const Thrift& lock) {
  return lock[shown_lock_field::kType].number() == kExclusive &&
         lock[shown_lock_field::kTransaction].number() == 0 &&
         lock[shown_lock_field::kPartition].text().empty();
}

// False if there is no such lock.
bool Heartbeat(Metastore& metastore, const TableName& name, std::int64_t id) {
  const Thrift request = Thrift::Struct({Thrift::I64(id), Thrift::I64(0)});
  return metastore.SendUnless(1, {"renew the lock of " + name.ToString(), "heartbeat", {request}})
      .has_value();
}

void Unlock(Metastore& metastore, const TableName& name, std::int64_t id) {
  metastore.SendUnless(
      1, {"release the lock of " + name.ToString(), "unlock", {Thrift::Struct({Thrift::I64(id)})}});
}

// The metastore has no call that returns its time, so take a dummy lock and read its timestamp.
std::int64_t MetastoreTime(Metastore& metastore, const TableName& beside) {
  const TableName name{beside.database, "$clock"};
  const std::int64_t id = RequestLock(metastore, name, NewLeaseOwner())[1].number();
  const std::int64_t now = LastHeartbeat(Queue(metastore, name));
  Unlock(metastore, name, id);
  return now;
}

}  // namespace

class Locks::TableLock final : public Lock {
 public:
  TableLock(Locks& locks, TableName name, const Context& context)
      : Lock(context.listener),
        locks_(locks),
        metastore_(locks.metastore_),
        name_(std::move(name)),
        context_(context) {}

 private:
  void Take() override {
    context_.ThrowIfCancelled();
    // Remove an earlier lock whose release failed, or this writer would wait for itself.
    Withdraw();
    const milliseconds lifetime = locks_.Lifetime();
    try {
      Wait(Request(), lifetime);
      StartRenewing(lifetime);
    } catch (const std::exception&) {
      Error error = CurrentError();
      try {
        Withdraw();
      } catch (const Error& failure) {
        error.Attach(failure);
      }
      throw Error(error);
    }
  }

  void Check() override {
    const Stopwatch since_sent;
    // A reply that took a whole lifetime to arrive says nothing about the present.
    if (Heartbeat(metastore_, name_, id_) && State() == kAcquired && since_sent.elapsed() < locks_.Lifetime())
      return;
    Fail(ErrorCode::kLockUnavailable,
         "The lock of {} was lost: it timed out, or was broken. If this writer pauses that long, raise the "
         "metastore's '{}'.",
         name_.ToString(), option::kHiveTxnTimeout.key);
  }

  void Release() override {
    locks_.workers_.Stop(renewal_.get());
    Withdraw();
  }

  std::int64_t Request() {
    const std::string owner = NewLeaseOwner();
    agent_ = std::string(kAgentStart) + owner;
    const Thrift reply = RequestLock(metastore_, name_, owner);
    id_ = reply[1].number();
    return reply[2].number();
  }

  // The state of this lock in the metastore, or 0 if it is gone. The call also counts as a heartbeat.
  std::int64_t State() {
    const std::optional<Thrift> reply = metastore_.SendUnless(
        3, {"check the lock of " + name_.ToString(), "check_lock", {Thrift::Struct({Thrift::I64(id_)})}});
    return reply ? (*reply)[2].number() : 0;
  }

  void Wait(std::int64_t state, milliseconds lifetime) {
    const LeaseTimes& times = locks_.times_;
    const Stopwatch since_start;
    milliseconds next_look = 200ms;
    for (; state == kWaiting; state = State()) {
      const milliseconds waited = since_start.elapsed();
      if (waited >= times.timeout) {
        Fail(ErrorCode::kLockUnavailable,
             "The lock of {} is held by {}, and did not come free in {} s. Try again, or raise '{}'.",
             name_.ToString(), DescribeBlocker(), static_cast<double>(times.timeout.count()) / 1000,
             option::kLockTimeout.key);
      }
      if (waited >= next_look) {
        BreakDeadLocks(lifetime);
        next_look = waited + 1s;
      }
      if (waited >= 1s && !std::exchange(warned_, true)) {
        context_.Warn(
            Format("Waiting for the lock of {}, which is held by {}. If that writer has died, the lock is "
                   "free in at most {} s.",
                   name_.ToString(), DescribeBlocker(), lifetime.count() / 1000));
      }
      const BackoffPolicy backoff{10ms, std::min(times.max_sleep, lifetime / 3)};
      context_.Sleep(std::min(backoff.AfterWaiting(waited), times.timeout - waited));
      context_.ThrowIfCancelled();
    }
    if (state != kAcquired) {
      Fail(ErrorCode::kLockUnavailable,
           "The request for the lock of {} timed out in the metastore, or was broken. Try again.",
           name_.ToString());
    }
  }

  // Releases the locks ahead of this one whose owners have died or timed out. The metastore's reaper also
  // removes timed-out locks, but Hive 2 runs it only together with the compactor.
  void BreakDeadLocks(milliseconds lifetime) {
    try {
      const std::vector<Thrift> queue = Queue(metastore_, name_);
      for (const Thrift& lock : queue) {
        if (lock[shown_lock_field::kId].number() >= id_ || !IsWritersLock(lock)) continue;
        const LockHolder holder = HolderOf(lock, LastHeartbeat(queue));
        const std::string_view agent = lock[shown_lock_field::kAgent].text();
        const bool ended =
            agent.starts_with(kAgentStart) && HasLeaseOwnerEnded(agent.substr(kAgentStart.size()));
        if (!ended && holder.silence < lifetime) continue;
        Unlock(metastore_, name_, lock[shown_lock_field::kId].number());
        context_.Warn(
            Format("Took over the lock of {} from {}, which is gone.", name_.ToString(), holder.description));
      }
    } catch (const Rejection&) {
      return;  // This user may not list locks, and can only wait.
    }
  }

  std::string DescribeBlocker() {
    try {
      for (const Thrift& lock : Queue(metastore_, name_)) {
        if (lock[shown_lock_field::kId].number() != id_) return HolderOf(lock, 0).description;
      }
    } catch (const Rejection&) {
      return "someone whom the metastore does not name";
    }
    return "another writer";
  }

  void StartRenewing(milliseconds lifetime) {
    const auto renew = [&metastore = metastore_, name = name_, id = id_] {
      try {
        return Heartbeat(metastore, name, id);
      } catch (const std::exception&) {
        return true;  // The next try may still be in time, and Check() asks the metastore in any case.
      }
    };
    renewal_ = std::make_shared<RenewalWorkers::Renewal>(lifetime / 3, renew);
    locks_.workers_.Start(renewal_);
  }

  // Releases the lock, or cancels the request for it. If the reply to the request was lost its id is unknown,
  // so it is found by its agent text.
  void Withdraw() {
    if (agent_.empty()) return;
    if (id_ != 0) {
      Unlock(metastore_, name_, id_);
    } else {
      for (const Thrift& lock : Queue(metastore_, name_)) {
        if (lock[shown_lock_field::kAgent].text() == agent_)
          Unlock(metastore_, name_, lock[shown_lock_field::kId].number());
      }
    }
    agent_.clear();
    id_ = 0;
  }

  Locks& locks_;
  Metastore& metastore_;
  const TableName name_;
  const Context context_;
  std::string agent_;  // Set while the metastore may hold a request from this object.
  std::int64_t id_ = 0;
  std::shared_ptr<const RenewalWorkers::Renewal> renewal_;
  bool warned_ = false;
};

Locks::Locks(Metastore& metastore, const Options& options, const LeaseTimes& times)
    : metastore_(metastore), times_(times) {
  if (options.Has(option::kHiveTxnTimeout)) lifetime_ = milliseconds(options.Number(option::kHiveTxnTimeout));
}

std::unique_ptr<Lock> Locks::Make(const LockTarget& target, const Context& context) {
  return std::make_unique<TableLock>(*this, LockName(target), context);
}

milliseconds Locks::Lifetime() {
  const std::scoped_lock lock(mutex_);
  if (lifetime_) return *lifetime_;
  const std::string_view key = option::kHiveTxnTimeout.key;
  std::string text =
      metastore_
          .Send({Format("tell its '{}'", key), "get_config_value", {Thrift::Text(key), Thrift::Text("300")}})
          .text();
  if (ParseNumber<std::int64_t>(text)) text += " s";
  Options told;
  told.Set(key, text);
  return lifetime_.emplace(told.Number(option::kHiveTxnTimeout));
}

std::optional<LockHolder> Locks::FindHolder(const LockTarget& target) {
  for (const Thrift& lock : Queue(metastore_, LockName(target))) {
    if (IsWritersLock(lock)) return HolderOf(lock, MetastoreTime(metastore_, LockName(target)));
  }
  return std::nullopt;
}

std::optional<LockHolder> Locks::Break(const LockTarget& target, milliseconds silence) {
  const TableName name = LockName(target);
  std::optional<LockHolder> broken;
  const std::vector<Thrift> queue = Queue(metastore_, name);
  const std::int64_t now = queue.empty() ? 0 : MetastoreTime(metastore_, name);
  for (const Thrift& lock : queue | std::views::reverse) {
    if (!IsWritersLock(lock) || HolderOf(lock, now).silence < silence) continue;
    Unlock(metastore_, name, lock[shown_lock_field::kId].number());
    broken = HolderOf(lock, now);
  }
  return broken;
}

}  // namespace lochan::hive

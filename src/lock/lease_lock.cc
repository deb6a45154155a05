#include "lock/lease_lock.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "lock/lease_owner.h"
#include "options/catalog_options.h"

namespace lochan {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr int kMaxRacesLost = 1000;

class LeaseLock final : public Lock {
 public:
  LeaseLock(std::shared_ptr<LeaseStore> store, std::string table, const LeaseTimes& times,
            RenewalWorkers& workers, const Context& context)
      : Lock(context.listener),
        store_(std::move(store)),
        table_(std::move(table)),
        times_(times),
        workers_(workers),
        context_(context) {}

 private:
  void Take() override {
    context_.ThrowIfCancelled();
    // If an earlier release failed, this writer's old lease is still stored, and the writer would wait for
    // itself. Remove that lease first.
    if (may_be_stored_) RemoveLease();
    owner_ = NewLeaseOwner();
    try {
      if (!Insert()) Wait();
      StartRenewing();
    } catch (const std::exception&) {
      Error error = CurrentError();
      try {
        if (may_be_stored_) RemoveLease();
      } catch (const Error& failure) {
        if (std::string_view(failure.what()) != error.what()) error.Attach(failure);
      }
      throw Error(error);
    }
  }

  void Check() override {
    const Stopwatch since_sent;
    // If the reply took longer than the lease lasts, the renewed lease may already have expired.
    if (store_->Renew(owner_) && since_sent.elapsed() < times_.length) return;
    Fail(ErrorCode::kLockUnavailable,
         "The lock of {} was lost: its lease of {} s ran out, or it was broken. If this writer pauses that "
         "long, raise '{}'.",
         table_, times_.length.count(), option::kLockLease.key);
  }

  void Release() override {
    workers_.Stop(renewal_.get());
    RemoveLease();
  }

  bool Insert() {
    may_be_stored_ = true;
    return store_->Insert(owner_, times_.length);
  }

  void RemoveLease() {
    store_->RemoveOwned(owner_);
    may_be_stored_ = false;
  }

  // Polls until this writer has the lease, or throws at the timeout. While another writer holds the lease it
  // only reads, so that waiters do not slow the holder down.
  void Wait() {
    const Stopwatch since_start;
    Stopwatch since_change = since_start;
    std::string holder;
    int races_lost = 0;
    while (true) {
      const std::optional<Lease> lease = store_->Read();
      // An Insert() whose reply was lost may have succeeded.
      if (lease && lease->owner == owner_ && !lease->expired) return;

      // The lock is free: race the other waiters for it.
      if (!lease || lease->expired) {
        if (lease) store_->RemoveExpired();
        if (Insert()) return;
        if (++races_lost > kMaxRacesLost) {
          Fail(ErrorCode::kLockUnavailable,
               "The lock of {} looks free, but cannot be taken. Check the catalog's database.", table_);
        }
        context_.ThrowIfCancelled();
        continue;
      }

      // A holder on this machine that has exited need not be waited for.
      if (HasLeaseOwnerEnded(lease->owner)) {
        // The holder may have released the lease before it exited, so warn only if a lease was removed.
        if (store_->RemoveIfNotRenewedFor(lease->owner, 0s)) {
          context_.Warn(Format("Took over the lock of {} from {}, which is gone.", table_,
                               DescribeLeaseOwner(lease->owner)));
        }
        continue;
      }

      // A live writer holds the lease: give up at the timeout, or sleep and look again.
      may_be_stored_ = false;
      races_lost = 0;
      if (holder != lease->owner) {
        holder = lease->owner;
        since_change = Stopwatch();
      }
      const milliseconds waited = since_start.elapsed();
      if (waited >= times_.timeout) {
        Fail(ErrorCode::kLockUnavailable,
             "The lock of {} is held by {}, and did not come free in {} s. Try again, or raise '{}'.", table_,
             DescribeLeaseOwner(holder), static_cast<double>(times_.timeout.count()) / 1000,
             option::kLockTimeout.key);
      }

      if (waited >= 1s && !warned_) {
        warned_ = true;
        context_.Warn(
            Format("Waiting for the lock of {}, which is held by {}. If that writer has died, the lock is "
                   "free in about {} s.",
                   table_, DescribeLeaseOwner(holder), Remaining(*lease).count()));
      }
      context_.Sleep(std::min<milliseconds>(
          {Pause(waited, since_change.elapsed()), Remaining(*lease), times_.timeout - waited}));
      context_.ThrowIfCancelled();
    }
  }

  static std::chrono::seconds Remaining(const Lease& lease) { return lease.length - lease.age + 1s; }

  // The pause between polls. It is short while the lock changes hands, and grows while one holder keeps it.
  milliseconds Pause(milliseconds waited, milliseconds unchanged) const {
    return BackoffPolicy{std::clamp(waited / 4, 2ms, 25ms), times_.max_sleep}.AfterWaiting(unchanged);
  }

  void StartRenewing() {
    const auto renew = [store = store_, owner = owner_] {
      try {
        return store->Renew(owner);
      } catch (const std::exception&) {
        return true;  // The next try may still be in time, and Check() asks the store in any case.
      }
    };
    renewal_ = std::make_shared<RenewalWorkers::Renewal>(milliseconds(times_.length) / 3, renew);
    workers_.Start(renewal_);
  }

  std::shared_ptr<LeaseStore> store_;
  std::string table_;
  LeaseTimes times_;
  RenewalWorkers& workers_;
  Context context_;
  std::string owner_;
  std::shared_ptr<const RenewalWorkers::Renewal> renewal_;
  bool may_be_stored_ = false;  // Whether the store may hold a lease of `owner_`.
  bool warned_ = false;
};

}  // namespace

std::unique_ptr<Lock> MakeLeaseLock(std::shared_ptr<LeaseStore> store, std::string table,
                                    const LeaseTimes& times, RenewalWorkers& workers,
                                    const Context& context) {
  return std::make_unique<LeaseLock>(std::move(store), std::move(table), times, workers, context);
}

}  // namespace lochan

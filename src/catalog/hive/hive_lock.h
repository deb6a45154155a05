#pragma once

#include "catalog/catalog.h"
#include "catalog/hive/metastore.h"

namespace lochan::hive {

/// The metastore's exclusive locks on tables, which Paimon's Hive catalog takes too. This object must outlive
/// the locks that it makes.
class Locks {
 public:
  Locks(Metastore& metastore, const Options& options, const LeaseTimes& times);

  std::unique_ptr<Lock> Make(const LockTarget& target, const Context& context);

  std::optional<LockHolder> FindHolder(const LockTarget& target);
  /// Releases the writers' locks, held or waiting, that have had no heartbeat for `silence`. Leaves Hive's
  /// transactions and readers alone.
  std::optional<LockHolder> Break(const LockTarget& target, std::chrono::milliseconds silence);

 private:
  class TableLock;

  /// How long the metastore keeps a lock without a heartbeat.
  std::chrono::milliseconds Lifetime();

  Metastore& metastore_;
  const LeaseTimes times_;
  std::mutex mutex_;
  std::optional<std::chrono::milliseconds> lifetime_;
  RenewalWorkers workers_;
};

}  // namespace lochan::hive

#pragma once

#include "options/option_list.h"

/// The options of catalogs and their locks.
namespace lochan::option {

inline constexpr OptionInfo kCatalogKey{"catalog-key", kText, kConnection, "jdbc",
                                        "Keeps apart several catalogs in one SQL database."};

inline constexpr OptionInfo kIcebergCatalogName{
    "iceberg.catalog-name", kText, kConnection, "default",
    "The name under which Iceberg's JDBC catalog and pyiceberg know a SQL catalog's Iceberg tables."};

inline constexpr OptionInfo kLockEnabled{
    "lock.enabled", kBoolean, kConnection, "",
    "Whether commits and schema changes take the catalog's lock. If unset, those of Paimon tables do, and "
    "those of directory tables on an object store."};
inline constexpr OptionInfo kLockType{"lock.type", kText, kConnection, "",
                                      "A name that the program gave to `RegisterLock`. If unset, the "
                                      "catalog's own lock: `jdbc`, `rest` or `hive`."};
inline constexpr OptionInfo kLockMaxSleep{
    "lock-check-max-sleep",
    kDuration,
    kConnection,
    "8 s",
    "The longest pause between two looks at a lock that another writer holds.",
    1};
inline constexpr OptionInfo kLockTimeout{"lock-acquire-timeout", kDuration, kConnection, "8 min",
                                         "How long one attempt to commit waits for the lock."};
inline constexpr OptionInfo kLockLease{
    "lock-lease",
    kDuration,
    kConnection,
    "30 s",
    "How long the lock outlives a holder that has stopped renewing it. Rounded up to seconds.",
    1000,
    86'400'000};

inline constexpr std::array kLockOptions = {&kLockEnabled, &kLockType, &kLockMaxSleep, &kLockTimeout,
                                            &kLockLease};
inline constexpr OptionInfo kHeartbeatLease{
    "heartbeat-lease",
    kDuration,
    kSession,
    "30 s",
    "How long this writer may go without a heartbeat before others take it for dead.",
    2000,
    3'600'000};
inline constexpr OptionInfo kSharedWriteLease{
    "shared-write-lease",
    kDuration,
    kSession,
    "24 h",
    "How long a write that many workers stage may take, before `lochan recover` takes it for dead.",
    2000,
    5 * 86'400'000};
inline constexpr OptionInfo kCommitWaitTimeout{
    "commit-wait-timeout", kDuration, kSession, "8 min",
    "How long to wait for a live job's commit to a directory table."};

inline constexpr OptionInfo kCommitRetryTimeout{
    "commit-retry-timeout", kDuration, kSession, "",
    "How long a writer goes on with a decided commit while the store or the catalog is in trouble. If unset, "
    "until it is done."};

inline constexpr std::array kCatalogOptions = {&kHeartbeatLease,     &kSharedWriteLease, &kCommitWaitTimeout,
                                               &kCommitRetryTimeout, &kCatalogKey,       &kIcebergCatalogName,
                                               &kLockEnabled,        &kLockType,         &kLockMaxSleep,
                                               &kLockTimeout,        &kLockLease};

}  // namespace lochan::option

#pragma once

#include "options/option_list.h"

/// The options of the Hive metastore's client.
namespace lochan::option {

inline constexpr OptionInfo kHiveSyncUrl{"format-table.commit-hive-sync-url", kText, kTable, "",
                                         "A Hive metastore, as `thrift://HOST:PORT`. A commit also registers "
                                         "its partitions there, in the table of the same name."};
inline constexpr OptionInfo kHiveTxnTimeout{
    "hive.txn.timeout",
    kDuration,
    kConnection,
    "",
    "How long the Hive metastore keeps a lock without a heartbeat. If unset, the metastore is asked.",
    1000,
    86'400'000};
inline constexpr OptionInfo kHiveTimeout{"hive.metastore.client.socket.timeout",
                                         kDuration,
                                         kConnection,
                                         "2 min",
                                         "How long one call to a Hive metastore may take.",
                                         1,
                                         86'400'000};
inline constexpr OptionInfo kHiveRetries{
    "hive.metastore.failure.retries",
    kInteger,
    kConnection,
    "3",
    "How often a call that could not reach the Hive metastore is repeated, where that is safe.",
    0,
    100};

inline constexpr OptionInfo kLegacyParquet{
    "parquet.write-legacy-types", kBoolean, kTable, "",
    "Whether a directory table's timestamps are written as INT96 and its decimals as bytes, which Hive 2 and "
    "3 need. If unset, only for a table that a Hive metastore is told of."};

inline constexpr std::array kHiveOptions = {&kLegacyParquet, &kHiveSyncUrl, &kHiveTxnTimeout, &kHiveTimeout,
                                            &kHiveRetries};

}  // namespace lochan::option

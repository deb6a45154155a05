#pragma once

#include "options/option_list.h"

/// The options of a table's history, its constraints and the expiry of its partitions.
namespace lochan::option {

inline constexpr OptionInfo kHistoryRetention{
    "history.retention", kDuration, kTable, "3 d",
    "How long a directory table keeps the files that a write removes, so that it can be undone. `0` keeps "
    "none. "
    "A session's value never shortens the time of what other writes have kept."};
inline constexpr OptionInfo kHistoryUser{
    "history.user", kText, kSession, "",
    "Who a table's history says made this session's commits. If unset, the account that runs lochan."};
inline constexpr OptionInfo kColumnsVersion{
    "lochan.columns-version", kInteger, kLayout, "0",
    "The version that last replaced all of a table's files with ones for other columns. lochan sets it."};
inline constexpr OptionInfo kConstraint{
    "constraint.*", kText, kLayout, "",
    "The condition of the `CHECK` constraint that has the name after the dot. `ADD CONSTRAINT` sets it."};

inline constexpr OptionInfo kPartitionExpiry{
    "partition.expiration-time",
    kDuration,
    kTable,
    "",
    "`VACUUM` drops the partitions that are older than this. If unset, none expires.",
    1};
inline constexpr OptionInfo kExpiryStrategy{
    .key = "partition.expiration-strategy",
    .type = kChoice,
    .scope = kTable,
    .default_value = "values-time",
    .help = "Whether a partition's age goes by the time that its values spell, in UTC, or by its last write.",
    .choices = "values-time update-time"};
inline constexpr OptionInfo kTimestampPattern{
    "partition.timestamp-pattern", kText, kTable, "",
    "Puts a partition's time together from its keys, as in `$dt $hh:00:00`. If unset, the first key."};
inline constexpr OptionInfo kTimestampFormatter{"partition.timestamp-formatter", kText, kTable, "",
                                                "How that time is spelled, with Java's `yyyy`, `MM`, `dd`, "
                                                "`HH`, `mm` and `ss`. If unset, `yyyy-MM-dd`, with "
                                                "or without `HH:mm:ss`."};

inline constexpr std::array kHistoryOptions = {&kHistoryRetention, &kHistoryUser,       &kColumnsVersion,
                                               &kConstraint,       &kPartitionExpiry,   &kExpiryStrategy,
                                               &kTimestampPattern, &kTimestampFormatter};

}  // namespace lochan::option

#pragma once

#include "options/option_list.h"

/// The options that only Paimon snapshot tables have. In a key, `*` stands for a column's name.
namespace lochan::option {

// Keys and buckets.
inline constexpr OptionInfo kPrimaryKey{"primary-key", kText, kLayout, "",
                                        "In `CREATE TABLE`, another way to write `PRIMARY KEY`: `id,dt`."};
inline constexpr OptionInfo kBucket{
    "bucket",
    kInteger,
    kLayout,
    "-1",
    "How many buckets each partition has; -1 for none. A new table with a primary key stores 1 if unset.",
    -2,
    1 << 20};
inline constexpr OptionInfo kBucketKey{
    "bucket-key", kText, kLayout, "",
    "The columns whose hash chooses the bucket. If unset, the primary key without the partition keys."};

// Merging the rows of one key.
inline constexpr OptionInfo kMergeEngine{.key = "merge-engine",
                                         .type = kChoice,
                                         .scope = kLayout,
                                         .default_value = "deduplicate",
                                         .help = "How the rows of one primary key become one.",
                                         .choices = "deduplicate partial-update aggregation first-row"};
inline constexpr OptionInfo kIgnoreDelete{
    .key = "ignore-delete",
    .type = kBoolean,
    .scope = kLayout,
    .default_value = "false",
    .help = "Pass over the rows that delete or retract.",
    .aliases = {"first-row.ignore-delete", "deduplicate.ignore-delete", "partial-update.ignore-delete"}};
inline constexpr OptionInfo kSequenceField{
    "sequence.field", kText, kLayout, "",
    "Columns that order the rows of one key, before the order in which they were written does."};
inline constexpr OptionInfo kSequenceOrder{
    .key = "sequence.field.sort-order",
    .type = kChoice,
    .scope = kLayout,
    .default_value = "ascending",
    .help = "With `descending`, the smallest value counts as the last.",
    .choices = "ascending descending"};
inline constexpr OptionInfo kPartialUpdateRemoves{"partial-update.remove-record-on-delete", kBoolean, kLayout,
                                                  "false",
                                                  "Under `partial-update`, a delete removes the row."};
inline constexpr OptionInfo kAggregationRemoves{"aggregation.remove-record-on-delete", kBoolean, kLayout,
                                                "false", "Under `aggregation`, a delete removes the row."};
inline constexpr std::string_view kAggregateNames =
    "sum product min max last_value last_non_null_value first_value first_non_null_value "
    "first_not_null_value listagg bool_and bool_or";
inline constexpr OptionInfo kAggregate{.key = "fields.*.aggregate-function",
                                       .type = kChoice,
                                       .scope = kLayout,
                                       .help = "How a column's values are combined.",
                                       .choices = kAggregateNames};
inline constexpr OptionInfo kDefaultAggregate{.key = "fields.default-aggregate-function",
                                              .type = kChoice,
                                              .scope = kLayout,
                                              .default_value = "last_non_null_value",
                                              .help = "The function of the other columns.",
                                              .choices = kAggregateNames};
inline constexpr OptionInfo kIgnoreRetract{"fields.*.ignore-retract", kBoolean, kLayout, "false",
                                           "The column's function passes over retractions."};
inline constexpr OptionInfo kListDelimiter{"fields.*.list-agg-delimiter", kText, kLayout, ",",
                                           "What `listagg` puts between values."};
inline constexpr OptionInfo kSequenceGroup{
    "fields.*.sequence-group", kText, kLayout, "",
    "Under `partial-update`, the columns that change only when the columns in the key do not fall."};
inline constexpr OptionInfo kFallbackBranch{"scan.fallback-branch", kText, kLayout, "",
                                            "Partitions that the table lacks are read from this branch."};

// Committing.
inline constexpr OptionInfo kCommitRetries{"commit.max-retries", kInteger, kTable, "10",
                                           "How often a commit is tried again."};
inline constexpr OptionInfo kCommitTimeout{"commit.timeout", kDuration, kTable, "",
                                           "No attempt starts after this long. If unset there is no limit."};
inline constexpr OptionInfo kMinRetryWait{"commit.min-retry-wait", kDuration, kTable, "10 ms",
                                          "The wait before the first retry. It doubles each time."};
inline constexpr OptionInfo kMaxRetryWait{"commit.max-retry-wait", kDuration, kTable, "10 s",
                                          "The longest wait between attempts."};
inline constexpr OptionInfo kManifestSize{
    "manifest.target-file-size", kSize, kTable, "8 mb", "Start another manifest at about this size.", 1};
inline constexpr OptionInfo kManifestMergeCount{"manifest.merge-min-count",
                                                kInteger,
                                                kTable,
                                                "30",
                                                "Small manifests are merged once there are this many.",
                                                1};
inline constexpr OptionInfo kManifestFullMerge{
    "manifest.full-compaction-threshold-size", kSize, kTable, "16 mb",
    "All manifests are merged once those that are small or hold deletes add up to this."};
inline constexpr OptionInfo kStatsMode{"metadata.stats-mode", kText, kTable, "truncate(16)",
                                       "The column statistics in manifests: `none`, `counts`, `full`, or "
                                       "`truncate(n)` for text of n characters."};
inline constexpr OptionInfo kColumnStatsMode{"fields.*.stats-mode", kText, kTable, "",
                                             "Overrides `metadata.stats-mode` for a column."};

// Compaction and expiry.
inline constexpr OptionInfo kWriteOnly{.key = "write-only",
                                       .type = kBoolean,
                                       .scope = kTable,
                                       .default_value = "false",
                                       .help = "Writes neither compact files nor expire snapshots.",
                                       .aliases = {"write.compaction-skip"}};
inline constexpr OptionInfo kCompactionTrigger{
    "num-sorted-run.compaction-trigger",
    kInteger,
    kTable,
    "5",
    "A write compacts a bucket of a primary-key table once it has this many sorted runs.",
    1,
    1000};
inline constexpr OptionInfo kLevels{
    "num-levels", kInteger, kTable, "", "The levels of a bucket. If unset, one more than the trigger.", 2,
    1001};
inline constexpr OptionInfo kSizeAmplification{
    "compaction.max-size-amplification-percent", kInteger, kTable, "200",
    "All of a bucket is compacted once the newer runs are this large beside the oldest."};
inline constexpr OptionInfo kSizeRatio{"compaction.size-ratio", kInteger, kTable, "1",
                                       "A run joins newer ones unless it is this many percent larger."};
inline constexpr OptionInfo kMinSmallFiles{
    "compaction.min.file-num",
    kInteger,
    kTable,
    "5",
    "A write compacts a bucket of an append table once it has this many small files in a row.",
    2};
inline constexpr OptionInfo kMaxSmallFiles{"compaction.max.file-num",
                                           kInteger,
                                           kTable,
                                           "50",
                                           "The same for a partition of a table without buckets.",
                                           2};
inline constexpr OptionInfo kMinSnapshots{"snapshot.num-retained.min",           kInteger, kTable, "10",
                                          "The fewest snapshots that are kept.", 1};
inline constexpr OptionInfo kMaxSnapshots{"snapshot.num-retained.max",         kInteger, kTable, "2147483647",
                                          "The most snapshots that are kept.", 1};
inline constexpr OptionInfo kSnapshotTime{"snapshot.time-retained", kDuration, kTable, "1 h",
                                          "How long a snapshot is kept after the next was made."};
inline constexpr OptionInfo kExpireLimit{
    "snapshot.expire.limit", kInteger, kTable, "50", "The most snapshots that expire at once.", 1};

inline constexpr std::array kPaimonOptions = {&kPrimaryKey,
                                              &kBucket,
                                              &kBucketKey,
                                              &kMergeEngine,
                                              &kIgnoreDelete,
                                              &kSequenceField,
                                              &kSequenceOrder,
                                              &kPartialUpdateRemoves,
                                              &kAggregationRemoves,
                                              &kAggregate,
                                              &kDefaultAggregate,
                                              &kIgnoreRetract,
                                              &kListDelimiter,
                                              &kSequenceGroup,
                                              &kFallbackBranch,
                                              &kCommitRetries,
                                              &kCommitTimeout,
                                              &kMinRetryWait,
                                              &kMaxRetryWait,
                                              &kManifestSize,
                                              &kManifestMergeCount,
                                              &kManifestFullMerge,
                                              &kStatsMode,
                                              &kColumnStatsMode,
                                              &kWriteOnly,
                                              &kCompactionTrigger,
                                              &kLevels,
                                              &kSizeAmplification,
                                              &kSizeRatio,
                                              &kMinSmallFiles,
                                              &kMaxSmallFiles,
                                              &kMinSnapshots,
                                              &kMaxSnapshots,
                                              &kSnapshotTime,
                                              &kExpireLimit};

}  // namespace lochan::option

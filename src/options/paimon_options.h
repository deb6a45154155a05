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
    "How many buckets each partition has. -1 is none, or with a primary key dynamic ones; -2 is postponed "
    "ones. A new table with a primary key stores 1 if unset.",
    -2,
    1 << 20};
inline constexpr OptionInfo kBucketKey{
    "bucket-key", kText, kLayout, "",
    "The columns whose hash chooses the bucket. If unset, the primary key without the partition keys."};

inline constexpr OptionInfo kBucketRows{"dynamic-bucket.target-row-num",
                                        kInteger,
                                        kTable,
                                        "2000000",
                                        "A dynamic bucket takes new keys until it has this many.",
                                        1};
inline constexpr OptionInfo kMaxBuckets{"dynamic-bucket.max-buckets",
                                        kInteger,
                                        kTable,
                                        "-1",
                                        "The most dynamic buckets of a partition; -1 for no limit.",
                                        -1,
                                        32767};
inline constexpr OptionInfo kPostponedBuckets{"postpone.default-bucket-num",
                                              kInteger,
                                              kTable,
                                              "1",
                                              "With `bucket` = -2, how many buckets a new partition gets.",
                                              1,
                                              1 << 20};

// Deletion vectors and changelogs.
inline constexpr OptionInfo kDeletionVectors{
    "deletion-vectors.enabled", kBoolean, kLayout, "false",
    "Mark the rows that are deleted or replaced, so that no file is rewritten for them and no query merges."};
inline constexpr OptionInfo kWideVectors{"deletion-vectors.bitmap64", kBoolean, kLayout, "false",
                                         "Write vectors in Iceberg's form, with positions of 64 bits."};
inline constexpr OptionInfo kReadsLevel0{"deletion-vectors.merge-on-read", kBoolean, kLayout, "false",
                                         "Queries also see the rows that are not yet compacted."};
inline constexpr OptionInfo kForceLookup{
    "force-lookup", kBoolean, kLayout, "false",
    "Merge each new row with its key's old row as soon as it is written."};
inline constexpr OptionInfo kChangelogProducer{
    .key = "changelog-producer",
    .type = kChoice,
    .scope = kLayout,
    .default_value = "none",
    .help =
        "What streaming readers get: the rows as written, or each key's old and new row, after a full "
        "compaction or at once.",
    .choices = "none input full-compaction lookup"};
inline constexpr OptionInfo kSkipUnchanged{"changelog-producer.row-deduplicate", kBoolean, kLayout, "false",
                                           "Leave an update that changes nothing out of the changelog."};
inline constexpr OptionInfo kUncomparedColumns{"changelog-producer.row-deduplicate-ignore-fields", kText,
                                               kLayout, "", "Columns that do not count for that."};
inline constexpr OptionInfo kDeltaCommits{"full-compaction.delta-commits",
                                          kInteger,
                                          kTable,
                                          "",
                                          "A write compacts a bucket whole once it has this many newer runs. "
                                          "If unset, 1 with that changelog producer.",
                                          1};
inline constexpr OptionInfo kChangelogPrefix{"changelog-file.prefix", kText, kTable, "changelog-",
                                             "How the names of changelog files start."};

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
    "first_not_null_value listagg bool_and bool_or rbm32 collect merge_map merge_map_with_keytime "
    "nested_update "
    "nested_partial_update";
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
inline constexpr OptionInfo kDistinct{"fields.*.distinct", kBoolean, kLayout, "false",
                                      "`collect` and `listagg` keep each value once."};
inline constexpr OptionInfo kNestedKey{
    "fields.*.nested-key", kText, kLayout, "",
    "The fields that identify a row in the array of `nested_update` and `nested_partial_update`."};
inline constexpr OptionInfo kNestedSequence{
    "fields.*.nested-sequence-field", kText, kLayout, "",
    "`nested_update` replaces a row only if these fields do not fall."};
inline constexpr OptionInfo kCountLimit{
    "fields.*.count-limit", kInteger, kLayout, "2147483647", "The most rows that `nested_update` keeps.", 1};
inline constexpr OptionInfo kTimeField{
    "fields.*.ts-field", kText, kLayout, "",
    "The text field by which `merge_map_with_keytime` keeps a key's latest value. If unset, the last."};
inline constexpr OptionInfo kRowKindColumn{
    "rowkind.field", kText, kLayout, "",
    "A text column that says what each written row is: `+I`, `-U`, `+U` or `-D`."};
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

inline constexpr OptionInfo kMinChangelogs{
    "changelog.num-retained.min",
    kInteger,
    kTable,
    "",
    "lochan keeps a changelog by keeping its snapshot, so this raises `snapshot.num-retained.min`.",
    1};
inline constexpr OptionInfo kMaxChangelogs{
    "changelog.num-retained.max", kInteger, kTable, "", "The same for `snapshot.num-retained.max`.", 1};
inline constexpr OptionInfo kChangelogTime{"changelog.time-retained", kDuration, kTable, "",
                                           "The same for `snapshot.time-retained`."};

// Tags.
inline constexpr OptionInfo kAutomaticTags{.key = "tag.automatic-creation",
                                           .type = kChoice,
                                           .scope = kTable,
                                           .default_value = "none",
                                           .help =
                                               "A write tags the first snapshot after each period, by the "
                                               "clock or by Flink's watermark; or with `batch`, its own.",
                                           .choices = "none process-time watermark batch"};
inline constexpr OptionInfo kTagPeriod{.key = "tag.creation-period",
                                       .type = kChoice,
                                       .scope = kTable,
                                       .default_value = "daily",
                                       .help = "How long that period is.",
                                       .choices = "daily hourly two-hours"};
inline constexpr OptionInfo kTagPeriodLength{"tag.creation-period-duration",  kDuration, kTable, "",
                                             "A period of any other length.", 60'000};
inline constexpr OptionInfo kTagDelay{"tag.creation-delay", kDuration, kTable, "0 ms",
                                      "How long after a period its tag is due."};
inline constexpr OptionInfo kTagSpelling{
    .key = "tag.period-formatter",
    .type = kChoice,
    .scope = kTable,
    .default_value = "with_dashes",
    .help = "Whether a tag is `2026-05-01 12`, `20260501 12` or `2026050112`.",
    .choices = "with_dashes without_dashes without_dashes_and_spaces"};
inline constexpr OptionInfo kCompletesTags{
    "tag.automatic-completion", kBoolean, kTable, "false",
    "After a pause, the next snapshots get the tags that were missed."};
inline constexpr OptionInfo kBatchTag{"tag.batch.customized-name", kText, kTable, "",
                                      "The tag of `batch`. If unset, `batch-write-` and the day."};
inline constexpr OptionInfo kMaxTags{
    "tag.num-retained-max", kInteger, kTable, "", "The most automatic tags that are kept.", 1};
inline constexpr OptionInfo kTagTime{"tag.default-time-retained",
                                     kDuration,
                                     kTable,
                                     "",
                                     "How long a new tag is kept. If unset, until it is deleted.",
                                     1};
inline constexpr OptionInfo kTagsExpire{"tag.time-expire-enabled", kBoolean, kTable, "true",
                                        "Whether tags whose time is up are deleted without being asked."};
inline constexpr OptionInfo kClockZone{"sink.process-time-zone", kText, kTable, "",
                                       "The time zone of periods by the clock. If unset, the writer's."};
inline constexpr OptionInfo kWatermarkZone{"sink.watermark-time-zone", kText, kTable, "UTC",
                                           "That of periods by the watermark."};

inline constexpr std::array kPaimonOptions = {&kPrimaryKey,
                                              &kBucket,
                                              &kBucketKey,
                                              &kBucketRows,
                                              &kMaxBuckets,
                                              &kPostponedBuckets,
                                              &kDeletionVectors,
                                              &kWideVectors,
                                              &kReadsLevel0,
                                              &kForceLookup,
                                              &kChangelogProducer,
                                              &kSkipUnchanged,
                                              &kUncomparedColumns,
                                              &kDeltaCommits,
                                              &kChangelogPrefix,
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
                                              &kDistinct,
                                              &kNestedKey,
                                              &kNestedSequence,
                                              &kCountLimit,
                                              &kTimeField,
                                              &kRowKindColumn,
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
                                              &kExpireLimit,
                                              &kMinChangelogs,
                                              &kMaxChangelogs,
                                              &kChangelogTime,
                                              &kAutomaticTags,
                                              &kTagPeriod,
                                              &kTagPeriodLength,
                                              &kTagDelay,
                                              &kTagSpelling,
                                              &kCompletesTags,
                                              &kBatchTag,
                                              &kMaxTags,
                                              &kTagTime,
                                              &kTagsExpire,
                                              &kClockZone,
                                              &kWatermarkZone};

}  // namespace lochan::option

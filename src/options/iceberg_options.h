#pragma once

#include <array>

#include "options/option_list.h"

/// The properties of Iceberg tables that lochan acts on. Keys and defaults are Iceberg's.
namespace lochan::option {

inline constexpr OptionInfo kFormatVersion{
    "format-version",
    kInteger,
    kLayout,
    "2",
    "The version of the table format. It can be raised, and never lowered.",
    1,
    3};
inline constexpr OptionInfo kGarbageCollection{
    "gc.enabled", kBoolean, kLayout, "true",
    "With `false`, `VACUUM` is refused and `DROP TABLE` keeps the files."};
inline constexpr OptionInfo kDataPath{"write.data.path", kText, kLayout, "",
                                      "The directory of new data files. If unset, `data` in the table's. No "
                                      "file outside the table's is ever deleted."};
inline constexpr OptionInfo kMetadataPath{"write.metadata.path", kText, kLayout, "",
                                          "The directory of new metadata files. If unset, `metadata` in the "
                                          "table's. The filesystem catalog refuses it."};
inline constexpr OptionInfo kMetadataCompression{.key = "write.metadata.compression-codec",
                                                 .type = kChoice,
                                                 .scope = kLayout,
                                                 .default_value = "none",
                                                 .help = "The codec of new metadata files.",
                                                 .choices = "none gzip"};
inline constexpr OptionInfo kPreviousVersions{
    "write.metadata.previous-versions-max",
    kInteger,
    kLayout,
    "100",
    "How many earlier metadata files the current one lists. `VACUUM` deletes the others.",
    1};
inline constexpr OptionInfo kDeleteAfterCommit{
    "write.metadata.delete-after-commit.enabled", kBoolean, kLayout, "false",
    "Each commit deletes the metadata files that it no longer lists."};
inline constexpr OptionInfo kMaxSnapshotAge{
    "history.expire.max-snapshot-age-ms", kInteger, kLayout, "432000000",
    "`VACUUM` expires the snapshots that were replaced longer ago than this, by default 5 days."};
inline constexpr OptionInfo kSnapshotsToKeep{"history.expire.min-snapshots-to-keep",
                                             kInteger,
                                             kLayout,
                                             "1",
                                             "`VACUUM` keeps at least so many snapshots of each branch.",
                                             1};
inline constexpr OptionInfo kMaxRefAge{
    "history.expire.max-ref-age-ms",
    kInteger,
    kLayout,
    "",
    "`VACUUM` drops a tag or a branch whose snapshot is older than this. If unset, none.",
    1};

inline constexpr OptionInfo kWriteFormat{.key = "write.format.default",
                                         .type = kChoice,
                                         .scope = kTable,
                                         .default_value = "parquet",
                                         .help = "The format of new data files. Writing `avro` is refused.",
                                         .choices = "parquet orc avro"};
inline constexpr OptionInfo kDeleteMode{
    .key = "write.delete.mode",
    .type = kChoice,
    .scope = kTable,
    .default_value = "copy-on-write",
    .help = "Whether `DELETE` and `REPLACE WHERE` rewrite data files or write delete files.",
    .choices = "copy-on-write merge-on-read"};
inline constexpr OptionInfo kUpdateMode{.key = "write.update.mode",
                                        .type = kChoice,
                                        .scope = kTable,
                                        .default_value = "copy-on-write",
                                        .help = "The same for `UPDATE`.",
                                        .choices = "copy-on-write merge-on-read"};
inline constexpr OptionInfo kMergeMode{.key = "write.merge.mode",
                                       .type = kChoice,
                                       .scope = kTable,
                                       .default_value = "copy-on-write",
                                       .help = "The same for `MERGE`.",
                                       .choices = "copy-on-write merge-on-read"};
inline constexpr OptionInfo kDeleteGranularity{
    .key = "write.delete.granularity",
    .type = kChoice,
    .scope = kTable,
    .default_value = "file",
    .help = "In version 2, whether a delete file is for one data file, as Spark's are, or for a partition.",
    .choices = "file partition"};
inline constexpr OptionInfo kTargetBytes{
    "write.target-file-size-bytes",           kInteger, kTable, "536870912",
    "Start another file at about this size.", 1};
inline constexpr OptionInfo kRowGroupBytes{"write.parquet.row-group-size-bytes",
                                           kInteger,
                                           kTable,
                                           "134217728",
                                           "The most rows, by their size in memory, in a row group.",
                                           1};
inline constexpr OptionInfo kParquetCodec{.key = "write.parquet.compression-codec",
                                          .type = kChoice,
                                          .scope = kTable,
                                          .default_value = "zstd",
                                          .help = "The codec of new Parquet files.",
                                          .choices = "uncompressed snappy gzip zstd lz4"};
inline constexpr OptionInfo kParquetLevel{
    "write.parquet.compression-level", kInteger, kTable, "1", "The level of `zstd`.", 1, 22};
inline constexpr OptionInfo kOrcCodec{.key = "write.orc.compression-codec",
                                      .type = kChoice,
                                      .scope = kTable,
                                      .default_value = "zlib",
                                      .help = "The codec of new ORC files.",
                                      .choices = "none snappy zlib zstd lz4"};
inline constexpr OptionInfo kHashedPaths{
    "write.object-storage.enabled", kBoolean, kTable, "false",
    "Spread new data files over random directories, for a store that limits the requests to one prefix."};
inline constexpr OptionInfo kPartitionedPaths{"write.object-storage.partitioned-paths", kBoolean, kTable,
                                              "true", "Whether those paths also name the partition."};
inline constexpr OptionInfo kMetricsMode{
    "write.metadata.metrics.default", kText, kTable, "truncate(16)",
    "Which statistics manifests keep of a column: `none`, `counts`, `full` or `truncate(n)`."};
inline constexpr OptionInfo kColumnMetricsMode{
    "write.metadata.metrics.column.*", kText, kLayout, "",
    "The same for one column, or for a field such as `address.city`."};
inline constexpr OptionInfo kInferredMetrics{
    "write.metadata.metrics.max-inferred-column-defaults", kInteger, kTable, "100",
    "Unless `write.metadata.metrics.default` is set, only so many fields have statistics."};
inline constexpr OptionInfo kSwapRetries{"commit.retry.num-retries", kInteger, kTable, "4",
                                         "How often a commit is tried again after another got in first."};
inline constexpr OptionInfo kSwapMinWait{"commit.retry.min-wait-ms",     kInteger, kTable,       "100",
                                         "The first pause before that.", 0,        1'000'000'000};
inline constexpr OptionInfo kSwapMaxWait{"commit.retry.max-wait-ms", kInteger, kTable,       "60000",
                                         "The longest pause.",       0,        1'000'000'000};
inline constexpr OptionInfo kSwapTimeout{"commit.retry.total-timeout-ms", kInteger, kTable, "1800000",
                                         "How long a commit is tried in all."};
inline constexpr OptionInfo kMergesManifests{"commit.manifest-merge.enabled", kBoolean, kTable, "true",
                                             "Whether commits merge small manifests."};
inline constexpr OptionInfo kManifestsToMerge{"commit.manifest.min-count-to-merge", kInteger, kTable, "100",
                                              "How many small manifests gather before that."};
inline constexpr OptionInfo kManifestBytes{
    "commit.manifest.target-size-bytes",          kInteger, kTable, "8388608",
    "Start another manifest at about this size.", 1};

inline constexpr std::array kIcebergOptions = {
    &kFormatVersion,    &kGarbageCollection, &kDataPath,       &kMetadataPath,      &kMetadataCompression,
    &kPreviousVersions, &kDeleteAfterCommit, &kMaxSnapshotAge, &kSnapshotsToKeep,   &kMaxRefAge,
    &kWriteFormat,      &kDeleteMode,        &kUpdateMode,     &kMergeMode,         &kDeleteGranularity,
    &kTargetBytes,      &kRowGroupBytes,     &kParquetCodec,   &kParquetLevel,      &kOrcCodec,
    &kHashedPaths,      &kPartitionedPaths,  &kMetricsMode,    &kColumnMetricsMode, &kInferredMetrics,
    &kSwapRetries,      &kSwapMinWait,       &kSwapMaxWait,    &kSwapTimeout,       &kMergesManifests,
    &kManifestsToMerge, &kManifestBytes};

}  // namespace lochan::option

#pragma once

#include "options/options.h"
#include "options/store_options.h"

/// The options that are in none of the `*_options.h` beside this file. Keys and defaults are Paimon's
/// wherever Paimon has the option.
namespace lochan::option {

using enum OptionType;
using enum OptionScope;

inline constexpr std::int64_t kMiB = std::int64_t{1} << 20;

// Layout.
inline constexpr OptionInfo kType{.key = "type",
                                  .type = kChoice,
                                  .scope = kLayout,
                                  .default_value = "table",
                                  .help =
                                      "The kind of table. `USING` a file format sets `format-table`, a "
                                      "directory table, and `USING iceberg` sets `iceberg-table`.",
                                  .choices = "table format-table iceberg-table"};
inline constexpr OptionInfo kFileFormat{.key = "file.format",
                                        .type = kChoice,
                                        .scope = kLayout,
                                        .default_value = "parquet",
                                        .help =
                                            "The format of the data files. `USING` sets it for a directory "
                                            "table. A Paimon table takes `parquet`, `orc` and `avro`.",
                                        .choices = "parquet orc csv json text avro"};
inline constexpr OptionInfo kImplementation{
    .key = "format-table.implementation",
    .type = kChoice,
    .scope = kLayout,
    .default_value = "paimon",
    .help = "Whose file source reads the table. lochan has only its own.",
    .choices = "paimon"};
inline constexpr OptionInfo kManagedPartitions{
    "metastore.partitioned-table", kBoolean, kLayout, "false",
    "Register partitions and their statistics in the catalog, and read only registered ones."};
inline constexpr OptionInfo kValueOnlyPaths{"format-table.partition-path-only-value", kBoolean, kLayout,
                                            "false",
                                            "Name partition directories `v1/v2` instead of `k1=v1/k2=v2`."};
inline constexpr OptionInfo kDefaultPartitionName{
    "partition.default-name", kText, kLayout, "__DEFAULT_PARTITION__",
    "The directory name for null partition values. New directory tables store `__HIVE_DEFAULT_PARTITION__`."};
inline constexpr OptionInfo kPartitionTimeZone{
    "format-table.partition-time-zone", kText, kLayout, "",
    "The zone in which directory names spell instants, or `offset` if each name has its own. If unset, UTC."};
inline constexpr OptionInfo kDialect{
    "format-table.dialect", kText, kLayout, "",
    "How new files spell their types. Adoption records that of the files it finds; `{}` is lochan's own."};
inline constexpr OptionInfo kShiftedOrcInstants{
    "orc.timestamp-ltz.legacy.type", kBoolean, kLayout, "true",
    "Java Paimon's ORC files hold instants shifted by the machine's time zone. New tables store `false`."};
inline constexpr OptionInfo kDataSuffixes{
    "format-table.data-suffixes", kText, kTable, "",
    "Further suffixes of the table's data files, such as `dat,out`, which a write may then replace."};
inline constexpr OptionInfo kDiscardUndeclared{
    "format-table.discard-undeclared-columns", kBoolean, kTable, "false",
    "Let a write replace files that have columns which the table does not declare."};
inline constexpr OptionInfo kFilesSharedWith{"format-table.files-shared-with", kText, kTable, "",
                                             "The tables to which `sys.add_files` has given this one's "
                                             "files. Until it is unset, lochan deletes none of them."};
inline constexpr OptionInfo kUnfinishedCreation{"lochan.unfinished-creation", kText, kLayout, "",
                                                "What a table that is being created still lacks. lochan sets "
                                                "and unsets it, and does not use the table meanwhile."};
inline constexpr OptionInfo kLegacyPartitionNames{
    "partition.legacy-name", kBoolean, kLayout, "true",
    "Spell dates in new directories as day numbers. New directory tables store `false`."};

// CSV, JSON and text tables.
inline constexpr OptionInfo kCsvDelimiter{
    .key = "csv.field-delimiter",
    .type = kText,
    .scope = kLayout,
    .default_value = ",",
    .help = "The character between fields. `\\t` and `\\u0001` are understood.",
    .aliases = {"field-delimiter", "seq", "delimiter"}};
inline constexpr OptionInfo kCsvLineDelimiter{
    .key = "csv.line-delimiter",
    .type = kText,
    .scope = kLayout,
    .default_value = "\\n",
    .help = "What ends a row. With `\\n` or `\\r\\n`, any usual line end is read."};
inline constexpr OptionInfo kCsvQuote{.key = "csv.quote-character",
                                      .type = kText,
                                      .scope = kLayout,
                                      .default_value = "\"",
                                      .help = "What encloses a field.",
                                      .aliases = {"quote"}};
inline constexpr OptionInfo kCsvEscape{
    .key = "csv.escape-character",
    .type = kText,
    .scope = kLayout,
    .default_value = "\\",
    .help = "What goes before a quote inside a field. New empty tables store the quote, as in RFC 4180.",
    .aliases = {"escape"}};
inline constexpr OptionInfo kCsvHeader{.key = "csv.include-header",
                                       .type = kBoolean,
                                       .scope = kLayout,
                                       .default_value = "false",
                                       .help = "Each file starts with the columns' names.",
                                       .aliases = {"header"}};
inline constexpr OptionInfo kTextEncoding{
    "file.encoding", kText, kLayout, "",
    "The encoding of a CSV, JSON or text table's files, such as `windows-1252`. If unset, UTF-8."};
inline constexpr OptionInfo kCsvNullLiteral{.key = "csv.null-literal",
                                            .type = kText,
                                            .scope = kLayout,
                                            .help = "The text of null. If unset, an empty field.",
                                            .aliases = {"nullvalue"}};
inline constexpr OptionInfo kCsvRequiredColumns{
    "csv.required-columns",
    kInteger,
    kLayout,
    "",
    "A file may have only this many columns, and the others are null. `ADD COLUMN` sets it.",
    1};
inline constexpr OptionInfo kCsvMode{.key = "csv.mode",
                                     .type = kChoice,
                                     .scope = kTable,
                                     .default_value = "failfast",
                                     .help =
                                         "A malformed row fails the query, has its bad fields read as null, "
                                         "or is left out. Paimon's default is `permissive`.",
                                     .choices = "failfast permissive dropmalformed",
                                     .aliases = {"mode"}};
inline constexpr OptionInfo kDateOrder{.key = "csv.date-order",
                                       .type = kChoice,
                                       .scope = kTable,
                                       .help =
                                           "Whether `01/02/2026` has the day or the month first, in CSV and "
                                           "JSON. If unset, a date that could be either is refused.",
                                       .choices = "dmy mdy"};
inline constexpr OptionInfo kDecimalSeparator{.key = "csv.decimal-separator",
                                              .type = kChoice,
                                              .scope = kTable,
                                              .help =
                                                  "The decimal separator in CSV. If unset, a number that "
                                                  "could have either, such as `1,234`, is refused.",
                                              .choices = ". ,"};
inline constexpr OptionInfo kJsonLineDelimiter{"json.line-delimiter", kText, kLayout, "\\n",
                                               "What ends a row of JSON."};
inline constexpr OptionInfo kJsonIgnoreErrors{
    "json.ignore-parse-errors", kBoolean, kTable, "false",
    "Read a bad value as null, and leave out a line that is not JSON."};
inline constexpr OptionInfo kJsonNullKeyMode{
    .key = "json.map-null-key-mode",
    .type = kChoice,
    .scope = kLayout,
    .default_value = "fail",
    .help = "How other engines write a map's null key. lochan's maps have none.",
    .choices = "fail drop literal"};
inline constexpr OptionInfo kJsonNullKeyLiteral{
    "json.map-null-key-literal", kText, kLayout, "null",
    "What other engines write for such a key. lochan reads it as any other key."};
inline constexpr OptionInfo kTextLineDelimiter{"text.line-delimiter", kText, kLayout, "\\n",
                                               "What ends a row of a text table."};

// Markers and statistics.
inline constexpr OptionInfo kEndInputToDone{
    "partition.end-input-to-done", kBoolean, kTable, "false",
    "A write marks all the partitions it wrote with `_SUCCESS`. Without it, only those that it replaces and "
    "that had a marker. A session cannot turn it off."};
inline constexpr OptionInfo kMarkDoneAction{
    "partition.mark-done-action", kText, kTable, "success-file",
    "How a partition is marked done. Any other action fails the write before it starts."};
inline constexpr OptionInfo kStatisticsParallelism{
    "format-table.statistics.parallelism",
    kInteger,
    kTable,
    "8",
    "How many listings and footer reads `ANALYZE` has in flight. Below 1 counts as 1, and above 256 as 256.",
    INT64_MIN};
inline constexpr OptionInfo kRepairStatistics{
    "format-table.repair.collect-statistics", kBoolean, kTable, "false",
    "`MSCK REPAIR` stores the files and bytes of the partitions that it registers."};

// Writing.
inline constexpr OptionInfo kDynamicOverwrite{
    "dynamic-partition-overwrite", kBoolean, kTable, "true",
    "`INSERT OVERWRITE` replaces only the partitions that get rows. With `false` it replaces the table."};
inline constexpr OptionInfo kCompression{
    .key = "file.compression",
    .type = kChoice,
    .scope = kTable,
    .help =
        "The codec of new files. If unset: `zstd` in a Paimon table; else `snappy` for Parquet, `zstd` for "
        "ORC and `none` for the others.",
    .choices = "none uncompressed null snappy gzip zlib zstd lz4 bzip2",
    .aliases = {"format-table.file.compression", "compression"}};
inline constexpr OptionInfo kParquetCompression{.key = "parquet.compression",
                                                .type = kChoice,
                                                .scope = kTable,
                                                .help = "Overrides `file.compression` for Parquet.",
                                                .choices = "none uncompressed snappy gzip zstd lz4"};
inline constexpr OptionInfo kOrcCompression{.key = "orc.compress",
                                            .type = kChoice,
                                            .scope = kTable,
                                            .help = "Overrides `file.compression` for ORC.",
                                            .choices = "none snappy zlib zstd lz4"};
inline constexpr OptionInfo kZstdLevel{
    "file.compression.zstd-level", kInteger, kTable, "1", "The zstd level. ORC files do not use it.", 1, 22};
inline constexpr OptionInfo kBlockSize{"file.block-size",
                                       kSize,
                                       kTable,
                                       "",
                                       "The most rows, by their size in memory, in a row group or stripe. If "
                                       "unset: 128 mb for Parquet, 64 mb for ORC.",
                                       1024};
inline constexpr OptionInfo kFilePrefix{"data-file.prefix", kText, kTable, "data-",
                                        "How new files' names start."};
inline constexpr OptionInfo kSuffixHasCompression{
    "file.suffix.include.compression", kBoolean, kTable, "false",
    "Show the codec in the names of Parquet and ORC files: `.zst.parquet`."};
inline constexpr OptionInfo kTargetFileSize{
    "target-file-size",
    kSize,
    kTable,
    "256 mb",
    "Start another file at about this size. With a primary key, the default is 128 mb.",
    1024,
    48 * 1024 * kMiB};
inline constexpr OptionInfo kTargetFileRows{
    "target-file-row-num",
    kInteger,
    kTable,
    "",
    "Start another file after this many rows. If unset there is no limit.",
    1};
inline constexpr OptionInfo kWriteBufferSize{
    "write-buffer-size",
    kSize,
    kTable,
    "256 mb",
    "The memory a write may hold. Rows beyond it spill to the temporary directory.",
    kMiB};
inline constexpr OptionInfo kStageThreads{"format-table.write.stage-thread-num",    kInteger, kTable, "64",
                                          "How many files a write stages at once.", 1,        64};
inline constexpr OptionInfo kCleanupThreads{
    "format-table.commit.cleanup-thread-num",           kInteger, kTable, "64",
    "How many delete requests a commit has in flight.", 1,        64};
inline constexpr OptionInfo kPublishThreads{
    "format-table.commit.publish-thread-num",     kInteger, kTable, "64",
    "How many files a commit publishes at once.", 1,        64};
inline constexpr OptionInfo kPublishInOrder{
    "format-table.commit.publish-in-order", kBoolean, kTable, "false",
    "Publish one partition's files one by one, for a tool that must see them appear in the order written."};

// Reading.
inline constexpr OptionInfo kListParallelism{
    "format-table.scan.list-parallelism",       kInteger, kTable, "64",
    "How many listing requests are in flight.", 1,        256};

// Sessions.
inline constexpr OptionInfo kMemoryLimit{
    "memory-limit",
    kSize,
    kSession,
    "",
    "The memory for a whole statement, shared out among the query, the scans and the write. If unset, 80% of "
    "the machine's or the container's.",
    256 * kMiB};

inline constexpr OptionInfo kInputDelimiter{
    "input.field-delimiter", kText, kSession, "",
    "The character between the fields of a CSV file that a query names. If unset, it is found."};
inline constexpr OptionInfo kInputEncoding{
    "input.encoding", kText, kSession, "",
    "The encoding of a CSV or JSON file that a query names, such as `windows-1252`. If unset: UTF-8, or what "
    "a byte order mark says."};
inline constexpr OptionInfo kGuessVersion{"iceberg.guess-version", kBoolean, kSession, "false",
                                          "Read an Iceberg directory without a version hint at its newest "
                                          "metadata file, whose commit may have failed."};
inline constexpr OptionInfo kCutNanoseconds{
    "sql.cut-nanoseconds", kBoolean, kSession, "false",
    "Let SQL cut instants to microseconds. Otherwise a statement that would lose nanoseconds fails."};
inline constexpr OptionInfo kInputHeader{"input.header", kBoolean, kSession, "",
                                         "Whether such a file has a header. If unset, that is found."};

inline constexpr std::array kGeneralOptions = {&kType,
                                               &kFileFormat,
                                               &kImplementation,
                                               &kManagedPartitions,
                                               &kValueOnlyPaths,
                                               &kDefaultPartitionName,
                                               &kPartitionTimeZone,
                                               &kDialect,
                                               &kShiftedOrcInstants,
                                               &kDataSuffixes,
                                               &kDiscardUndeclared,
                                               &kFilesSharedWith,
                                               &kUnfinishedCreation,
                                               &kTextEncoding,
                                               &kLegacyPartitionNames,
                                               &kDynamicOverwrite,
                                               &kCompression,
                                               &kParquetCompression,
                                               &kOrcCompression,
                                               &kZstdLevel,
                                               &kBlockSize,
                                               &kFilePrefix,
                                               &kSuffixHasCompression,
                                               &kTargetFileSize,
                                               &kTargetFileRows,
                                               &kWriteBufferSize,
                                               &kStageThreads,
                                               &kCleanupThreads,
                                               &kPublishThreads,
                                               &kPublishInOrder,
                                               &kListParallelism,
                                               &kMemoryLimit,
                                               &kCsvDelimiter,
                                               &kCsvLineDelimiter,
                                               &kCsvQuote,
                                               &kCsvEscape,
                                               &kCsvHeader,
                                               &kCsvNullLiteral,
                                               &kCsvRequiredColumns,
                                               &kCsvMode,
                                               &kDateOrder,
                                               &kDecimalSeparator,
                                               &kJsonLineDelimiter,
                                               &kJsonIgnoreErrors,
                                               &kJsonNullKeyMode,
                                               &kJsonNullKeyLiteral,
                                               &kTextLineDelimiter,
                                               &kEndInputToDone,
                                               &kMarkDoneAction,
                                               &kStatisticsParallelism,
                                               &kRepairStatistics,
                                               &kInputDelimiter,
                                               &kInputHeader,
                                               &kInputEncoding,
                                               &kCutNanoseconds,
                                               &kGuessVersion};

}  // namespace lochan::option

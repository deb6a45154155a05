#include "table/paimon/features.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/constraints.h"
#include "schema/time_zone.h"
#include "schema/value_text.h"
#include "table/paimon/read/merge_engine.h"
#include "table/paimon/write/data_files.h"

namespace lochan::paimon {
namespace {

struct Feature {
  std::string_view keys;  ///< A glob.
  std::string_view off;   ///< The values that turn the feature off, separated by spaces.
};

constexpr auto kUnreadable = std::to_array<Feature>({{"type", "table materialized-table"},
                                                     {"branch", "main"},
                                                     {"postpone.merge-on-read", "false"},
                                                     {"scan.bucket"},
                                                     {"chain-table.enabled", "false"},
                                                     {"query-auth.enabled", "false"},
                                                     {"scan.primary-branch"},
                                                     {"scan.mode", "default latest latest-full full"},
                                                     {"sequence.snapshot-ordering", "false"},
                                                     {"primary-key.nullable", "false"},
                                                     {"pk-clustering-override", "false"},
                                                     {"fields.*.map.storage-layout", "default"},
                                                     {"scan.snapshot-id"},
                                                     {"scan.tag-name"},
                                                     {"scan.version"},
                                                     {"scan.watermark"},
                                                     {"scan.timestamp*"},
                                                     {"scan.*creation-time-millis"},
                                                     {"incremental-*"},
                                                     {"partial-update.remove-record-on-sequence-group"},
                                                     {"fields.*.nested-key-null-strategy", "merge"},
                                                     {"fields.*.default-value"}});

constexpr auto kUnwritable = std::to_array<Feature>({{"row-tracking.enabled", "false"},
                                                     {"data-evolution.enabled", "false"},
                                                     {"bucket-function.type", "default"},
                                                     {"manifest.format", "avro"},
                                                     {"tag.create-success-file", "false"},
                                                     {"write.sequence-number-init-mode", "scan"},
                                                     {"visibility-callback.enabled", "false"},
                                                     {"data-file.external-paths.strategy", "none"},
                                                     {"metastore.tag-to-partition.preview", "none"},
                                                     {"metadata.iceberg.storage", "disabled"},
                                                     {"parquet.encryption*"},
                                                     {"orc.encrypt*"}});

// Options that tune another engine's work or describe the table, and ask nothing of its files.
constexpr std::string_view kHarmless =
    "path owner comment provider schema.* sink.* scan.* source.* read.* streaming-read-* continuous.* "
    "consumer* lookup* write-buffer-* write-max-* write.batch-* write-manifest-cache local-* sort-* spill-* "
    "page-size cache-* async-* parquet.* orc.* avro.* manifest.compression num-sorted-run.* compaction.* "
    "full-compaction.* commit.force-compact commit.user-prefix metadata.stats-dense-store "
    "data-file.thin-mode data-file.path-directory snapshot.expire.execution-mode "
    "snapshot.clean-empty-directories partition.expiration-check-interval index-file-in-data-file-dir "
    "manifest.delete-file-drop-stats snapshot.watermark-idle-timeout *.per.level changelog-file.* "
    "file-index.* "
    "bucket-append-ordered manifest-sort.* manifest.merge-optimize.enabled ignore-update-before table-read.* "
    "key-value.* "
    "streaming.read.* auto-create partition.expiration-max-num partition.expiration-batch-size "
    "partition.timestamp-format.strict partition.sink-strategy partition.idle-time-to-* end-input.* "
    "stream-scan-mode "
    "batch-scan-mode dynamic-bucket.* cross-partition-upsert.* postpone.* "
    "metadata.stats-keep-first-n-columns zorder.* "
    "clustering.* file-reader-async-threshold file-operation.* commit.force-create-snapshot "
    "commit.strict-mode.* "
    "commit.discard-duplicate-files snapshot.ignore-empty-commit deletion-vectors.modifiable "
    "deletion-vector.index-file.* "
    "delete.force-produce-changelog materialized-table.* alter-column-null-to-not-null.disabled "
    "disable-explicit-type-casting add-column-before-partition overwrite-upgrade visibility-callback.* blob* "
    "variant.* "
    "global-index.* *-index.search-mode vector-search.* row-tracking.* data-evolution.* chain-table.* "
    "precommit-compact "
    "changelog.precommit-compact* unaware-bucket.* partition.time-interval partition.mark-done-action.mode";

bool Matches(std::string_view glob, const std::string& key) {
  return fnmatch(std::string(glob).c_str(), key.c_str(), 0) == 0;
}

const Feature* Find(std::span<const Feature> features, const std::string& key) {
  const auto found = std::ranges::find_if(features, [&](const Feature& f) { return Matches(f.keys, key); });
  return found != features.end() ? &*found : nullptr;
}

bool IsOff(const Feature& feature, std::string_view value) {
  return std::ranges::contains(Split(feature.off, ' '), Lower(Trim(value)));
}

bool IsWritable(const std::string& key, std::string_view value) {
  // CheckReadable() refuses the table unless this feature is off.
  if (Find(kUnreadable, key) != nullptr) return true;
  if (const Feature* feature = Find(kUnwritable, key)) return IsOff(*feature, value);
  return LookUpOption(key) != nullptr ||
         std::ranges::any_of(Split(kHarmless, ' '),
                             [&](std::string_view glob) { return Matches(glob, key); });
}

void ValidateFields(const std::vector<Field>& fields) {
  CheckDistinctNames(fields);
  for (const Field& field : fields) {
    if (field.type.is_nested()) {
      ValidateFields(field.type.children);
    } else if (const Value value = DefaultOf(field);
               field.type.is_bytes() && !IsNull(value) && !IsUtf8(std::get<std::string>(value))) {
      Fail(ErrorCode::kUnsupported,
           "Paimon stores the default of '{}' as text, which these bytes are not. Choose another.",
           field.name);
    }
  }
}

void ValidateKeys(const TableSchema& schema, const Layout& layout) {
  CheckDistinctNames(layout.partition_fields);
  CheckDistinctNames(layout.key_fields);
  for (const auto* fields : {&layout.partition_fields, &layout.key_fields, &layout.bucket_fields}) {
    for (const Field& key : *fields) {
      if (!key.type.is_nested() && (fields != &layout.partition_fields || !key.type.is_bytes())) continue;
      Fail(ErrorCode::kUnsupported, "Column '{}' is {}, which a key cannot be. Choose another column.",
           key.name, key.type.ToString());
    }
  }
  if (schema.primary_keys.empty()) return;
  for (const std::string& key : schema.partition_keys) {
    if (std::ranges::contains(schema.primary_keys, key) || layout.buckets == -1) continue;
    Fail(ErrorCode::kUnsupported,
         "The primary key leaves out the partition key '{}', which needs dynamic buckets. Add it to the key, "
         "or set 'bucket' to -1.",
         key);
  }
  if (!layout.has_key()) {
    Fail(
        ErrorCode::kInvalidArgument,
        "The primary key has only partition keys, so each partition would hold one row. Add a column to it.");
  }
}

void ValidateBuckets(const TableSchema& schema, const Layout& layout) {
  if (layout.buckets == 0 || (layout.buckets == kPostponedBucket && !layout.has_key())) {
    Fail(ErrorCode::kInvalidArgument, "'bucket' cannot be {}{}. Set it to 1 or more, or to -1.",
         layout.buckets, layout.buckets == 0 ? "" : " without a primary key");
  }
  if (layout.buckets == -1 && schema.options.Has(option::kBucketKey))
    Fail(ErrorCode::kInvalidArgument, "'bucket-key' needs buckets. Set 'bucket' to 1 or more.");
  CheckDistinctNames(layout.bucket_fields);
  if (layout.buckets > 0 && layout.bucket_columns.empty())
    Fail(ErrorCode::kInvalidArgument,
         "Without a primary key, 'bucket' needs 'bucket-key'. Name its columns.");
  for (const int column : layout.bucket_columns) {
    const std::string& name = schema.fields[column].name;
    if (std::ranges::contains(schema.partition_keys, name) ||
        (layout.has_key() && !std::ranges::contains(layout.key_columns, column))) {
      Fail(ErrorCode::kInvalidArgument,
           "'bucket-key' cannot name '{}'. It takes no partition key, and only columns of the primary key.",
           name);
    }
  }
}

// Java refuses these too, or gives results that depend on when files were compacted.
void RefuseConflictingModes(const TableSchema& schema, const Layout& layout) {
  const Options& options = schema.options;
  const auto refuse_if = [&](bool conflict, const OptionInfo& option, std::string_view other) {
    if (!conflict) return;
    Fail(ErrorCode::kUnsupported, "'{}' = '{}' does not go with {}. Change one of them.", option.key,
         options.Text(option), other);
  };
  const bool is_first_row = options.Is(option::kMergeEngine, "first-row");
  refuse_if(layout.changelog == Changelog::kFullCompaction && layout.compacts_by_lookup,
            option::kChangelogProducer, "deletion vectors or 'force-lookup'");
  refuse_if(is_first_row && layout.has_vectors, option::kMergeEngine, "deletion vectors");
  refuse_if(is_first_row && layout.changelog != Changelog::kNone && layout.changelog != Changelog::kLookup,
            option::kChangelogProducer, "'merge-engine' = 'first-row'");
  refuse_if(layout.bucket_mode == BucketMode::kCrossPartition && options.Has(option::kSequenceField),
            option::kSequenceField, "a primary key that leaves out a partition key");
  refuse_if(layout.bucket_mode == BucketMode::kCrossPartition && options.Flag(option::kIgnoreDelete) &&
                options.Text(option::kMergeEngine) == "deduplicate",
            option::kIgnoreDelete, "a primary key that leaves out a partition key");
  refuse_if(options.Has(option::kRowKindColumn) && (layout.bucket_mode == BucketMode::kCrossPartition ||
                                                    ForeignOption(options, "ignore-update-before") == "true"),
            option::kRowKindColumn,
            "'ignore-update-before', or a primary key that leaves out a partition key");
}

void ValidateOptions(const TableSchema& schema, const Layout& layout) {
  for (const auto& [key, value] : schema.options.values()) {
    const OptionInfo* option = LookUpOption(key);
    if (option == nullptr) continue;
    if (ColumnsNamed(schema, ColumnInKey(key), key).size() > 1 && option != &option::kSequenceGroup)
      Fail(ErrorCode::kInvalidArgument, "Option '{}' is for one column. Give it for each.", key);
    if (ColumnInKey(key).contains('.'))
      Fail(ErrorCode::kInvalidArgument,
           "Java Paimon cannot read the option '{}', since the column's name has a dot. Rename the column.",
           key);
    if (option->type == OptionType::kInteger && option != &option::kTargetFileRows &&
        Options(Options::Map{{std::string(option->key), value}}).Number(*option) > INT32_MAX)
      Fail(ErrorCode::kInvalidArgument, "Option '{}' is more than Java Paimon takes, which is {}. Lower it.",
           key, INT32_MAX);
    for (const std::string_view glob : {"csv.*", "json.*", "text.*", "format-table.*"}) {
      if (Matches(glob, std::string(option->key)))
        Fail(ErrorCode::kInvalidArgument, "Option '{}' is for directory tables. Leave it out, or add USING.",
             key);
    }
    const bool merges = option->scope == OptionScope::kLayout && IsPaimonOption(*option) &&
                        option != &option::kBucket && option != &option::kBucketKey &&
                        option != &option::kFallbackBranch && !key.starts_with("deletion-vectors.") &&
                        (option != &option::kChangelogProducer || !schema.options.Is(*option, "none"));
    if (merges && !layout.has_key())
      Fail(ErrorCode::kInvalidArgument, "Option '{}' needs a primary key. Add one, or leave it out.", key);
  }
  if (schema.options.Number(option::kMinSnapshots) > schema.options.Number(option::kMaxSnapshots)) {
    Fail(ErrorCode::kInvalidArgument, "'{}' is {}, which is more than '{}'. Lower it.",
         option::kMinSnapshots.key, schema.options.Number(option::kMinSnapshots), option::kMaxSnapshots.key);
  }
}

}  // namespace

bool HasOpaqueType(const Field& column) {
  return column.type.is_opaque() || std::ranges::any_of(column.type.children, HasOpaqueType);
}

void CheckReadable(const TableSchema& schema, std::string_view table) {
  for (const auto& [key, value] : schema.options.values()) {
    const Feature* feature = Find(kUnreadable, key);
    if (feature == nullptr || IsOff(*feature, value)) continue;
    Fail(ErrorCode::kUnsupported, "lochan cannot read {}, which sets '{}' = {}. Read it with Flink or Spark.",
         table, key, Excerpt(value));
  }
}

void CheckWritable(const StoredSchema& stored, std::string_view table) {
  const auto refuse = [&](const std::string& why) {
    Fail(ErrorCode::kUnsupported,
         "lochan can read {}, but not write it: {}. Write it with Flink or Spark, or copy it with CREATE "
         "TABLE ... AS.",
         table, why);
  };
  const TableSchema& schema = stored.schema;
  for (const auto& [key, value] : schema.options.values()) {
    // The message leaves the value out, since an option that lochan does not know may hold a secret.
    if (!IsWritable(key, value)) refuse(Format("the option '{}' asks for what lochan lacks", key));
  }
  const Layout layout(schema, "");
  if (layout.buckets == 0 || (layout.buckets < -1 && !layout.has_key()))
    refuse(Format("it sets 'bucket' = '{}'", layout.buckets));
  RefuseConflictingModes(schema, layout);
  for (const Field& column : schema.fields) {
    if (HasOpaqueType(column)) refuse(Format("column '{}' is {}", column.name, column.type.ToString()));
  }
}

void Validate(const TableSchema& schema) {
  if (schema.fields.empty())
    Fail(ErrorCode::kInvalidArgument, "A table needs a column. Drop the table instead.");
  CheckDistinctNames(schema.fields);
  for (const Field& field : schema.fields) {
    if (field.name.starts_with("_KEY_") ||
        std::ranges::contains(Split("_SEQUENCE_NUMBER _VALUE_KIND _LEVEL _ROW_ID rowkind", ' '), field.name))
      Fail(ErrorCode::kInvalidArgument, "Paimon keeps the column name '{}' for itself. Rename it.",
           field.name);
  }
  ValidateFields(schema.fields);
  const Layout layout(schema, "");
  ValidateKeys(schema, layout);
  for (const int column :
       ColumnsNamed(schema, schema.options.Text(option::kRowKindColumn), option::kRowKindColumn.key)) {
    if (!schema.fields[column].type.is_text())
      Fail(ErrorCode::kInvalidArgument, "'{}' must name a text column. Choose one.",
           option::kRowKindColumn.key);
  }
  for (const OptionInfo* zone : {&option::kClockZone, &option::kWatermarkZone}) {
    if (schema.options.Has(*zone)) TimeZone::Named(schema.options.Text(*zone));
  }
  ValidateBuckets(schema, layout);
  ValidateOptions(schema, layout);
  RefuseConflictingModes(schema, layout);
  ColumnsNamed(schema, schema.options.Text(option::kUncomparedColumns), option::kUncomparedColumns.key);
  if (layout.has_vectors && !layout.has_key() && layout.buckets > 0)
    Fail(ErrorCode::kUnsupported,
         "Without a primary key, deletion vectors do not go with buckets. Leave out 'bucket'.");
  if (layout.has_key()) MergeEngine::Validate(schema, layout);
  if (!ConstraintsOf(schema).empty() && (schema.options.Is(option::kMergeEngine, "partial-update") ||
                                         schema.options.Is(option::kMergeEngine, "aggregation"))) {
    Fail(ErrorCode::kUnsupported,
         "With 'merge-engine' = '{}' a row is made of several that were written, so no CHECK constraint can "
         "be kept.",
         schema.options.Text(option::kMergeEngine));
  }
  DataFiles::Validate(schema, layout);
}

}  // namespace lochan::paimon

#include "table/paimon/features.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/constraints.h"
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
                                                     {"data-evolution.enabled", "false"},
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
                                                     {"fields.*.distinct", "false"},
                                                     {"fields.*.default-value"}});

constexpr auto kUnwritable = std::to_array<Feature>({{"changelog-producer", "none"},
                                                     {"deletion-vectors.enabled", "false"},
                                                     {"row-tracking.enabled", "false"},
                                                     {"force-lookup", "false"},
                                                     {"bucket-function.type", "default"},
                                                     {"manifest.format", "avro"},
                                                     {"tag.automatic-creation", "none"},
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
    "manifest.delete-file-drop-stats snapshot.watermark-idle-timeout tag.num-retained-max "
    "file.compression.per.level";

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
    if (std::ranges::contains(schema.primary_keys, key)) continue;
    Fail(ErrorCode::kUnsupported,
         "The primary key leaves out the partition key '{}', which needs dynamic buckets. Add it to the key.",
         key);
  }
  if (!layout.has_key()) {
    Fail(
        ErrorCode::kInvalidArgument,
        "The primary key has only partition keys, so each partition would hold one row. Add a column to it.");
  }
}

void ValidateBuckets(const TableSchema& schema, const Layout& layout) {
  if (layout.buckets == 0 || layout.buckets == -2 || (layout.buckets == -1 && layout.has_key())) {
    Fail(ErrorCode::kUnsupported, "lochan cannot write a table with 'bucket' = '{}'{}. Set it to 1 or more.",
         layout.buckets, layout.buckets == 0 ? "" : ", which asks for dynamic or postponed buckets");
  }
  if (layout.buckets < 0 && schema.options.Has(option::kBucketKey))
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
                        option != &option::kFallbackBranch;
    if (merges && !layout.has_key())
      Fail(ErrorCode::kInvalidArgument, "Option '{}' needs a primary key. Add one, or leave it out.", key);
  }
  if (schema.options.Number(option::kMinSnapshots) > schema.options.Number(option::kMaxSnapshots)) {
    Fail(ErrorCode::kInvalidArgument, "'{}' is {}, which is more than '{}'. Lower it.",
         option::kMinSnapshots.key, schema.options.Number(option::kMinSnapshots), option::kMaxSnapshots.key);
  }
}

}  // namespace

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
  const std::int64_t buckets = schema.options.Number(option::kBucket);
  if (buckets < -1 || (buckets < 1 && !schema.primary_keys.empty()))
    refuse(Format("'bucket' = '{}' asks for dynamic or postponed buckets", buckets));
  if (stored.text.contains("\"defaultValue\"")) refuse("a column has a default value");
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
  const Layout layout(schema, "");
  ValidateKeys(schema, layout);
  ValidateBuckets(schema, layout);
  ValidateOptions(schema, layout);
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

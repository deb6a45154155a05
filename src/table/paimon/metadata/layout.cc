#include "table/paimon/metadata/layout.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/value_text.h"
#include "storage/path.h"
#include "table/paimon/metadata/binary_row.h"

namespace lochan::paimon {
namespace {

// Follows Java's Character.isWhitespace, which includes Unicode's spaces except the non-breaking ones.
bool IsBlank(std::string_view text) {
  constexpr auto kWide = std::to_array<std::string_view>({"\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
                                                          "\u2004", "\u2005", "\u2006", "\u2008", "\u2009",
                                                          "\u200A", "\u2028", "\u2029", "\u205F", "\u3000"});
  while (!text.empty()) {
    const bool narrow = IsSpace(text[0]) || (text[0] >= 0x1C && text[0] <= 0x1F);
    if (!narrow && !std::ranges::contains(kWide, text.substr(0, 3))) return false;
    text.remove_prefix(narrow ? 1 : 3);
  }
  return true;
}

std::string Spell(const DataType& type, const Value& value, bool legacy) {
  if (IsNull(value)) return "";
  std::string text = FormatValue(type, value, legacy ? Spelling::kLegacy : Spelling::kPaimon);
  if (legacy || type.kind != TypeKind::kTime) return text;
  // Java cuts a time's fraction to the type's precision, and drops trailing zeros but keeps one digit.
  constexpr std::size_t kWholeSeconds = 8;
  text.resize(std::min<std::size_t>(text.size(),
                                    type.precision > 0 ? kWholeSeconds + 1 + type.precision : kWholeSeconds));
  while (text.size() > kWholeSeconds + 2 && text.back() == '0') text.pop_back();
  return text;
}

}  // namespace

const Field& SequenceNumberField() {
  static const Field field{
      "_SEQUENCE_NUMBER", {.kind = TypeKind::kBigInt, .nullable = false}, "", INT32_MAX - 1};
  return field;
}

const Field& RowKindField() {
  static const Field field{"_VALUE_KIND", {.kind = TypeKind::kTinyInt, .nullable = false}, "", INT32_MAX - 2};
  return field;
}

const Field& RowIdField() {
  static const Field field{"_ROW_ID", {TypeKind::kBigInt}, "", INT32_MAX - 5};
  return field;
}

const Field& RowVersionField() {
  static const Field field{"_SEQUENCE_NUMBER", {TypeKind::kBigInt}, "", INT32_MAX - 101};
  return field;
}

const Field& PositionField() {
  static const Field field{"_POSITION", {.kind = TypeKind::kBigInt, .nullable = false}, "", INT32_MAX - 100};
  return field;
}

std::vector<int> ColumnsNamed(const TableSchema& schema, std::string_view list, std::string_view what) {
  std::vector<int> columns;
  if (Trim(list).empty()) return columns;
  for (const std::string_view name : Split(list, ',')) {
    // Other engines match these names exactly.
    const auto found = std::ranges::find(schema.fields, Trim(name), &Field::name);
    if (found == schema.fields.end()) {
      Fail(ErrorCode::kInvalidArgument, "'{}' names {}, which is not a column. The columns are: {}.", what,
           Excerpt(Trim(name)), JoinSome(FieldNames(schema.fields), 20));
    }
    columns.push_back(static_cast<int>(found - schema.fields.begin()));
  }
  return columns;
}

std::vector<int> AllColumns(const TableSchema& schema) {
  std::vector<int> columns(schema.fields.size());
  std::ranges::iota(columns, 0);
  return columns;
}

std::string ForeignOption(const Options& options, std::string_view key) {
  const auto found = options.values().find(key);
  return found != options.values().end() ? Lower(Trim(found->second)) : "";
}

Layout::Layout(const TableSchema& schema, std::string location)
    : partition_fields(schema.PartitionFields()),
      buckets(static_cast<std::int32_t>(schema.options.Number(option::kBucket))),
      has_vectors(schema.options.Flag(option::kDeletionVectors)),
      index_directory_(
          ForeignOption(schema.options, "index-file-in-data-file-dir") == "true" ? "" : location + "/index"),
      data_directory_(std::move(location)),
      default_name_(schema.options.Text(option::kDefaultPartitionName)),
      legacy_names_(schema.options.Flag(option::kLegacyPartitionNames)) {
  const Options::Map& options = schema.options.values();
  if (const auto found = options.find("data-file.path-directory"); found != options.end())
    data_directory_ = JoinPath(data_directory_, found->second);
  for (const std::string& key : schema.primary_keys) {
    if (std::ranges::contains(schema.partition_keys, key)) continue;
    key_columns.push_back(FindField(schema.fields, key));
    if (key_columns.back() < 0) Fail(ErrorCode::kCorrupt, "The primary key '{}' is not a column.", key);
  }
  key_fields = FieldsAt(schema, key_columns);
  const std::string function = ForeignOption(schema.options, "bucket-function.type");
  if ((buckets > 0 || buckets == kPostponedBucket) && (function.empty() || function == "default")) {
    bucket_columns = ColumnsNamed(schema, schema.options.Text(option::kBucketKey), option::kBucketKey.key);
    if (bucket_columns.empty()) bucket_columns = key_columns;
  }
  bucket_fields = FieldsAt(schema, bucket_columns);
  if (buckets > 0) bucket_mode = BucketMode::kFixed;
  if (!has_key()) return;

  if (buckets == kPostponedBucket) bucket_mode = BucketMode::kPostponed;
  if (buckets == -1) {
    const bool is_within_partition =
        key_columns.size() + partition_fields.size() == schema.primary_keys.size();
    bucket_mode = is_within_partition ? BucketMode::kDynamic : BucketMode::kCrossPartition;
  }
  const std::vector<std::string_view> producers = Split(option::kChangelogProducer.choices, ' ');
  changelog = static_cast<Changelog>(
      std::ranges::find(producers, schema.options.Text(option::kChangelogProducer)) - producers.begin());
  compacts_by_lookup =
      has_vectors || changelog == Changelog::kLookup || schema.options.Flag(option::kForceLookup);
  hides_level_0 = (has_vectors && !schema.options.Flag(option::kReadsLevel0)) ||
                  schema.options.Is(option::kMergeEngine, "first-row");
}

Partition Layout::PartitionOf(const Bucket& bucket) const {
  return DecodeRow(bucket.partition, partition_fields);
}

std::string Layout::PartitionName(const Partition& partition) const {
  std::string name;
  for (std::size_t i = 0; i < partition.size(); ++i) {
    const Field& key = partition_fields[i];
    const std::string text = Spell(key.type, partition[i], legacy_names_);
    if (i > 0) name += '/';
    name += Format("{}={}", EscapePathName(key.name), EscapePathName(IsBlank(text) ? default_name_ : text));
  }
  return name;
}

std::string Layout::PartitionPath(const Partition& partition) const {
  return partition.empty() ? data_directory_ : data_directory_ + "/" + PartitionName(partition);
}

std::string Layout::BucketPath(const Bucket& bucket) const {
  return Format("{}/bucket-{}", PartitionPath(PartitionOf(bucket)),
                bucket.number == kPostponedBucket ? "postpone" : std::to_string(bucket.number));
}

std::string Layout::IndexDirectory(const Bucket& bucket) const {
  return index_directory_.empty() ? BucketPath(bucket) : index_directory_;
}

std::string Layout::PathOf(const IndexFile& file) const {
  return file.external_path ? NormalizeLocation(*file.external_path)
                            : JoinPath(IndexDirectory(file.bucket), file.name);
}

std::string Layout::PathOf(const Entry& file) const {
  return file.external_path ? NormalizeLocation(*file.external_path)
                            : JoinPath(BucketPath(file.bucket), file.name);
}

}  // namespace lochan::paimon

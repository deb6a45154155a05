#include "table/iceberg/metadata/properties.h"

#include <algorithm>

#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/text.h"
#include "options/catalog_options.h"
#include "options/history_options.h"
#include "options/iceberg_options.h"
#include "storage/path.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/types.h"
#include "table/snapshot/column_stats.h"

namespace lochan::iceberg {
namespace {

// lochan's options for tables of any kind.
constexpr std::array kOfAnyKind = {&option::kConstraint,       &option::kDynamicOverwrite,
                                   &option::kWriteBufferSize,  &option::kTargetFileRows,
                                   &option::kPartitionExpiry,  &option::kExpiryStrategy,
                                   &option::kTimestampPattern, &option::kTimestampFormatter,
                                   &option::kHeartbeatLease,   &option::kSharedWriteLease};

// How the keys start that only tune another engine, or whose every value lochan's own way satisfies.
constexpr std::string_view kForOtherEngines =
    "write.parquet.page- write.parquet.dict- write.parquet.bloom-filter- write.parquet.row-group-check- "
    "write.parquet.stats-enabled. "
    "write.parquet.row-group-size-track- write.parquet.shred- write.parquet.variant- write.orc. write.avro. "
    "write.manifest. write.spark. "
    "write.delete.parquet. write.delete.orc. write.delete.avro. write.delete.format. write.delete.target- "
    "write.delete.isolation-level "
    "write.update.isolation-level write.merge.isolation-level write.delete.distribution-mode "
    "write.update.distribution-mode "
    "write.merge.distribution-mode write.summary. "
    "write.distribution-mode write.wap.enabled write.upsert.enabled commit.status-check.";

constexpr std::string_view kUnsupported =
    "encryption.key-id write.location-provider.impl write.object-storage.path write.folder-storage.path";

// Java computes these, and does not let them be set.
constexpr std::string_view kReserved =
    "uuid snapshot-count current-snapshot-summary current-snapshot-id current-snapshot-timestamp-ms "
    "current-schema "
    "default-partition-spec default-sort-order lochan.managed";

bool StartsWithOneOf(std::string_view key, std::string_view starts) {
  return std::ranges::any_of(Split(starts, ' '),
                             [&](std::string_view start) { return key.starts_with(start); });
}

void CheckUndeclaredProperty(std::string_view key, std::string_view value) {
  if (std::ranges::contains(Split(kReserved, ' '), key))
    Fail(ErrorCode::kInvalidArgument, "The property '{}' is reserved. Leave it out.", key);
  if (key == "sort-order")
    Fail(ErrorCode::kInvalidArgument,
         "The property 'sort-order' sorts nothing. Use ALTER TABLE ... WRITE ORDERED BY.");
  if (StartsWithOneOf(key, kUnsupported))
    Fail(ErrorCode::kUnsupported, "lochan does not support the property '{}'. Leave it out.", key);
  if (key == kNameMappingKey) {
    try {
      ParseNameMapping(ParseJson(value));
    } catch (const nlohmann::json::exception&) {
      Fail(
          ErrorCode::kInvalidArgument,
          "The property '{}' is not a name mapping. It takes a JSON list of objects with field-id and names.",
          key);
    }
  }
  // FindOption() refuses the key, and suggests one.
  if (StartsWithOneOf(key, "write. commit. history.expire. gc. format_version") &&
      !StartsWithOneOf(key, kForOtherEngines))
    FindOption(key);
}

}  // namespace

bool IsForAnyKind(std::string_view key) { return std::ranges::contains(kOfAnyKind, LookUpOption(key)); }

void SetProperty(Options& properties, std::string_view key, std::string_view value) {
  const OptionInfo* option = LookUpOption(key);
  if (option == nullptr) {
    CheckUndeclaredProperty(key, value);
    Options::Map values = properties.values();
    values.insert_or_assign(std::string(key), std::string(value));
    properties = Options(std::move(values));
    return;
  }
  const bool is_accepted = IsIcebergOption(*option) || IsForAnyKind(key) ||
                           option == &option::kGuessVersion ||
                           (option == &option::kType && value == "iceberg-table");
  if (!is_accepted)
    Fail(ErrorCode::kInvalidArgument,
         "Option '{}' is not for Iceberg tables. `lochan options` lists those that are.", key);
  if (option == &option::kMetricsMode || option == &option::kColumnMetricsMode) StatsMode::Parse(value);
  const bool is_path = option == &option::kDataPath || option == &option::kMetadataPath;
  properties.Set(key, is_path ? UriOf(NormalizeLocation(value)) : std::string(value));
}

void CheckProperties(const Options& properties, std::string_view table) {
  for (const auto& [key, value] : properties.values()) {
    if (!StartsWithOneOf(key, kUnsupported)) continue;
    Fail(ErrorCode::kUnsupported,
         "{} sets '{}', which lochan does not support. Unset it, or write the table with another engine.",
         table, key);
  }
  if (properties.Flag(option::kEndInputToDone)) {
    Fail(ErrorCode::kUnsupported,
         "{} is an Iceberg table, whose partitions have no done markers. Unset '{}'.", table,
         option::kEndInputToDone.key);
  }
}

}  // namespace lochan::iceberg

#pragma once

#include "base/encoding/json.h"
#include "http/url.h"
#include "table/partition_registry.h"
#include "table/table.h"

/// What the client and the server of Paimon's REST protocol have in common.
namespace lochan::rest {

using nlohmann::json;

/// How many items a page or a request holds at most.
inline constexpr std::size_t kBatch = 1000;

/// A server that has the lock's routes gives `1` for this among its `defaults`.
inline constexpr std::string_view kLockExtension = "lochan.lock-version";

/// It gives `true` for this to a client that may not write.
inline constexpr std::string_view kReadOnly = "lochan.read-only";

/// A member, which the protocol lets be absent or null.
template <typename T>
T Member(const json& node, const char* key, T otherwise = {}) {
  const auto found = node.find(key);
  return found == node.end() || found->is_null() ? std::move(otherwise) : found->get<T>();
}

/// A map of text, without its null values.
Options::Map TextMap(const json& node, const char* key);

json IdentifierOf(const TableName& name);

json SchemaToJson(const TableSchema& schema);
TableSchema SchemaFromJson(json node);

/// The registry's name for a partition's `spec`, in which null stands for the default partition.
std::string NameOfSpec(const json& spec, const TableSchema& schema);

/// With `spec`. Unknown is negative.
json StatisticsToJson(const std::string& name, const PartitionStatistics& statistics);
PartitionStatistics StatisticsFromJson(const json& node);

}  // namespace lochan::rest

#pragma once

#include "catalog/rest/json_client.h"
#include "http/url.h"
#include "table/partition_registry.h"
#include "table/table.h"

/// What the client and the server of Paimon's REST protocol have in common.
namespace lochan::rest {

/// How many items a page or a request holds at most.
inline constexpr std::size_t kBatch = 1000;

/// A server that has lochan's lock routes sets this key to `1` in the `defaults` of its configuration.
inline constexpr std::string_view kLockExtension = "lochan.lock-version";

json IdentifierOf(const TableName& name);

json SchemaToJson(const TableSchema& schema);
TableSchema SchemaFromJson(json node);

/// The registry's name for a partition's `spec`, in which null stands for the default partition.
std::string NameOfSpec(const json& spec, const TableSchema& schema);

/// The JSON includes the partition's `spec`. A negative number stands for an unknown one.
json StatisticsToJson(const std::string& name, const PartitionStatistics& statistics);
PartitionStatistics StatisticsFromJson(const json& node);

}  // namespace lochan::rest

#include "catalog/paimon_rest/protocol.h"

#include "catalog/partition_values.h"

namespace lochan::rest {

json IdentifierOf(const TableName& name) { return {{"database", name.database}, {"object", name.table}}; }

json SchemaToJson(const TableSchema& schema) {
  json node = schema.ToJson();
  node.erase("version");
  node.erase("highestFieldId");
  return node;
}

TableSchema SchemaFromJson(json node) {
  for (const char* list : {"fields", "partitionKeys", "primaryKeys"})
    node[list] = Member(node, list, json::array());
  node["options"] = TextMap(node, "options");
  node["highestFieldId"] = -1;
  TableSchema schema = TableSchema::FromJson(node);
  schema.AssignFieldIds();
  return schema;
}

std::string NameOfSpec(const json& spec, const TableSchema& schema) {
  PartitionValues values;
  for (const auto& [key, value] : spec.items())
    values[key] =
        value.is_null() ? schema.options.Text(option::kDefaultPartitionName) : value.get<std::string>();
  return NameOfValues(values, schema.partition_keys);
}

json StatisticsToJson(const std::string& name, const PartitionStatistics& statistics) {
  return {{"spec", ValuesOfName(name)},
          {"recordCount", statistics.record_count.value_or(-1)},
          {"fileSizeInBytes", statistics.file_size_in_bytes.value_or(-1)},
          {"fileCount", statistics.file_count.value_or(-1)},
          {"lastFileCreationTime", statistics.last_update_millis.value_or(-1)},
          {"totalBuckets", -1}};
}

PartitionStatistics StatisticsFromJson(const json& node) {
  const auto known = [&](const char* key) {
    const auto number = Member<std::int64_t>(node, key, -1);
    return number < 0 ? std::nullopt : std::optional(number);
  };
  return {known("recordCount"), known("fileSizeInBytes"), known("fileCount"), known("lastFileCreationTime")};
}

}  // namespace lochan::rest

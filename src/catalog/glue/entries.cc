#include "catalog/glue/entries.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/rest/json_client.h"

namespace lochan::glue {
namespace {

using namespace hive;
using nlohmann::json;
using rest::Member;

// A field that no struct of the metastore has. It holds the JSON of the members that are carried along.
constexpr FieldId kCarried = 1000;

Thrift Carrying(json node, std::initializer_list<const char*> converted) {
  for (const char* key : converted) node.erase(key);
  return Thrift().Set(kCarried, Thrift::Text(node.dump()));
}

Thrift TextField(const json& node, const char* key) { return Thrift::Text(Member<std::string>(node, key)); }
Thrift ParametersField(const json& node) { return Thrift::Map(rest::TextMap(node, "Parameters")); }

// Glue refuses an empty text in most places.
void SetText(json& node, const char* key, const Thrift& text) {
  if (!text.text().empty()) node[key] = text.text();
}

json OnlyMembers(const json& node, std::string_view keys) {
  json kept = json::object();
  for (const std::string_view key : Split(keys, ' ')) {
    if (node.contains(key) && !node[key].is_null()) kept[key] = node[key];
  }
  return kept;
}

Thrift ColumnsFromGlue(const json& node, const char* key) {
  std::vector<Thrift> columns;
  for (const json& column : Member(node, key, json::array())) {
    columns.push_back(Carrying(column, {"Name", "Type", "Comment"})
                          .Set(column_field::kName, TextField(column, "Name"))
                          .Set(column_field::kType, TextField(column, "Type"))
                          .Set(column_field::kComment, TextField(column, "Comment")));
  }
  return Thrift::Structs(std::move(columns));
}

json ColumnsToGlue(const Thrift& columns) {
  json nodes = json::array();
  for (const Thrift& column : columns.items()) {
    json node = OriginalOf(column);
    SetText(node, "Name", column[column_field::kName]);
    SetText(node, "Type", column[column_field::kType]);
    // Glue takes one line. A directory table's own definition has the comment as it was given.
    std::string comment = column[column_field::kComment].text();
    std::ranges::replace_if(comment, [](unsigned char c) { return c < ' ' && c != '\t'; }, ' ');
    SetText(node, "Comment", Thrift::Text(comment));
    nodes.push_back(std::move(node));
  }
  return nodes;
}

Thrift StorageFromGlue(const json& owner) {
  const json node = Member(owner, "StorageDescriptor", json::object());
  const json serde = Member(node, "SerdeInfo", json::object());
  Thrift storage = Carrying(node, {"Columns", "Location", "InputFormat", "OutputFormat", "SerdeInfo"});
  storage.Set(storage_field::kColumns, ColumnsFromGlue(node, "Columns"))
      .Set(storage_field::kLocation, TextField(node, "Location"))
      .Set(storage_field::kInputFormat, TextField(node, "InputFormat"))
      .Set(storage_field::kOutputFormat, TextField(node, "OutputFormat"))
      .Set(storage_field::kBucketColumns,
           Thrift::Texts(Member<std::vector<std::string>>(node, "BucketColumns")))
      .Set(storage_field::kHasSubdirectories, Thrift::Bool(Member<bool>(node, "StoredAsSubDirectories")))
      .Set(storage_field::kSerde, Carrying(serde, {"SerializationLibrary", "Parameters"})
                                      .Set(serde_field::kLibrary, TextField(serde, "SerializationLibrary"))
                                      .Set(serde_field::kParameters, ParametersField(serde)));
  return storage;
}

json StorageToGlue(const Thrift& storage) {
  json node = OriginalOf(storage);
  node["Columns"] = ColumnsToGlue(storage[storage_field::kColumns]);
  SetText(node, "Location", storage[storage_field::kLocation]);
  SetText(node, "InputFormat", storage[storage_field::kInputFormat]);
  SetText(node, "OutputFormat", storage[storage_field::kOutputFormat]);
  if (storage.Has(storage_field::kBuckets))
    node["NumberOfBuckets"] = storage[storage_field::kBuckets].number();
  const Thrift& serde = storage[storage_field::kSerde];
  if (serde[serde_field::kLibrary].text().empty()) return node;
  node["SerdeInfo"] = OriginalOf(serde);
  node["SerdeInfo"].update({{"SerializationLibrary", serde[serde_field::kLibrary].text()},
                            {"Parameters", serde[serde_field::kParameters].map()}});
  return node;
}

}  // namespace

json OriginalOf(const Thrift& entry) {
  return entry.Has(kCarried) ? json::parse(entry[kCarried].text()) : json::object();
}

// Glue owns no files, so a table that does not say that it is managed is external.
Thrift TableFromGlue(const json& table) {
  const std::string type = rest::TextIn(table, "TableType");
  const bool is_managed_or_view = type == "MANAGED_TABLE" || type.ends_with("_VIEW");
  const json& created = table.contains("CreateTime") ? table["CreateTime"] : json();
  return Carrying(table, {"StorageDescriptor", "PartitionKeys", "Parameters"})
      .Set(table_field::kName, TextField(table, "Name"))
      .Set(table_field::kDatabase, TextField(table, "DatabaseName"))
      .Set(table_field::kOwner, TextField(table, "Owner"))
      .Set(table_field::kCreateTime, Thrift::I64(created.is_number() ? created.get<std::int64_t>() : 0))
      .Set(table_field::kStorage, StorageFromGlue(table))
      .Set(table_field::kPartitionKeys, ColumnsFromGlue(table, "PartitionKeys"))
      .Set(table_field::kParameters, ParametersField(table))
      .Set(table_field::kViewOriginalText, TextField(table, "ViewOriginalText"))
      .Set(table_field::kViewExpandedText, TextField(table, "ViewExpandedText"))
      .Set(table_field::kType, Thrift::Text(is_managed_or_view ? type : "EXTERNAL_TABLE"));
}

json TableToGlue(const Thrift& table) {
  json node = OnlyMembers(OriginalOf(table), "Description LastAccessTime LastAnalyzedTime Retention");
  SetText(node, "Name", table[table_field::kName]);
  SetText(node, "Owner", table[table_field::kOwner]);
  SetText(node, "TableType", table[table_field::kType]);
  SetText(node, "ViewOriginalText", table[table_field::kViewOriginalText]);
  SetText(node, "ViewExpandedText", table[table_field::kViewExpandedText]);
  node["StorageDescriptor"] = StorageToGlue(table[table_field::kStorage]);
  node["PartitionKeys"] = ColumnsToGlue(table[table_field::kPartitionKeys]);
  node["Parameters"] = table[table_field::kParameters].map();
  return node;
}

void DescribeIcebergColumns(const Thrift& before, const TableSchema& schema, Thrift& table) {
  std::map<std::string, const Thrift*> old;
  for (const Thrift& column : before[table_field::kStorage][storage_field::kColumns].items())
    old.emplace(Lower(column[column_field::kName].text()), &column);
  std::vector<Thrift> columns = table[table_field::kStorage][storage_field::kColumns].items();
  for (Thrift& column : columns) {
    const std::string name = column[column_field::kName].text();
    const Field& field = schema.fields.at(FindField(schema.fields, name));
    json carried = old.contains(name) ? OriginalOf(*old[name]) : json::object();
    carried["Parameters"].update({{"iceberg.field.id", std::to_string(field.id)},
                                  {"iceberg.field.optional", field.type.nullable ? "true" : "false"},
                                  {"iceberg.field.current", "true"}});
    column.Set(kCarried, Thrift::Text(carried.dump()));
    if (field.comment.empty() && old.contains(name))
      column.Set(column_field::kComment, (*old[name])[column_field::kComment]);
  }
  table.Edit(table_field::kStorage).Set(storage_field::kColumns, Thrift::Structs(std::move(columns)));
}

Thrift PartitionFromGlue(const json& partition) {
  return Carrying(OnlyMembers(partition, "LastAccessTime LastAnalyzedTime"), {})
      .Set(partition_field::kValues, Thrift::Texts(partition.at("Values").get<std::vector<std::string>>()))
      .Set(partition_field::kStorage, StorageFromGlue(partition))
      .Set(partition_field::kParameters, ParametersField(partition));
}

json PartitionToGlue(const Thrift& partition) {
  json node = OriginalOf(partition);
  node["Values"] = partition[partition_field::kValues].texts();
  node["StorageDescriptor"] = StorageToGlue(partition[partition_field::kStorage]);
  node["Parameters"] = partition[partition_field::kParameters].map();
  return node;
}

}  // namespace lochan::glue

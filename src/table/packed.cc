#include "table/packed.h"
#include "table/kind.h"

using nlohmann::json;

void nlohmann::adl_serializer<lochan::Value>::to_json(json& node, const lochan::Value& value) {
  std::visit(
      [&]<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, lochan::Int128>) {
          node = json::array({lochan::ToBigEndian(held)});
        } else if constexpr (std::is_same_v<T, std::monostate>) {
          node = json::array();  // An optional value that is not there is null.
        } else {
          node = held;
        }
      },
      value);
}

void nlohmann::adl_serializer<lochan::Value>::from_json(const json& node, lochan::Value& value) {
  if (node.is_array()) {
    value = node.empty() ? lochan::Value() : lochan::FromBigEndian(node[0].get<std::string>());
  } else if (node.is_string()) {
    value = node.get<std::string>();
  } else {
    value = node.is_number_float() ? lochan::Value(node.get<double>()) : node.get<std::int64_t>();
  }
}

namespace lochan {

void to_json(json& node, const TableDefinition& table) {
  const bool keeps_own = table.kind().traits().has_snapshots;
  TableSchema schema = keeps_own ? TableSchema() : table.schema;
  Options::Map options;
  for (const auto& [key, value] : table.schema.options.values()) {
    const OptionInfo* option = LookUpOption(key);
    if (option == &option::kType || (!keeps_own && option != nullptr && option->scope <= OptionScope::kTable))
      options.emplace(key, value);
  }
  schema.options = {};
  node = json::array({table.name, table.id, table.location, table.external,
                      keeps_own ? json() : schema.ToJson(), options, table.is_owned, table.metadata_file});
}

void from_json(const json& node, TableDefinition& table) {
  table = {node.at(0), node.at(1), node.at(2), node.at(3)};
  if (!node.at(4).is_null()) table.schema = TableSchema::FromJson(node[4]);
  table.schema.options = Options(node.at(5).get<Options::Map>());
  table.is_owned = node.at(6);
  table.metadata_file = node.at(7);
}

std::string ShapeOf(const TableSchema& schema) {
  json shape = json::array({schema.partition_keys, schema.primary_keys});
  for (const Field& field : schema.fields) shape.push_back({field.id, field.name, field.type.ToString()});
  return Pack(shape);
}

}  // namespace lochan

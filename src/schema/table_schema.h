#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

#include "options/options.h"
#include "schema/data_type.h"

namespace lochan {

/// A table's columns, partition keys and options.
struct TableSchema {
  std::vector<Field> fields;
  std::vector<std::string> partition_keys;
  Options options;
  std::string comment;
  std::vector<std::string> primary_keys;
  /// At least as high as the id of every dropped column, so that a dropped column's id is never used again.
  std::int32_t highest_field_id = -1;

  /// The positions in `fields` of the partition keys, in the keys' order.
  std::vector<int> PartitionColumns() const;
  std::vector<Field> PartitionFields() const;

  /// How many fraction digits of a TIME the column can store. Paimon tables and partition directory names
  /// keep only milliseconds.
  int TimeDigitsOf(const Field& column) const;

  /// Gives an id to every field, at any depth, that has none yet.
  void AssignFieldIds();

  /// In the form of Paimon's schema files.
  nlohmann::json ToJson() const;
  static TableSchema FromJson(const nlohmann::json& json);
};

std::vector<Field> FieldsAt(const TableSchema& schema, const std::vector<int>& columns);

}  // namespace lochan

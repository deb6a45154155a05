#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

#include "base/text.h"
#include "options/options.h"
#include "schema/data_type.h"

namespace lochan {

/// A column, or a function of one, by which a table is partitioned or sorted: `days(ts)`.
struct KeyTerm {
  ColumnPath column;
  std::string transform = "identity";  ///< As Iceberg spells it: `day`, `bucket[16]`.
  std::string name;                    ///< Of a partition field. If empty, the table chooses one.
  bool is_descending = false;
  bool has_nulls_first = true;
  /// Set in the terms that a table has already. It then counts instead of `column`, which may have been
  /// renamed.
  std::int32_t source_id = -1;

  bool is_plain_column() const { return transform == "identity" && column.size() == 1; }
  /// As PARTITIONED BY takes it.
  std::string ToSql() const;
  /// Whether both are one function of one column.
  bool IsLike(const KeyTerm& other) const { return EqualsIgnoreCase(ToSql(), other.ToSql()); }
};

/// A table's columns, partition keys and options.
struct TableSchema {
  std::vector<Field> fields;
  std::vector<std::string> partition_keys;
  Options options;
  std::string comment;
  std::vector<std::string> primary_keys;
  /// At least as high as the id of every dropped column, so that a dropped column's id is never used again.
  std::int32_t highest_field_id = -1;
  /// Only for a kind that evolves in place, and not part of ToJson(). `partition_keys` then has the plain
  /// columns among `partition_terms`.
  std::vector<KeyTerm> partition_terms;
  std::vector<KeyTerm> sort_order;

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

#pragma once

#include "schema/filter.h"

namespace lochan::iceberg {

struct Transform {
  enum class Kind : std::uint8_t {
    kUnknown,
    kVoid,
    kIdentity,
    kBucket,
    kTruncate,
    kYear,
    kMonth,
    kDay,
    kHour
  };

  /// A transform that lochan does not know is kUnknown: it prunes nothing, but still tells partitions apart.
  static Transform Parse(std::string_view name);

  DataType ResultType(const DataType& source) const;

  /// Nothing if it cannot be computed for that type. `value` is not null.
  std::optional<Value> Apply(const DataType& source, const Value& value) const;

  /// The same for a column, in which nulls stay null. Only for a type that the transform Takes().
  std::shared_ptr<arrow::Array> Apply(const DataType& source,
                                      const std::shared_ptr<arrow::Array>& values) const;
  bool Takes(const DataType& source) const;
  bool operator==(const Transform&) const = default;

  Kind kind = Kind::kUnknown;
  std::int32_t width = 0;  ///< The number of buckets, or the width to truncate to.
};

struct PartitionField {
  std::int32_t source_id = -1;
  std::int32_t id = -1;
  Transform transform;
  DataType source_type;
  DataType type;
  std::string name;

  /// Whether both give each row the same value.
  bool IsLike(const PartitionField& other) const {
    return source_id == other.source_id && transform == other.transform;
  }
  /// A value as Iceberg shows it: `2026-05` for a month. Not for null.
  std::string Spell(const Value& value) const;
};

struct PartitionSpec {
  std::vector<PartitionField> fields;

  bool is_unpartitioned() const;
  /// For users: `ts_day=2026-05-01/id_bucket=3`.
  std::string Display(const std::vector<Value>& partition) const;

  /// A condition on the partition's values, by position in `fields`, that holds wherever a row meets
  /// `filter`.
  Filter Project(const Filter& filter, const std::vector<Field>& columns) const;
};

}  // namespace lochan::iceberg

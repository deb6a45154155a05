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

  Kind kind = Kind::kUnknown;
  std::int32_t width = 0;  ///< The number of buckets, or the width to truncate to.
};

struct PartitionField {
  std::int32_t source_id = -1;
  std::int32_t id = -1;
  Transform transform;
  DataType source_type;
  DataType type;
};

struct PartitionSpec {
  std::vector<PartitionField> fields;

  bool is_unpartitioned() const;

  /// A condition on the partition's values, by position in `fields`, that holds wherever a row meets
  /// `filter`.
  Filter Project(const Filter& filter, const std::vector<Field>& columns) const;
};

}  // namespace lochan::iceberg

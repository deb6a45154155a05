#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/sql_cursor.h"

namespace lochan {

enum class TypeKind : std::uint8_t {
  kBoolean,
  kTinyInt,
  kSmallInt,
  kInt,
  kBigInt,
  kFloat,
  kDouble,
  kDecimal,
  kChar,
  kVarChar,
  kBinary,
  kVarBinary,
  kDate,
  kTime,
  kTimestamp,
  kTimestampLtz,
  kArray,
  kMap,
  kRow,
};

struct Field;

/// One of Paimon's types.
struct DataType {
  static constexpr std::int32_t kUnbounded = std::numeric_limits<std::int32_t>::max();
  static constexpr int kMaxDepth = 64;

  TypeKind kind = TypeKind::kVarChar;
  /// The length of text or bytes, or the digits of a decimal or of a second's fraction.
  std::int32_t precision = kUnbounded;
  std::int32_t scale = 0;
  bool nullable = true;
  /// An array's element, a map's key and value, or a row's fields.
  std::vector<Field> children;

  /// A refinement that Paimon's types cannot express. It is not stored in a table's definition.
  enum class Flavor : std::uint8_t {
    kPlain,
    kMicroseconds,  ///< A time that is kept in microseconds.
    kUuid,          ///< Read as text.
    kDuration,      ///< A BIGINT that counts a length of time, whose unit has `precision` digits of a second.
    kUtcClock,      ///< A column whose timestamps have no zone, and stand for instants in UTC.
    kUnknown,       ///< Iceberg's type of a column that is always null. It is read as text.
    // Iceberg's and Paimon's types whose values lochan can neither read nor write.
    kVariant,
    kGeometry,
    kGeography,
    kBlob,
    kMultiset,  ///< Its one child is the element.
  };
  Flavor flavor = Flavor::kPlain;

  bool is_integer() const { return kind >= TypeKind::kTinyInt && kind <= TypeKind::kBigInt; }
  bool is_floating() const { return kind == TypeKind::kFloat || kind == TypeKind::kDouble; }
  bool is_text() const { return kind == TypeKind::kChar || kind == TypeKind::kVarChar; }
  bool is_bytes() const { return kind == TypeKind::kBinary || kind == TypeKind::kVarBinary; }
  bool is_timestamp() const { return kind == TypeKind::kTimestamp || kind == TypeKind::kTimestampLtz; }
  bool is_nested() const { return kind >= TypeKind::kArray; }
  bool is_opaque() const { return flavor >= Flavor::kVariant; }

  /// The fraction digits that a time or timestamp is stored with: 3, 6 or 9.
  int stored_digits() const {
    if (kind == TypeKind::kTime) return flavor == Flavor::kMicroseconds ? 6 : 3;
    return precision <= 3 ? 3 : precision <= 6 ? 6 : 9;
  }

  /// Paimon's spelling, which ParseType() reads back.
  std::string ToString() const;
  std::shared_ptr<arrow::DataType> ToArrow() const;
};

struct Field {
  std::string name;
  DataType type;
  std::string comment;
  std::int32_t id = -1;
  /// What a write stores if it gives the column no value, as ParseValue() takes it. Bytes are in hexadecimal.
  std::optional<std::string> default_value;
};

/// A column, and then the fields that lead into it. An array's is `element`, and a map's are `key` and
/// `value`.
using ColumnPath = std::vector<std::string>;

/// Reads a type as Paimon, Flink or Spark spells it, with any NOT NULL.
DataType ParseType(SqlCursor& cursor);
DataType ParseType(std::string_view text);

/// Reads `name type [COMMENT 'text']`.
Field ParseField(SqlCursor& cursor);

/// The type that holds every value of an Arrow type. Throws if there is none.
DataType FromArrow(const arrow::DataType& type);

/// Every field is nullable in Arrow: other tools' files need not honour NOT NULL.
std::shared_ptr<arrow::Schema> ToArrowSchema(const std::vector<Field>& fields);

/// The position of the field with this name, or -1. An exact match wins over one in another letter case.
int FindField(const std::vector<Field>& fields, std::string_view name);
std::vector<std::string> FieldNames(const std::vector<Field>& fields);

/// Refuses a new column whose values could not be stored and read back unchanged. `time_digits` is how many
/// fraction digits the table keeps of a TIME.
void CheckStorable(const Field& column, int time_digits);

/// Whether any field, at any depth, is an instant (TIMESTAMP WITH LOCAL TIME ZONE).
bool HasInstants(const std::vector<Field>& fields);

/// Refuses two fields whose names differ at most in letter case.
void CheckDistinctNames(const std::vector<Field>& fields);

}  // namespace lochan

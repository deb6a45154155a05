#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace lochan::avro {

enum class Kind : std::uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion
};

struct Type;

/// A record's field, a union's branch, or the item of an array or map.
struct Member {
  std::shared_ptr<const Type> type;
  std::string name;
  std::int32_t id = -1;  ///< Iceberg's `field-id`.
};

struct Type {
  Kind kind = Kind::kNull;
  std::vector<Member> members;
  std::size_t size = 0;  ///< Of a fixed.
  /// Whether its values take no bytes. Every other value takes at least one, which bounds any count.
  bool is_empty = false;
  int depth = 0;
  std::string logical;         ///< Its `logicalType`, if it has one.
  std::int32_t precision = 0;  ///< Of a decimal.
  std::int32_t scale = 0;
  std::vector<std::string> symbols;  ///< Of an enum.
};

inline constexpr int kMaxDepth = 64;

/// Refuses a schema that is recursive or nests deeper than kMaxDepth.
std::shared_ptr<const Type> ParseSchema(std::string_view json);

}  // namespace lochan::avro

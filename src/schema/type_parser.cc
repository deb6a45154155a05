#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "schema/data_type.h"

namespace lochan {
namespace {

using enum TypeKind;

struct TypeName {
  std::string_view name;
  TypeKind kind;
};

// TIMESTAMP has no zone, as in Paimon and Flink; in Spark it has one.
constexpr auto kTypeNames = std::to_array<TypeName>({{"BOOLEAN", kBoolean},
                                                     {"BOOL", kBoolean},
                                                     {"TINYINT", kTinyInt},
                                                     {"BYTE", kTinyInt},
                                                     {"SMALLINT", kSmallInt},
                                                     {"SHORT", kSmallInt},
                                                     {"INT", kInt},
                                                     {"INTEGER", kInt},
                                                     {"BIGINT", kBigInt},
                                                     {"LONG", kBigInt},
                                                     {"FLOAT", kFloat},
                                                     {"REAL", kFloat},
                                                     {"DOUBLE", kDouble},
                                                     {"DECIMAL", kDecimal},
                                                     {"DEC", kDecimal},
                                                     {"NUMERIC", kDecimal},
                                                     {"CHAR", kChar},
                                                     {"VARCHAR", kVarChar},
                                                     {"STRING", kVarChar},
                                                     {"TEXT", kVarChar},
                                                     {"BINARY", kBinary},
                                                     {"VARBINARY", kVarBinary},
                                                     {"BYTES", kVarBinary},
                                                     {"DATE", kDate},
                                                     {"TIME", kTime},
                                                     {"TIMESTAMP", kTimestamp},
                                                     {"TIMESTAMP_NTZ", kTimestamp},
                                                     {"TIMESTAMP_LTZ", kTimestampLtz},
                                                     {"TIMESTAMPTZ", kTimestampLtz},
                                                     {"ARRAY", kArray},
                                                     {"MAP", kMap},
                                                     {"ROW", kRow},
                                                     {"STRUCT", kRow}});

DataType Parse(SqlCursor& cursor, int depth);

TypeKind ParseKind(SqlCursor& cursor) {
  if (cursor.Peek().kind != Token::Kind::kWord) cursor.Expected("a type");
  const Token word = cursor.Take();
  std::vector<std::string> names;
  for (const auto& [name, kind] : kTypeNames) {
    if (word.Is(name)) return kind;
    names.emplace_back(name);
  }
  Fail(ErrorCode::kUnsupported, "lochan has no type {}.{} See {}", Excerpt(word.text),
       word.Is("BLOB") ? " For binary values, use BYTES." : Suggest(word.text, names),
       PointAt(cursor.sql(), word.offset));
}

std::int32_t ParseSize(SqlCursor& cursor, std::string_view what, std::int32_t min, std::int32_t max,
                       std::int32_t otherwise) {
  if (!cursor.Accept("(")) return otherwise;
  const std::int32_t size = cursor.TakeInteger(what, min, max);
  cursor.Expect(")");
  return size;
}

Field ParseNamedField(SqlCursor& cursor, int depth) {
  Field field{cursor.TakeName("a column name")};
  cursor.Accept(":");
  field.type = Parse(cursor, depth);
  if (cursor.Accept("COMMENT") || cursor.Peek().kind == Token::Kind::kString) {
    field.comment = cursor.TakeString("a comment in quotes");
  }
  return field;
}

void ParseChildren(SqlCursor& cursor, int depth, DataType& type) {
  const bool round = cursor.Accept("(");
  if (!round) cursor.Expect("<");
  if (type.kind == kArray) {
    type.children.push_back({"element", Parse(cursor, depth)});
  } else if (type.kind == kMap) {
    type.children.push_back({"key", Parse(cursor, depth)});
    cursor.Expect(",");
    type.children.push_back({"value", Parse(cursor, depth)});
  } else {
    do {
      type.children.push_back(ParseNamedField(cursor, depth));
    } while (cursor.Accept(","));
    CheckDistinctNames(type.children);
  }
  cursor.Expect(round ? ")" : ">");
}

void ParseParameters(SqlCursor& cursor, int depth, DataType& type) {
  switch (type.kind) {
    case kDouble:
      cursor.Accept("PRECISION");
      break;
    case kDecimal:
      type.precision = 10;
      if (cursor.Accept("(")) {
        type.precision = cursor.TakeInteger("a precision", 1, 38);
        if (cursor.Accept(",")) type.scale = cursor.TakeInteger("a scale", 0, type.precision);
        cursor.Expect(")");
      }
      break;
    case kChar:
    case kVarChar:
    case kBinary:
    case kVarBinary:
      // BINARY alone is Spark's name for bytes of any length.
      if (type.kind == kBinary && !cursor.Peek().Is("(")) type.kind = kVarBinary;
      type.precision =
          ParseSize(cursor, "a length", 1, DataType::kUnbounded, type.kind == kChar ? 1 : type.precision);
      break;
    case kTime:
    case kTimestamp:
    case kTimestampLtz:
      type.precision = ParseSize(cursor, "a precision", 0, 9, type.kind == kTime ? 0 : 6);
      cursor.Accept({"WITHOUT", "TIME", "ZONE"});
      if (type.kind == kTimestamp &&
          (cursor.Accept({"WITH", "LOCAL", "TIME", "ZONE"}) || cursor.Accept({"WITH", "TIME", "ZONE"}))) {
        type.kind = kTimestampLtz;
      }
      break;
    default:
      if (type.is_nested()) ParseChildren(cursor, depth + 1, type);
  }
}

DataType Parse(SqlCursor& cursor, int depth) {
  const auto check_depth = [&] {
    if (depth >= DataType::kMaxDepth) {
      cursor.FailAt(cursor.Peek(), Format("types nest at most {} deep", DataType::kMaxDepth));
    }
  };
  check_depth();
  DataType type{.flavor = DataType::Flavor::kUuid};
  if (!cursor.Accept("UUID")) {
    type = {ParseKind(cursor)};
    ParseParameters(cursor, depth, type);
  }
  while (cursor.Accept({"[", "]"})) {
    ++depth;
    check_depth();
    type = {.kind = kArray, .children = {{"element", std::move(type)}}};
  }
  type.nullable = !cursor.Accept({"NOT", "NULL"});
  if (type.nullable) cursor.Accept("NULL");
  return type;
}

}  // namespace

DataType ParseType(SqlCursor& cursor) { return Parse(cursor, 0); }

DataType ParseType(std::string_view text) {
  SqlCursor cursor(text);
  DataType type = ParseType(cursor);
  if (!cursor.AtEnd()) cursor.Expected("the end of the type");
  return type;
}

Field ParseField(SqlCursor& cursor) { return ParseNamedField(cursor, 0); }

}  // namespace lochan

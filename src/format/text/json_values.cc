#include "format/text/json_values.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"

namespace lochan {
namespace {

using Kind = JsonNode::Kind;

bool IsAbsent(const JsonNode* node, const DataType& type) {
  return node == nullptr || node->kind == Kind::kNull ||
         (node->kind == Kind::kString && node->text.empty() && !type.is_text() && !type.is_bytes());
}

std::optional<Value> ScalarOf(const JsonNode& node, const DataType& type, Conventions conventions) {
  if (node.is_nested()) return type.is_text() ? std::optional<Value>(node.ToJson()) : std::nullopt;
  if (node.kind == Kind::kNumber) conventions.decimal_mark = '.';
  return ParseCell(type, node.text, conventions);
}

JsonNode KeyOf(const JsonNode& member) { return {.kind = Kind::kString, .text = member.key}; }

// Why `node` is not a value of `type`, or nothing.
std::string CheckJson(const JsonNode* node, const DataType& type, Conventions conventions) {
  if (IsAbsent(node, type) || type.is_text()) return "";
  if (!type.is_nested()) {
    return ScalarOf(*node, type, conventions)
               ? ""
               : ExplainCell(type, node->is_nested() ? node->ToJson() : node->text, conventions);
  }
  if (node->kind != (type.kind == TypeKind::kArray ? Kind::kArray : Kind::kObject)) {
    return Format("{} is not a value of type {}", Excerpt(node->ToJson()), type.ToString());
  }
  std::string problem;
  if (type.kind == TypeKind::kRow) {
    for (const Field& field : type.children) {
      if (problem.empty()) problem = CheckJson(node->Find(field.name), field.type, conventions);
    }
    return problem;
  }
  for (const JsonNode& child : node->children) {
    if (type.kind == TypeKind::kMap && !ScalarOf(KeyOf(child), type.children[0].type, conventions)) {
      return ExplainCell(type.children[0].type, child.key, conventions);
    }
    if (problem.empty()) problem = CheckJson(&child, type.children.back().type, conventions);
  }
  return problem;
}

// For a value that CheckJson() has passed.
void AppendJson(const JsonNode* node, const DataType& type, Conventions conventions,
                arrow::ArrayBuilder& builder) {
  if (IsAbsent(node, type)) return Check(builder.AppendNull());
  if (type.kind == TypeKind::kRow) {
    Check(static_cast<arrow::StructBuilder&>(builder).Append());
    for (int i = 0; i < std::ssize(type.children); ++i) {
      AppendJson(node->Find(type.children[i].name), type.children[i].type, conventions, *builder.child(i));
    }
  } else if (type.kind == TypeKind::kArray) {
    auto& list = static_cast<arrow::ListBuilder&>(builder);
    Check(list.Append());
    for (const JsonNode& child : node->children)
      AppendJson(&child, type.children[0].type, conventions, *list.value_builder());
  } else if (type.kind == TypeKind::kMap) {
    auto& map = static_cast<arrow::MapBuilder&>(builder);
    Check(map.Append());
    for (const JsonNode& child : node->children) {
      AppendValue(*map.key_builder(), ScalarOf(KeyOf(child), type.children[0].type, conventions).value());
      AppendJson(&child, type.children[1].type, conventions, *map.item_builder());
    }
  } else {
    AppendValue(builder, ScalarOf(*node, type, conventions).value());
  }
}

}  // namespace

// A nested value is checked before it is appended, since a builder cannot take back half of a value.
std::string TryAppendJson(const JsonNode* node, const DataType& type, Conventions conventions,
                          arrow::ArrayBuilder& builder) {
  if (!IsAbsent(node, type) && type.is_text() && !node->is_nested()) {
    Check(static_cast<arrow::StringBuilder&>(builder).Append(node->text));
    return "";
  }
  if (const auto value =
          IsAbsent(node, type) || type.is_nested() ? std::nullopt : ScalarOf(*node, type, conventions)) {
    AppendValue(builder, *value);
    return "";
  }
  std::string problem = CheckJson(node, type, conventions);
  AppendJson(problem.empty() ? node : nullptr, type, conventions, builder);
  return problem;
}

}  // namespace lochan

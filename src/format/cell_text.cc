#include "format/cell_text.h"

#include <arrow/api.h>
#include <arrow/util/base64.h>

#include "base/format.h"
#include "base/text.h"

namespace lochan {
namespace {

constexpr const char* kIntegerKey = "lochan.integer";

}  // namespace

std::shared_ptr<arrow::Field> MarkAsInteger(const arrow::Field& field) {
  return field.WithMetadata(arrow::key_value_metadata({kIntegerKey}, {"true"}));
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      out += {'\\', c};
    } else if (c == '\n') {
      out += "\\n";
    } else if (c == '\r') {
      out += "\\r";
    } else if (c == '\t') {
      out += "\\t";
    } else if (static_cast<unsigned char>(c) < 0x20) {
      out += Format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

CellText::CellText(const arrow::Field& field, Spelling spelling, const DataType* declared)
    : name_(field.name()),
      type_(declared != nullptr ? *declared : FromArrow(*field.type())),
      spelling_(spelling),
      is_json_number_(field.HasMetadata() && field.metadata()->Contains(kIntegerKey)) {
  const arrow::DataType& parent =
      type_.kind == TypeKind::kMap ? *field.type()->field(0)->type() : *field.type();
  for (const auto& child : parent.fields())
    children_.emplace_back(*child, spelling, &type_.children[children_.size()].type);
}

void CellText::WriteDecimalsAsNumbers() {
  is_json_number_ = type_.kind == TypeKind::kDecimal;
  for (CellText& child : children_) child.WriteDecimalsAsNumbers();
}

std::string CellText::Text(const arrow::Array& values, std::int64_t row) const {
  if (type_.is_nested()) {
    std::string json;
    AppendNested(values, row, json);
    return json;
  }
  const Value value = ValueAt(values, row);
  if (type_.is_bytes()) return arrow::util::base64_encode(std::get<std::string>(value));
  // A query's times have microseconds, which a table's TIME lacks.
  if (values.type_id() == arrow::Type::TIME64)
    return FormatValue({.kind = TypeKind::kTime, .flavor = DataType::Flavor::kMicroseconds}, value,
                       Spelling::kIso);
  return FormatValue(type_, value, spelling_);
}

void CellText::AppendJson(const arrow::Array& values, std::int64_t row, std::string& out) const {
  if (values.IsNull(row)) {
    out += "null";
    return;
  }
  const std::string text = Text(values, row);
  const bool finite_float = type_.is_floating() && IsDigit(text.back());
  if (type_.is_nested() || type_.is_integer() || is_json_number_ || finite_float ||
      type_.kind == TypeKind::kBoolean) {
    out += text;
  } else {
    AppendJsonString(text, out);
  }
}

void CellText::AppendNested(const arrow::Array& values, std::int64_t row, std::string& out) const {
  out += type_.kind == TypeKind::kArray ? '[' : '{';
  if (type_.kind == TypeKind::kRow) {
    for (int i = 0; i < std::ssize(children_); ++i) {
      if (i > 0) out += ',';
      AppendJsonString(children_[i].name_, out);
      out += ':';
      children_[i].AppendJson(*static_cast<const arrow::StructArray&>(values).field(i), row, out);
    }
  } else {
    const auto& list = static_cast<const arrow::ListArray&>(values);
    const auto* map = type_.kind == TypeKind::kMap ? &static_cast<const arrow::MapArray&>(values) : nullptr;
    for (std::int64_t entry = list.value_offset(row); entry < list.value_offset(row + 1); ++entry) {
      if (entry > list.value_offset(row)) out += ',';
      if (map != nullptr) {
        AppendJsonString(children_[0].Text(*map->keys(), entry), out);
        out += ':';
      }
      children_.back().AppendJson(map != nullptr ? *map->items() : *list.values(), entry, out);
    }
  }
  out += type_.kind == TypeKind::kArray ? ']' : '}';
}

}  // namespace lochan

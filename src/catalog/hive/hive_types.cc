#include "catalog/hive/hive_types.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace lochan::hive {
namespace {

using enum TypeKind;

// Hive accepts only letters, digits and `_` in a field's name, even in quotes. Spark accepts other names in
// backticks.
std::string FieldName(const std::string& name) {
  if (std::ranges::all_of(name, [](char c) { return IsLetter(c) || IsDigit(c) || c == '_'; })) return name;
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

// Parses Hive's type names. The SQL tokenizer cannot be used, because a field's name may hold spaces and dots
// without quotes.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  DataType Whole() {
    DataType type = Parse(0);
    if (!rest_.empty()) Refuse();
    return type;
  }

 private:
  [[noreturn]] void Refuse() const { Fail(ErrorCode::kUnsupported, "the type {}", Excerpt(text_)); }

  bool Accept(char c) {
    rest_ = Trim(rest_);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(char c) {
    if (!Accept(c)) Refuse();
  }

  std::string_view Until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string Name() {
    if (!Accept('`')) return std::string(Trim(Until(":")));
    std::string name(Until("`"));
    for (Expect('`'); rest_.starts_with('`'); Expect('`')) {
      rest_.remove_prefix(1);
      name += '`';
      name += Until("`");
    }
    return name;
  }

  DataType Parse(int depth) {
    if (depth >= DataType::kMaxDepth) Refuse();
    std::string word = Lower(Trim(Until("<>,(")));
    if (word != "array" && word != "map" && word != "struct") return Simple(word);
    DataType type{word == "array" ? kArray : word == "map" ? kMap : kRow};
    Expect('<');
    do {
      std::string name = type.kind == kArray ? "element" : type.children.empty() ? "key" : "value";
      if (type.kind == kRow) {
        name = Name();
        Expect(':');
      }
      type.children.push_back({std::move(name), Parse(depth + 1)});
    } while (Accept(','));
    Expect('>');
    if (type.kind != kRow && type.children.size() != (type.kind == kMap ? 2U : 1U)) Refuse();
    return type;
  }

  DataType Simple(std::string word) {
    if (Accept('(')) {
      word += Format("({})", Until(")"));
      Expect(')');
    }
    try {
      return ParseType(word);
    } catch (const Error&) {
      Refuse();
    }
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::string HiveTypeOf(const DataType& type, std::string_view time) {
  if (type.is_bytes()) return "binary";
  if (type.is_timestamp()) return "timestamp";
  if (type.kind == kTime) return std::string(time);
  if (type.kind == kDecimal) return Format("decimal({},{})", type.precision, type.scale);
  if (type.kind == kChar && type.precision <= 255) return Format("char({})", type.precision);
  if (type.is_text()) return type.precision <= 65535 ? Format("varchar({})", type.precision) : "string";
  if (!type.is_nested()) return Lower(DataType{type.kind}.ToString());
  std::vector<std::string> children;
  for (const Field& child : type.children)
    children.push_back((type.kind == kRow ? FieldName(child.name) + ":" : "") + HiveTypeOf(child.type, time));
  const std::string inner = Join(children, ",");
  if (type.kind == kArray) return Format("array<{}>", inner);
  if (type.kind == kMap) return Format("map<{}>", inner);
  return Format("struct<{}>", inner);
}

DataType ParseHiveType(std::string_view text) { return Parser(text).Whole(); }

}  // namespace lochan::hive

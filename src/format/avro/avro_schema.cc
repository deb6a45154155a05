#include "format/avro/avro_schema.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/encoding/json.h"
#include "base/text.h"

namespace lochan::avro {
namespace {

using nlohmann::json;

constexpr std::size_t kMaxMembers = 4096;

// In the order of Kind.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"null", "boolean", "int", "long", "float", "double", "bytes", "string",
                                     "fixed", "enum", "record", "array", "map"});

class SchemaParser {
 public:
  std::shared_ptr<const Type> Parse(const json& node, const std::string& space) {
    if (node.is_string()) return Named(node.get<std::string>(), space);
    const auto type = std::make_shared<Type>();
    if (node.is_array()) {
      type->kind = Kind::kUnion;
      for (const json& branch : node) type->members.push_back({Parse(branch, space)});
      return Finish(type);
    }

    const json& inner = node.at("type");
    const auto* const kind =
        inner.is_string() ? std::ranges::find(kKindNames, inner.get<std::string>()) : kKindNames.end();
    type->kind = static_cast<Kind>(kind - kKindNames.begin());
    type->logical = node.value("logicalType", "");
    if (type->logical == "decimal") {
      type->precision = node.value("precision", 0);
      type->scale = node.value("scale", 0);
    }
    if (kind == kKindNames.end()) return Parse(inner, space);
    if (type->kind <= Kind::kString) return Finish(type);
    if (type->kind == Kind::kArray || type->kind == Kind::kMap) {
      type->members.push_back({Parse(node.at(type->kind == Kind::kArray ? "items" : "values"), space)});
      return Finish(type);
    }

    // The rest are the named types: fixed, enum and record.
    const std::string name =
        FullName(node.at("name"), node.contains("namespace") && node["namespace"].is_string()
                                      ? node["namespace"].get<std::string>()
                                      : space);
    if (type->kind == Kind::kFixed) type->size = node.at("size").get<std::uint32_t>();
    if (type->kind == Kind::kEnum) type->symbols = node.value("symbols", std::vector<std::string>());
    if (type->kind == Kind::kRecord) {
      const std::string own_space = name.substr(0, name.contains('.') ? name.rfind('.') : 0);
      for (const json& field : node.at("fields"))
        type->members.push_back(
            {Parse(field.at("type"), own_space), field.at("name"), field.value("field-id", -1)});
    }
    // A name is registered only once its type is complete, so a type that refers to itself is refused.
    return named_[name] = Finish(type);
  }

 private:
  static std::string FullName(const std::string& name, const std::string& space) {
    return name.contains('.') || space.empty() ? name : space + "." + name;
  }

  std::shared_ptr<const Type> Named(const std::string& name, const std::string& space) const {
    const auto kind = static_cast<Kind>(std::ranges::find(kKindNames, name) - kKindNames.begin());
    if (kind <= Kind::kString) return Finish(std::make_shared<Type>(kind));
    for (const std::string& candidate : {FullName(name, space), name}) {
      if (const auto found = named_.find(candidate); found != named_.end()) return found->second;
    }
    Fail(ErrorCode::kCorrupt, "its Avro schema names the type {}, which is unknown or contains itself",
         Excerpt(name));
  }

  static std::shared_ptr<const Type> Finish(const std::shared_ptr<Type>& type) {
    type->is_empty = type->kind == Kind::kNull || type->kind == Kind::kRecord ||
                     (type->kind == Kind::kFixed && type->size == 0);
    for (const Member& member : type->members) {
      type->is_empty = type->is_empty && member.type->is_empty;
      type->depth = std::max(type->depth, member.type->depth + 1);
    }
    if (type->depth > kMaxDepth || type->members.size() > kMaxMembers) {
      Fail(ErrorCode::kCorrupt,
           "its Avro schema nests more than {} deep, or has a record of more than {} fields", kMaxDepth,
           kMaxMembers);
    }
    return type;
  }

  std::map<std::string, std::shared_ptr<const Type>> named_;
};

}  // namespace

std::shared_ptr<const Type> ParseSchema(std::string_view text) {
  try {
    return SchemaParser().Parse(ParseJson(text), "");
  } catch (const json::exception&) {
    Fail(ErrorCode::kCorrupt, "its Avro schema is damaged");
  }
}

}  // namespace lochan::avro

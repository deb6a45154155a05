#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "base/errors.h"

/// Converts an empty std::optional to and from JSON null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& node, const std::optional<T>& value) { node = value ? json(*value) : json(); }
  static void from_json(const json& node, std::optional<T>& value) {
    value = node.is_null() ? std::nullopt : std::optional(node.get<T>());
  }
};

namespace lochan {

/// Parses untrusted JSON. Refuses nesting deeper than 300, so that callers can safely recurse over the
/// result.
inline nlohmann::json ParseJson(std::string_view text) {
  constexpr int kMaxDepth = 300;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string && c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '{' || c == '[')) ++depth;
    if (!in_string && (c == '}' || c == ']')) --depth;
    if (depth > kMaxDepth) Fail(ErrorCode::kCorrupt, "its JSON nests more than {} deep", kMaxDepth);
  }
  return nlohmann::json::parse(text);
}

}  // namespace lochan

#pragma once

#include <variant>

#include "base/encoding/json.h"
#include "base/errors.h"

/// Serializes values as MessagePack, to send them to another process of the same job. They are never stored.

/// Lets Pack() and Unpack() handle a struct, as a list of the given members, each written `it.member`. Use
/// the macro in the struct's namespace.
#define LOCHAN_PACKABLE(Type, ...)                                                                           \
  inline void to_json(nlohmann::json& node, const Type& it) { node = nlohmann::json::array({__VA_ARGS__}); } \
  inline void from_json(const nlohmann::json& node, Type& it) {                                              \
    std::size_t next = 0;                                                                                    \
    std::apply([&](auto&... member) { (node.at(next++).get_to(member), ...); }, std::tie(__VA_ARGS__));      \
  }

namespace lochan {

inline constexpr int kPackedVersion = 4;

template <typename T>
std::string Pack(const T& value) {
  std::string bytes(1, kPackedVersion);
  nlohmann::json::to_msgpack(nlohmann::json(value), bytes);
  return bytes;
}

template <typename T>
T Unpack(std::string_view bytes) {
  try {
    if (bytes.starts_with(kPackedVersion)) return nlohmann::json::from_msgpack(bytes.substr(1)).get<T>();
  } catch (const nlohmann::json::exception&) {
    bytes = {};
  }
  Fail(ErrorCode::kInvalidArgument,
       "A task or its result is damaged, or comes from another release of lochan. Install the same release "
       "on every machine of the job.");
}

}  // namespace lochan

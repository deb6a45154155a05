#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

namespace lochan {

/// The parts of `scheme://user:password@host:port/path?query#fragment`. Only the host has its percent escapes
/// undone.
struct Url {
  std::string scheme;               ///< In lower case.
  std::optional<std::string> user;  ///< Present, though perhaps empty, if there is an `@` before the host.
  std::optional<std::string> password;
  std::string host;  ///< Never empty. An IPv6 address has no brackets, and may end in `%zone`.
  std::optional<std::uint16_t> port;
  std::string path;  ///< At least `/`.
  std::optional<std::string> query;
  std::optional<std::string> fragment;

  bool is_http() const { return scheme == "http" || scheme == "https"; }
};

/// Takes any scheme. The error is a phrase such as "has a bad port". It repeats nothing of `text`, which may
/// hold a password.
std::expected<Url, std::string_view> ParseUrl(std::string_view text);

/// Nothing if a `%` is not followed by two hexadecimal digits, or if the result would hold a zero byte.
std::optional<std::string> PercentDecode(std::string_view text);

/// Escapes all but letters, digits, `-._~` and what is in `kept`.
std::string PercentEncode(std::string_view text, std::string_view kept = "");

/// As `application/x-www-form-urlencoded`, with `+` for a space. Decoding leaves a bad escape as it is.
std::string FormEncode(std::string_view text);
std::string FormDecode(std::string_view text);

}  // namespace lochan

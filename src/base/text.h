#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lochan {

/// Letter case and white space are ASCII's throughout.
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
std::string_view Trim(std::string_view text);
inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);

/// The first few of `parts`, then "and N more".
std::string JoinSome(const std::vector<std::string>& parts, std::size_t most = 5);

/// The number that all of `text` spells, if it does and the number fits.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

bool IsUtf8(std::string_view text);
std::size_t CountCodePoints(std::string_view utf8);
void AppendUtf8(std::string& out, char32_t code_point);

/// 'text' as a SQL literal.
std::string QuoteString(std::string_view text);

/// Users' text for a message: quoted, on one line, and cut short if it is long.
std::string Excerpt(std::string_view text);

/// A whole message for a terminal: control characters other than line ends are spelled out, as `\x1b`.
std::string EscapeControls(std::string_view message);

/// "1 file", "9,384 files".
std::string Counted(std::int64_t count, std::string_view noun);
std::string FormatBytes(std::int64_t bytes);

/// " Did you mean 'x'?" if `name` looks like a typo for one of the candidates; otherwise empty.
std::string Suggest(std::string_view name, const std::vector<std::string>& candidates);

/// The bytes that pairs of hexadecimal digits spell.
std::optional<std::string> DecodeHex(std::string_view digits);

/// Formats sixteen bytes as a UUID, in lower case and with dashes.
std::string FormatUuid(std::string_view bytes);

}  // namespace lochan

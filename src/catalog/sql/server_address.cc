#include "catalog/sql/server_address.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "http/loopback.h"

namespace lochan {
namespace {

constexpr auto kNone = std::string_view::npos;

[[noreturn]] void Refuse(std::string_view problem) {
  Fail(ErrorCode::kInvalidArgument,
       "The catalog's address {}. Write it as SCHEME://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, with %40 "
       "for '@', "
       "%2F for '/', %3F for '?' and %25 for '%' inside a part.",
       problem);
}

std::string Unescape(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      result += text[i];
      continue;
    }
    const std::optional<std::string> byte = DecodeHex(text.substr(i + 1, 2));
    if (!byte || byte->size() != 1 || (*byte)[0] == '\0') Refuse("has a bad percent escape");
    result += *byte;
    i += 2;
  }
  return result;
}

// Returns what follows the first `separator`, and leaves `text` as what is before it.
std::optional<std::string_view> CutAt(std::string_view& text, char separator) {
  const std::size_t position = text.find(separator);
  if (position == kNone) return std::nullopt;
  return std::exchange(text, text.substr(0, position)).substr(position + 1);
}

void ParseHost(std::string_view text, ServerAddress& address) {
  const std::size_t colon = text.rfind(':');
  if (colon != kNone && !text.ends_with(']')) {
    address.port = ParseNumber<std::uint16_t>(text.substr(colon + 1)).value_or(0);
    if (address.port == 0) Refuse("has a bad port");
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (text.empty() || (!bracketed && text.contains(':'))) Refuse("has a bad host");
  address.host = Unescape(bracketed ? text.substr(1, text.size() - 2) : text);
}

std::string Listed(std::span<const std::string_view> words) {
  return Join({words.begin(), words.end()}, ", ");
}

void SetParameter(const std::string& name, const std::string& value, const AddressRules& rules,
                  ServerAddress& address) {
  if (name == "connect_timeout" || name == "socket_timeout") {
    const int seconds = ParseNumber<std::uint16_t>(value).value_or(0);
    if (seconds == 0)
      Fail(ErrorCode::kInvalidArgument,
           "The catalog's parameter '{}' takes a whole number of seconds, from 1 to 65535.", name);
    (name == "connect_timeout" ? address.connect_timeout : address.socket_timeout) =
        std::chrono::seconds(seconds);
  } else if (name == "sslmode") {
    if (!std::ranges::contains(rules.sslmodes, value))
      Fail(ErrorCode::kInvalidArgument, "The catalog's parameter 'sslmode' takes one of: {}.",
           Listed(rules.sslmodes));
    address.sslmode = value;
  } else if (std::ranges::contains(rules.parameters, name)) {
    address.parameters[name] = value;
  } else {
    Fail(ErrorCode::kInvalidArgument,
         "A {} catalog has no parameter {}. It takes connect_timeout, socket_timeout, sslmode, {}.",
         address.scheme, Excerpt(name), Listed(rules.parameters));
  }
}

}  // namespace

std::string ServerAddress::Describe() const {
  return Format("{}://{}{}:{}/{}", scheme, user.empty() ? "" : user + "@",
                host.contains(':') ? "[" + host + "]" : host, port, database);
}

ServerAddress ParseServerAddress(std::string_view url, const AddressRules& rules) {
  const std::size_t scheme_end = url.find("://");
  ServerAddress address{.scheme = std::string(url.substr(0, scheme_end)), .port = rules.default_port};
  std::string_view rest = url.substr(scheme_end + 3);
  if (const std::size_t at = rest.rfind('@'); at != kNone) {
    std::string_view user = std::exchange(rest, rest.substr(at + 1)).substr(0, at);
    // Guessing where such a password ends could put part of it in a message.
    if (user.find_first_of("/?") != kNone) Refuse("has '/' or '?' before an '@'");
    address.password = CutAt(user, ':').transform(Unescape);
    address.user = Unescape(user);
  }
  const std::string_view query = CutAt(rest, '?').value_or("");
  address.database = Unescape(CutAt(rest, '/').value_or(""));
  ParseHost(rest, address);
  if (address.database.empty()) Refuse("names no database");
  for (std::string_view name : Split(query, '&')) {
    if (name.empty()) continue;
    const std::optional<std::string_view> value = CutAt(name, '=');
    if (!value) Refuse("has a parameter without a value");
    SetParameter(Unescape(name), Unescape(*value), rules, address);
  }
  // A host that starts with a slash is the directory of a Unix socket.
  if (address.sslmode.empty() && !IsLoopback(address.host) && !address.host.starts_with('/'))
    address.sslmode = "verify-full";
  return address;
}

}  // namespace lochan

#include "catalog/sql/server_address.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "http/loopback.h"
#include "http/url.h"

namespace lochan {
namespace {

[[noreturn]] void Refuse(std::string_view problem) {
  Fail(ErrorCode::kInvalidArgument,
       "The catalog's address {}. Write it as SCHEME://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, with %40 "
       "for '@', %2F for '/', %3F for '?' and %25 for '%' inside a part.",
       problem);
}

std::string Unescape(std::string_view text) {
  const std::optional<std::string> decoded = PercentDecode(text);
  if (!decoded) Refuse("has a bad percent escape");
  return *decoded;
}

// A database's address allows more than a URL does: '#' anywhere, '@' in the user and the password, and the
// directory of a Unix socket as the host.
Url ParseDatabaseUrl(std::string_view text) {
  if (!text.contains("://")) Refuse("has no '://'");
  const std::size_t user_start = text.find("://") + 3;
  const std::size_t host_start = text.contains('@') ? text.rfind('@') + 1 : user_start;
  // Guessing where such a password ends could put part of it in a message.
  if (text.find_first_of("/?", user_start) < host_start) Refuse("has '/' or '?' before an '@'");
  std::string plain(text);
  std::string socket_directory;
  if (EqualsIgnoreCase(text.substr(host_start, 3), "%2F")) {
    socket_directory = text.substr(host_start, text.find_first_of(":/?", host_start) - host_start);
    plain.replace(host_start, socket_directory.size(), "localhost");
  }
  for (std::size_t i = plain.size(); i-- > 0;) {
    if (plain[i] == '#') plain.replace(i, 1, "%23");
    if (plain[i] == '@' && i + 1 < host_start) plain.replace(i, 1, "%40");
  }
  std::expected<Url, std::string_view> url = ParseUrl(plain);
  if (!url) Refuse(url.error());
  if (url->port == 0) Refuse("has a bad port");
  if (!socket_directory.empty()) url->host = Unescape(socket_directory);
  return *url;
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
  const Url parts = ParseDatabaseUrl(url);
  ServerAddress address{.scheme = parts.scheme,
                        .user = Unescape(parts.user.value_or("")),
                        .password = parts.password.transform(Unescape),
                        .host = parts.host,
                        .port = parts.port.value_or(rules.default_port),
                        .database = Unescape(parts.path.substr(1))};
  if (address.database.empty()) Refuse("names no database");
  const std::string query = parts.query.value_or("");
  for (const std::string_view parameter : Split(query, '&')) {
    if (parameter.empty()) continue;
    const std::size_t equals = parameter.find('=');
    if (equals == std::string_view::npos) Refuse("has a parameter without a value");
    SetParameter(Unescape(parameter.substr(0, equals)), Unescape(parameter.substr(equals + 1)), rules,
                 address);
  }
  // A host that starts with a slash is the directory of a Unix socket.
  if (address.sslmode.empty() && !IsLoopback(address.host) && !address.host.starts_with('/'))
    address.sslmode = "verify-full";
  return address;
}

}  // namespace lochan

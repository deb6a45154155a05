#pragma once

#include <arpa/inet.h>

#include <string>

#include "base/text.h"
#include "http/url.h"

namespace lochan {

/// Whether it is `localhost`, or a loopback address in numbers, without brackets. No name is looked up.
inline bool IsLoopback(const std::string& host) {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1) return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return EqualsIgnoreCase(host, "localhost");
}

/// Whether requests to the URL would cross a network unencrypted.
inline bool IsExposed(std::string_view url) {
  const auto parsed = ParseUrl(url);
  return parsed && parsed->scheme == "http" && !IsLoopback(parsed->host);
}

}  // namespace lochan

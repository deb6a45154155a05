#include "http/url.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "base/format.h"
#include "base/text.h"

namespace lochan {
namespace {

using CurlText = std::unique_ptr<char, void (*)(void*)>;

std::optional<std::string> PartOf(const CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_GET_EMPTY) != CURLUE_OK) return std::nullopt;
  return CurlText(text, curl_free).get();
}

std::string_view ProblemOf(CURLUcode code) {
  if (code == CURLUE_BAD_PORT_NUMBER) return "has a bad port";
  if (code == CURLUE_NO_HOST || code == CURLUE_BAD_HOSTNAME || code == CURLUE_BAD_IPV6)
    return "has a bad host";
  return "is not a URL";
}

// Leaves a bad escape as it is.
std::string UndoEscapes(const std::string& text) {
  int size = 0;
  const CurlText bytes(curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size),
                       curl_free);
  if (!bytes) throw std::bad_alloc();
  return {bytes.get(), static_cast<std::size_t>(size)};
}

}  // namespace

std::expected<Url, std::string_view> ParseUrl(std::string_view text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (!parsed) throw std::bad_alloc();
  if (text.contains('\0')) return std::unexpected(ProblemOf(CURLUE_MALFORMED_INPUT));
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, std::string(text).c_str(),
                                      CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS | CURLU_ALLOW_SPACE);
  if (code != CURLUE_OK) return std::unexpected(ProblemOf(code));
  const auto part = [&](CURLUPart which) { return PartOf(parsed.get(), which); };
  Url url{.scheme = part(CURLUPART_SCHEME).value_or(""),
          .user = part(CURLUPART_USER),
          .password = part(CURLUPART_PASSWORD),
          .host = part(CURLUPART_HOST).value_or(""),
          .port = part(CURLUPART_PORT).and_then(ParseNumber<std::uint16_t>),
          .path = part(CURLUPART_PATH).value_or("/"),
          .query = part(CURLUPART_QUERY),
          .fragment = part(CURLUPART_FRAGMENT)};
  // libcurl takes one to three slashes, and so would find the host `db` in `mysql:///db`.
  const std::string_view after_scheme = text.substr(url.scheme.size());
  if (url.host.empty() || !after_scheme.starts_with("://") || after_scheme.starts_with(":///"))
    return std::unexpected(ProblemOf(CURLUE_NO_HOST));
  if (url.host.starts_with('[')) url.host = url.host.substr(1, url.host.size() - 2);
  if (const std::optional<std::string> zone = part(CURLUPART_ZONEID)) url.host += "%" + *zone;
  return url;
}

std::optional<std::string> PercentDecode(std::string_view text) {
  std::string decoded = UndoEscapes(std::string(text));
  // Each good escape shortens the text by two characters.
  const bool all_good = std::ssize(text) - std::ssize(decoded) == 2 * std::ranges::count(text, '%');
  if (!all_good || decoded.contains('\0')) return std::nullopt;
  return decoded;
}

std::string PercentEncode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain =
        IsLetter(c) || IsDigit(c) || std::string_view("-._~").contains(c) || kept.contains(c);
    encoded += is_plain ? std::string(1, c) : Format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

// Request signatures cover this spelling. libcurl's differs from it in ' ', '*' and '~'.
std::string FormEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (IsLetter(c) || IsDigit(c) || std::string_view(".-*_").contains(c)) {
      encoded += c;
    } else {
      encoded += c == ' ' ? "+" : Format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string FormDecode(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return UndoEscapes(spaced);
}

}  // namespace lochan

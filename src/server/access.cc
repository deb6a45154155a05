#include "server/access.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>

#include "base/errors.h"
#include "base/text.h"
#include "server/failure.h"

namespace lochan::server {
namespace {

constexpr std::size_t kShortestToken = 16;

// A web page can make a browser send requests here, even under a name of the page's own.
void RefuseBrowsers(const Request& request) {
  std::string host = request.header("Host");
  host = host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  const std::string site = request.header("Sec-Fetch-Site");
  if (IsLoopback(host) && request.header("Origin").empty() && (site.empty() || site == "none")) return;
  throw Failure(403,
                "A server without tokens answers only programs that address it as localhost, and no web "
                "page. Start it with --token-file.");
}

}  // namespace

Access::Digest Access::DigestOf(std::string_view token) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

// No message repeats a line.
Access::Access(const std::string& token_file) {
  if (token_file.empty()) return;
  std::ifstream file(token_file);
  std::string text;
  for (int line = 1; std::getline(file, text); ++line) {
    std::string token;
    std::string rights;
    std::string rest;
    std::istringstream(text) >> token >> rights >> rest;
    if (token.empty() || token.starts_with('#')) continue;
    const auto refuse = [&](std::string_view why) {
      Fail(ErrorCode::kInvalidArgument, "Line {} of {} {}.", line, token_file, why);
    };
    if ((rights != "read-only" && rights != "read-write") || (!rest.empty() && !rest.starts_with('#')))
      refuse("is not a token and then read-only or read-write. Mend it");
    if (token.size() < kShortestToken)
      refuse(std::format("has a token that could be guessed. Use {} characters or more", kShortestToken));
    if (std::ranges::contains(tokens_, DigestOf(token), &std::pair<Digest, Caller>::first))
      refuse("repeats a token. Remove it");
    tokens_.emplace_back(DigestOf(token), Caller{line, rights == "read-write"});
  }
  if (!file.eof())
    Fail(ErrorCode::kInvalidArgument, "Cannot read the token file {}. Check its path and permissions.",
         token_file);
  if (tokens_.empty())
    Fail(ErrorCode::kInvalidArgument, "{} has no token. Add a line: TOKEN read-write.", token_file);
}

// Digests have one length, and all are compared, so the time taken tells nothing of a token.
Caller Access::Admit(const Request& request) const {
  if (tokens_.empty()) {
    RefuseBrowsers(request);
    return {.may_write = true};
  }
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header = request.header("Authorization");
  if (!EqualsIgnoreCase(header.substr(0, kScheme.size()), kScheme))
    throw Failure(401, "The request has no bearer token.");
  const Digest given = DigestOf(Trim(std::string_view(header).substr(kScheme.size())));
  std::optional<Caller> found;
  for (const auto& [digest, caller] : tokens_) {
    if (CRYPTO_memcmp(digest.data(), given.data(), given.size()) == 0) found = caller;
  }
  if (!found) throw Failure(401, "The token is not one of this catalog's.");
  return *found;
}

}  // namespace lochan::server

#include "server/access.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "server/failure.h"
#include "storage/local/local_file.h"

namespace lochan::server {
namespace {

constexpr std::size_t kShortestToken = 16;

// Writes a temporary file and links it into place, so that servers that start together read the same complete
// token.
void MakeTokenUnlessThere(const std::string& path) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::string temporary = path + ".XXXXXX";
  const int fd = mkstemp(temporary.data());  // Only its owner can read it.
  if (fd < 0) FailWithErrno("create", path);
  const std::string token = Format("{:016x}{:016x}{:016x}\n", RandomBits(), RandomBits(), RandomBits());
  const bool made = write(fd, token.data(), token.size()) == std::ssize(token) && fsync(fd) == 0 &&
                    (link(temporary.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int cause = errno;
  close(fd);
  unlink(temporary.c_str());
  errno = cause;
  if (!made) FailWithErrno("create", path);
}

std::string OwnToken() {
  const std::string path = OwnTokenFile();
  MakeTokenUnlessThere(path);
  std::string token;
  std::ifstream(path) >> token;
  if (struct stat status{}; stat(path.c_str(), &status) != 0 || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 ||
                            token.size() < kShortestToken) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is damaged, or others can read it. Delete it to get a new token, or pass --token-file.", path);
  }
  return token;
}

}  // namespace

std::string OwnTokenFile() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state == '/')
    return Format("{}/lochan/serve.token", state);
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/')
    return Format("{}/.local/state/lochan/serve.token", home);
  Fail(ErrorCode::kInvalidArgument, "There is no HOME to keep the server's token in. Pass --token-file.");
}

Access::Digest Access::DigestOf(std::string_view token) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

// No message quotes a line of the file, since it may hold a token.
Access::Access(const std::string& token_file) {
  if (token_file.empty()) {
    tokens_.emplace_back(DigestOf(OwnToken()), Caller{1, true});
    return;
  }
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
      refuse(Format("has a token that could be guessed. Use {} characters or more", kShortestToken));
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

// Compares fixed-length digests, and all of them, so that the time taken reveals nothing about a token.
Caller Access::Admit(const Request& request) const {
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

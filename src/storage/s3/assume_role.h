#pragma once

#include <functional>
#include <string>

#include "options/options.h"

/// Temporary credentials from STS. This code is linked only into the server's module.
namespace lochan {

struct TemporaryKeys {
  Options::Map options;  ///< The keys and the store's address, as the options `s3.*`.
  std::int64_t expires_millis = 0;
};

enum class Rights : std::uint8_t { kRead, kWrite };

/// Gets keys from STS that reach one directory and nothing else. Thread-safe.
using KeyIssuer = std::function<TemporaryKeys(const std::string& directory, Rights rights)>;

/// `options` holds the credentials with which to assume `role`. If `endpoint` is empty, STS is reached at the
/// store's endpoint, or at Amazon's if the store has none.
KeyIssuer MakeKeyIssuer(const Options& options, std::string role, const std::string& endpoint, int seconds);

/// Refuses a directory that a policy cannot name.
void CheckPolicyCanName(const std::string& directory);

}  // namespace lochan

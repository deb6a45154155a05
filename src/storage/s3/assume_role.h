#pragma once

#include <functional>
#include <string>

#include "options/options.h"

/// Only the server's module has these.
namespace lochan {

struct TemporaryKeys {
  Options::Map options;  ///< The keys and the store's address, as the options `s3.*`.
  std::int64_t expires_millis = 0;
};

enum class Rights : std::uint8_t { kRead, kWrite };

/// Gets keys from STS that reach one directory and nothing else. Thread-safe.
using KeyIssuer = std::function<TemporaryKeys(const std::string& directory, Rights rights)>;

/// `options` has the keys that assume `role`. Without `endpoint`, STS is at the store's, or is Amazon's.
KeyIssuer MakeKeyIssuer(const Options& options, std::string role, const std::string& endpoint, int seconds);

/// Refuses a directory that a policy cannot name.
void CheckPolicyCanName(const std::string& directory);

}  // namespace lochan

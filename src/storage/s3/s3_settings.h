#pragma once

#include <string>

#include "options/options.h"
#include "storage/s3/s3_storage.h"

namespace lochan {

struct AwsIdentity;

/// How to reach an object store, from the options and the environment.
struct S3Settings {
  std::string endpoint;  ///< A URL; empty for Amazon's.
  std::string region;    ///< Empty for the SDK's choice.
  bool path_style = false;
  std::string access_key;  ///< Empty for the SDK's credential chain.
  std::string secret_key;
  std::string session_token;
  int max_attempts = 1;
  std::int64_t timeout_millis = 0;

  static S3Settings From(StoreKind kind, const Options& options);
};

AwsIdentity IdentityOf(const S3Settings& settings, const Options& options);

}  // namespace lochan

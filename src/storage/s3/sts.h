#pragma once

#include <aws/core/auth/AWSCredentials.h>

#include <map>

#include "base/tasks/context.h"

namespace lochan {

/// One call of Amazon's token service.
struct StsCall {
  std::string endpoint;  ///< Empty for the one that the AWS variables name, or else the region's.
  std::string region;
  std::map<std::string, std::string> parameters;  ///< With `Action` and `RoleArn`.
  Aws::Auth::AWSCredentials caller;               ///< Empty for a call that is not signed.
};

/// The temporary credentials that it gives. The error of a failure completes "Cannot get credentials: ...",
/// and quotes nothing of the reply but its code.
Aws::Auth::AWSCredentials CallSts(const StsCall& call, const Context& context);

}  // namespace lochan

#pragma once

#include <aws/core/auth/AWSCredentials.h>

#include "storage/renewed.h"

namespace lochan {

/// What lochan's options say of who calls AWS. Each part may be empty.
struct AwsIdentity {
  Aws::Auth::AWSCredentials keys;
  std::string profile;
  std::string role;
  std::string external_id;
  std::string region;
};

using AwsCredentials = Renewed<Aws::Auth::AWSCredentials>;

/// Looks where the AWS tools do: variables, a web identity, the profile, the container and the machine. The
/// credentials are empty if none of those is set up; one that is set up and fails is an error.
///
/// The SDK's own chain would pass over such a failure, and go on as someone else. It also needs threads,
/// which a forked process lacks, and forgets good credentials when a renewal fails.
std::shared_ptr<AwsCredentials> FindAwsCredentials(AwsIdentity identity, const Context& context);

/// The region of AWS_REGION, or of the profile. Empty if there is none.
std::string FindAwsRegion(const std::string& profile);

}  // namespace lochan

#include "storage/s3/aws_identity.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/config/AWSConfigFileProfileConfigLoader.h>

#include "base/process.h"
#include "base/text.h"
#include "storage/s3/s3_connection.h"
#include "storage/s3/sts.h"

namespace lochan {
namespace {

using Aws::Auth::AWSCredentials;

// A profile's sections in the two files, as they are now: another tool may have rotated its keys.
class AwsProfile {
 public:
  explicit AwsProfile(const std::string& name) {
    for (const bool is_config : {false, true}) {
      Aws::Config::AWSConfigFileProfileConfigLoader file(
          is_config ? Aws::Auth::GetConfigProfileFilename()
                    : Aws::Auth::ProfileConfigFileAWSCredentialsProvider::GetCredentialsProfileFilename(),
          is_config);
      if (file.Load() && file.GetProfiles().contains(name)) sections_.push_back(file.GetProfiles().at(name));
    }
  }

  bool exists() const { return !sections_.empty(); }

  std::string operator[](const char* key) const {
    for (const Aws::Config::Profile& section : sections_) {
      if (std::string value = section.GetValue(key); !value.empty()) return value;
    }
    return "";
  }

 private:
  std::vector<Aws::Config::Profile> sections_;
};

AWSCredentials FromVariables() {
  return {Environment("AWS_ACCESS_KEY_ID"), Environment("AWS_SECRET_ACCESS_KEY"),
          Environment("AWS_SESSION_TOKEN")};
}

AWSCredentials Required(AWSCredentials credentials, std::string_view source, std::string_view remedy) {
  if (!credentials.IsEmpty()) return credentials;
  Fail(ErrorCode::kPermissionDenied, "Cannot get AWS credentials: {} gave none. {}", source, remedy);
}

// Empty unless the variables of ECS or EKS are set.
AWSCredentials FromContainer() {
  const std::string relative = Environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string full = Environment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (relative.empty() && full.empty()) return {};
  Aws::Auth::GeneralHTTPCredentialsProvider provider(relative, full,
                                                     Environment("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
                                                     Environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
  if (!provider.IsValid()) {
    Fail(ErrorCode::kPermissionDenied,
         "Cannot get AWS credentials: the container's address or token is unusable. Check the variables "
         "AWS_CONTAINER_*.");
  }
  const AWSCredentials credentials = provider.GetAWSCredentials();
  if (!credentials.IsEmpty()) return credentials;
  throw Transient({ErrorCode::kIo,
                   "Cannot get AWS credentials: the container's agent gave none. Check the task's role."});
}

AWSCredentials FromMachine() {
  if (EqualsIgnoreCase(Environment("AWS_EC2_METADATA_DISABLED"), "true")) return {};
  return Aws::Auth::InstanceProfileCredentialsProvider().GetAWSCredentials();
}

class AwsChain {
 public:
  AwsChain(AwsIdentity identity, const Context& context)
      : identity_(std::move(identity)), context_(context) {}

  AwsCredentials::Issued operator()() {
    if (identity_.role.empty() && !identity_.external_id.empty())
      Fail(ErrorCode::kInvalidArgument, "'s3.role-external-id' would not be used. Set 's3.role-arn' too.");
    StartSdk();
    AWSCredentials found = Find();
    if (!identity_.role.empty()) {
      found = Assume({{"RoleArn", identity_.role}, {"ExternalId", identity_.external_id}},
                     Required(found, "the machine",
                              "A role is assumed with other credentials: set AWS_PROFILE, or keys."));
    }
    if (found.IsEmpty() && has_found_)
      throw Transient({ErrorCode::kIo, "Cannot renew the AWS credentials: their source gave none."});
    has_found_ = !found.IsEmpty();
    return {found, found.GetExpiration().Millis()};
  }

 private:
  AWSCredentials Find() const {
    if (!identity_.keys.IsEmpty()) return identity_.keys;
    if (!identity_.profile.empty()) return FromNamedProfile(identity_.profile, 0);
    if (const AWSCredentials keys = FromVariables(); !keys.GetAWSAccessKeyId().empty()) return keys;
    if (const std::string name = Aws::Auth::GetConfigProfileName(); name != "default")
      return FromNamedProfile(name, 0);
    if (const AWSCredentials keys = FromWebIdentity(); !keys.IsEmpty()) return keys;
    if (const AWSCredentials keys = FromProfile("default", 0); !keys.IsEmpty()) return keys;
    if (const AWSCredentials keys = FromContainer(); !keys.IsEmpty()) return keys;
    return FromMachine();
  }

  AWSCredentials FromWebIdentity() const {
    const std::string file = Environment("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (file.empty()) return {};
    return AssumeByToken(
        {{"RoleArn", Environment("AWS_ROLE_ARN")}, {"RoleSessionName", Environment("AWS_ROLE_SESSION_NAME")}},
        file);
  }

  // A profile that has only settings, such as a region, leaves the credentials to the platform.
  AWSCredentials FromNamedProfile(const std::string& name, int depth) const {
    if (name != "default" && !AwsProfile(name).exists()) {
      Fail(ErrorCode::kInvalidArgument,
           "There is no AWS profile {} in {} or the credentials file. Check its name.", Excerpt(name),
           Aws::Auth::GetConfigProfileFilename());
    }
    AWSCredentials found = FromProfile(name, depth);
    if (found.IsEmpty() && depth == 0) found = FromWebIdentity();
    if (found.IsEmpty() && depth == 0) found = FromContainer();
    if (found.IsEmpty() && depth == 0) found = FromMachine();
    return Required(found, "the profile " + name, "Give it keys, a role or a login.");
  }

  AWSCredentials FromProfile(const std::string& name, int depth) const {
    const AwsProfile profile(name);
    AWSCredentials keys(profile["aws_access_key_id"], profile["aws_secret_access_key"],
                        profile["aws_session_token"]);
    // A source profile's keys come before its role, which lets a profile be its own source.
    if (!keys.IsEmpty() && (depth > 0 || profile["role_arn"].empty())) return keys;
    if (!profile["role_arn"].empty()) return FromRoleOf(name, profile, depth);
    if (!profile["sso_session"].empty() || !profile["sso_start_url"].empty())
      return Required(Aws::Auth::SSOCredentialsProvider(name).GetAWSCredentials(), "the login of " + name,
                      "Run `aws sso login`.");
    if (!profile["login_session"].empty())
      Fail(ErrorCode::kUnsupported,
           "lochan cannot use `aws login`, as the profile {} does. Give it a credential_process that runs "
           "`aws configure export-credentials`.",
           name);
    if (const std::string command = profile["credential_process"]; !command.empty())
      return Required(Aws::Auth::GetCredentialsFromProcess(command), "the credential_process of " + name,
                      "Run it by hand.");
    return {};
  }

  AWSCredentials FromRoleOf(const std::string& name, const AwsProfile& profile, int depth) const {
    constexpr int kLongestChain = 8;
    if (depth > kLongestChain)
      Fail(ErrorCode::kInvalidArgument,
           "The source_profile of the AWS profile {} leads in a circle. Correct it.", name);
    if (!profile["mfa_serial"].empty()) {
      Fail(ErrorCode::kUnsupported,
           "lochan cannot ask for the MFA code of the AWS profile {}. Export its credentials with `aws "
           "configure export-credentials`.",
           name);
    }
    Parameters role = {{"RoleArn", profile["role_arn"]},
                       {"RoleSessionName", profile["role_session_name"]},
                       {"DurationSeconds", profile["duration_seconds"]}};
    if (const std::string file = profile["web_identity_token_file"]; !file.empty())
      return AssumeByToken(role, file);
    role["ExternalId"] = profile["external_id"];
    const std::string source = profile["credential_source"];
    AWSCredentials caller;
    if (!profile["source_profile"].empty()) caller = FromNamedProfile(profile["source_profile"], depth + 1);
    if (source == "Environment") caller = FromVariables();
    if (source == "EcsContainer") caller = FromContainer();
    if (source == "Ec2InstanceMetadata") caller = FromMachine();
    return Assume(role, Required(caller, "the source of the profile " + name,
                                 "Check its source_profile or credential_source."));
  }

  using Parameters = std::map<std::string, std::string>;

  // The platform replaces the token's file from time to time, so it is read for each call.
  AWSCredentials AssumeByToken(Parameters role, const std::string& file) const {
    role["Action"] = "AssumeRoleWithWebIdentity";
    role["WebIdentityToken"] = Trim(ReadLocalFile(file, "the web identity token"));
    return Assume(std::move(role), {});
  }

  AWSCredentials Assume(Parameters role, const AWSCredentials& caller) const {
    role.emplace("Action", "AssumeRole");
    if (role["RoleSessionName"].empty()) role["RoleSessionName"] = "lochan";
    const std::string region = identity_.region.empty() ? FindAwsRegion(identity_.profile) : identity_.region;
    try {
      return CallSts({"", region.empty() ? "us-east-1" : region, role, caller}, context_);
    } catch (const Error& error) {
      throw Reworded(error, error.code(),
                     Format("Cannot assume the role {}: {}. Check the role and whom it trusts.",
                            Excerpt(role["RoleArn"]), error.what()));
    }
  }

  AwsIdentity identity_;
  Context context_;
  bool has_found_ = false;
};

}  // namespace

std::shared_ptr<AwsCredentials> FindAwsCredentials(AwsIdentity identity, const Context& context) {
  return std::make_shared<AwsCredentials>(AwsChain(std::move(identity), context), context);
}

std::string FindAwsRegion(const std::string& profile) {
  for (const char* variable : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
    if (std::string region = Environment(variable); !region.empty()) return region;
  }
  StartSdk();
  return AwsProfile(profile.empty() ? Aws::Auth::GetConfigProfileName() : profile)["region"];
}

}  // namespace lochan

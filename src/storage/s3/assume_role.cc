#include "storage/s3/assume_role.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "storage/s3/s3_connection.h"

namespace lochan {
namespace {

using nlohmann::json;

// No condition can narrow the listing of open uploads, which recovery needs. It shows names, and no data.
std::string PolicyFor(const std::string& role, const std::string& directory, Rights rights) {
  const std::string_view partition = role.starts_with("arn:aws") ? Split(role, ':')[1] : "aws";
  const std::string bucket = std::format("arn:{}:s3:::{}", partition, BucketOf(directory));
  const std::string key = KeyOf(directory);
  json statements = json::array();
  const auto allow = [&](const std::vector<std::string>& actions, const std::string& resource) {
    statements.push_back({{"Effect", "Allow"}, {"Action", actions}, {"Resource", json::array({resource})}});
  };
  allow({"s3:ListBucket"}, bucket);
  statements.back()["Condition"]["StringLike"]["s3:prefix"] = json::array({key + "/*"});
  allow({"s3:GetObject"}, std::format("{}/{}/*", bucket, key));
  // Some clients ask whether the directory is an object.
  allow({"s3:GetObject"}, std::format("{}/{}", bucket, key));
  if (rights == Rights::kWrite) {
    allow({"s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload", "s3:ListMultipartUploadParts"},
          std::format("{}/{}/*", bucket, key));
    allow({"s3:ListBucketMultipartUploads"}, bucket);
  }
  return json{{"Version", "2012-10-17"}, {"Statement", statements}}.dump();
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> OwnKeys(const S3Settings& settings) {
  if (settings.access_key.empty()) return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(settings.access_key, settings.secret_key,
                                                                   settings.session_token);
}

}  // namespace

void CheckPolicyCanName(const std::string& directory) {
  if (directory.find_first_of("*?$") == std::string::npos) return;
  Fail(ErrorCode::kInvalidArgument,
       "Credentials cannot be limited to {}, since '*', '?' and '$' are special in a policy. Use a path "
       "without them.",
       Excerpt(directory));
}

KeyIssuer MakeKeyIssuer(const Options& options, std::string role, std::string endpoint, int seconds) {
  const S3Settings settings = S3Settings::From(StoreKind::kS3, options);
  StartSdk();
  Aws::STS::STSClientConfiguration config({.shouldDisableIMDS = true});
  if (!settings.region.empty()) config.region = settings.region;
  config.endpointOverride = endpoint.empty() ? settings.endpoint : std::move(endpoint);
  if (const char* bundle = std::getenv("AWS_CA_BUNDLE")) config.caFile = bundle;
  config.connectTimeoutMs = config.requestTimeoutMs = 10'000;
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(2);
  config.allowSystemProxy = true;
  const auto client = std::make_shared<Aws::STS::STSClient>(OwnKeys(settings), nullptr, config);

  // Hadoop has a name of its own for the region.
  Options::Map address = {{"s3.region", config.region},
                          {"s3.endpoint.region", config.region},
                          {"s3.path-style-access", settings.path_style ? "true" : "false"}};
  if (!settings.endpoint.empty()) address.emplace("s3.endpoint", settings.endpoint);

  return [client, address, seconds, role = std::move(role)](const std::string& directory, Rights rights) {
    CheckPolicyCanName(directory);
    Aws::STS::Model::AssumeRoleRequest request;
    request.SetRoleArn(role);
    request.SetRoleSessionName(rights == Rights::kWrite ? "lochan-write" : "lochan-read");
    request.SetDurationSeconds(seconds);
    request.SetPolicy(PolicyFor(role, directory, rights));
    const auto outcome = client->AssumeRole(request);
    // STS's own sentence could quote a key.
    if (!outcome.IsSuccess() || outcome.GetResult().GetCredentials().GetSessionToken().empty()) {
      const int status = outcome.IsSuccess() ? 200 : FailureStatus(outcome);
      Fail(ErrorCode::kIo,
           "Cannot get credentials for {}: {}. Check the server's --vend-role, --sts-endpoint and own keys.",
           directory,
           status <= 0 ? "STS did not answer"
                       : std::format("STS answered {} {}", status,
                                     status == 200 ? "without any" : outcome.GetError().GetExceptionName()));
    }
    const Aws::STS::Model::Credentials& given = outcome.GetResult().GetCredentials();
    TemporaryKeys keys{address, given.GetExpiration().Millis()};
    keys.options.insert({{"s3.access-key", given.GetAccessKeyId()},
                         {"s3.secret-key", given.GetSecretAccessKey()},
                         {"s3.session.token", given.GetSessionToken()}});
    return keys;
  };
}

}  // namespace lochan

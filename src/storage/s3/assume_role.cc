#include "storage/s3/assume_role.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/signer/AWSAuthV4Signer.h>
#include <aws/core/client/AWSErrorMarshaller.h>
#include <aws/core/client/AWSXmlClient.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/utils/xml/XmlSerializer.h>
#include <aws/sts/model/AssumeRoleRequest.h>
#include <aws/sts/model/AssumeRoleResult.h>

#include <cstdlib>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "http/url.h"
#include "storage/s3/s3_connection.h"

namespace lochan {
namespace {

using nlohmann::json;

// A session policy that allows access to `directory` alone. The exception is a writer's listing of open
// uploads, which recovery needs and no condition can limit to a prefix. That listing shows names, but no
// data.
std::string PolicyFor(const std::string& role, const std::string& directory, Rights rights) {
  const std::string_view partition = role.starts_with("arn:aws") ? Split(role, ':')[1] : "aws";
  const std::string bucket = Format("arn:{}:s3:::{}", partition, BucketOf(directory));
  const std::string key = KeyOf(directory);
  json statements = json::array();
  const auto allow = [&](const std::vector<std::string>& actions, const std::string& resource) {
    statements.push_back({{"Effect", "Allow"}, {"Action", actions}, {"Resource", json::array({resource})}});
  };
  allow({"s3:ListBucket", "s3:ListBucketVersions"}, bucket);
  statements.back()["Condition"]["StringLike"]["s3:prefix"] = json::array({key + "/*"});
  allow({"s3:GetObject", "s3:GetObjectVersion"}, Format("{}/{}/*", bucket, key));
  // Some clients ask whether the directory is an object.
  allow({"s3:GetObject"}, Format("{}/{}", bucket, key));
  if (rights == Rights::kWrite) {
    allow({"s3:PutObject", "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:AbortMultipartUpload",
           "s3:ListMultipartUploadParts"},
          Format("{}/{}/*", bucket, key));
    allow({"s3:ListBucketMultipartUploads"}, bucket);
  }
  return json{{"Version", "2012-10-17"}, {"Statement", statements}}.dump();
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> OwnKeys(const S3Settings& settings) {
  if (settings.access_key.empty()) return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(settings.access_key, settings.secret_key,
                                                                   settings.session_token);
}

// Replaces the SDK's STS client, which signs the path `/` as `//` once StartSdk() has told the SDK to
// preserve the slashes in object keys.
class StsClient final : public Aws::Client::AWSXMLClient {
 public:
  StsClient(const S3Settings& settings, const Aws::Client::ClientConfiguration& config,
            const std::string& url)
      : AWSXMLClient(config,
                     std::make_shared<Aws::Client::AWSAuthV4Signer>(
                         OwnKeys(settings), "sts", config.region,
                         Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Always, /*urlEscapePath=*/false),
                     std::make_shared<Aws::Client::XmlErrorMarshaller>()),
        uri_(url) {}

  Aws::Client::XmlOutcome Send(const Aws::STS::Model::AssumeRoleRequest& request) const {
    return MakeRequest(uri_, request, Aws::Http::HttpMethod::HTTP_POST);
  }

 private:
  const Aws::Http::URI uri_;
};

std::string UrlOf(std::string endpoint, const std::string& region) {
  if (endpoint.empty())
    return Format("https://sts.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  if (const auto url = ParseUrl(endpoint); !url || !url->is_http() || endpoint.contains('@'))
    Fail(ErrorCode::kInvalidArgument, "--sts-endpoint takes a URL without credentials: https://HOST.");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

}  // namespace

void CheckPolicyCanName(const std::string& directory) {
  if (directory.find_first_of("*?$") == std::string::npos) return;
  Fail(ErrorCode::kInvalidArgument,
       "Credentials cannot be limited to {}, since '*', '?' and '$' are special in a policy. Use a path "
       "without them.",
       Excerpt(directory));
}

KeyIssuer MakeKeyIssuer(const Options& options, std::string role, const std::string& endpoint, int seconds) {
  const S3Settings settings = S3Settings::From(StoreKind::kS3, options);
  StartSdk();
  Aws::Client::ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  if (!settings.region.empty()) config.region = settings.region;
  config.disableExpectHeader = true;
  if (const char* bundle = std::getenv("AWS_CA_BUNDLE")) config.caFile = bundle;
  config.connectTimeoutMs = config.requestTimeoutMs = 10'000;
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(2);
  config.allowSystemProxy = true;
  const auto client = std::make_shared<const StsClient>(
      settings, config, UrlOf(endpoint.empty() ? settings.endpoint : endpoint, config.region));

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

    const Aws::Client::XmlOutcome outcome = client->Send(request);
    const Aws::STS::Model::Credentials given =
        outcome.IsSuccess() ? Aws::STS::Model::AssumeRoleResult(outcome.GetResult()).GetCredentials()
                            : Aws::STS::Model::Credentials();
    // The error leaves out STS's own message, which could quote a key.
    if (given.GetSessionToken().empty()) {
      const int status = FailureStatus(outcome);
      std::string cause;
      if (outcome.IsSuccess()) {
        cause = "the answer of STS has none";
      } else if (status <= 0) {
        cause = "STS did not answer";
      } else {
        cause = Format("STS answered {} {}", status, outcome.GetError().GetExceptionName());
      }
      Fail(ErrorCode::kIo,
           "Cannot get credentials for {}: {}. Check the server's --vend-role, --sts-endpoint and own keys.",
           directory, cause);
    }

    TemporaryKeys keys{address, given.GetExpiration().Millis()};
    keys.options.insert({{"s3.access-key", given.GetAccessKeyId()},
                         {"s3.secret-key", given.GetSecretAccessKey()},
                         {"s3.session.token", given.GetSessionToken()}});
    return keys;
  };
}

}  // namespace lochan

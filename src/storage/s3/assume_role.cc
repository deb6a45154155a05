#include "storage/s3/assume_role.h"

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "http/url.h"
#include "options/store_options.h"
#include "storage/s3/aws_identity.h"
#include "storage/s3/s3_connection.h"
#include "storage/s3/sts.h"

namespace lochan {
namespace {

using nlohmann::json;

// A session policy that allows access to `directory` alone. The exception is a writer's listing of open
// uploads, which recovery needs and no condition can limit to a prefix. That listing shows names, but no
// data.
std::string PolicyFor(const std::string& role, const std::string& directory, Rights rights, bool is_amazon) {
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
  // A bucket's KMS key serves only what S3 lets these credentials reach. MinIO refuses these actions' names.
  if (is_amazon) {
    allow({"kms:Decrypt", "kms:GenerateDataKey"}, "*");
    statements.back()["Condition"]["StringLike"]["kms:ViaService"] = json::array({"s3.*.amazonaws.com*"});
  }
  return json{{"Version", "2012-10-17"}, {"Statement", statements}}.dump();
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
  if (const auto url = ParseUrl(endpoint);
      !endpoint.empty() && (!url || !url->is_http() || endpoint.contains('@')))
    Fail(ErrorCode::kInvalidArgument, "--sts-endpoint takes a URL without credentials: https://HOST.");
  const std::shared_ptr<AwsCredentials> own = FindAwsCredentials(IdentityOf(settings, options), {});
  StsCall call{.endpoint = endpoint.empty() ? settings.endpoint : endpoint, .region = settings.region};
  if (call.region.empty()) call.region = FindAwsRegion(options.Text(option::kS3Profile));
  if (call.region.empty()) call.region = "us-east-1";

  // Hadoop has a name of its own for the region.
  Options::Map address = {{"s3.region", call.region},
                          {"s3.endpoint.region", call.region},
                          {"s3.path-style-access", settings.path_style ? "true" : "false"}};
  if (!settings.endpoint.empty()) address.emplace("s3.endpoint", settings.endpoint);

  return [own, call, address, seconds, role = std::move(role)](const std::string& directory, Rights rights) {
    CheckPolicyCanName(directory);
    StsCall request = call;
    request.parameters = {
        {"Action", "AssumeRole"},
        {"RoleArn", role},
        {"RoleSessionName", rights == Rights::kWrite ? "lochan-write" : "lochan-read"},
        {"DurationSeconds", std::to_string(seconds)},
        {"Policy", PolicyFor(role, directory, rights,
                             call.endpoint.empty() || call.endpoint.contains(".amazonaws.com"))}};
    const Context context;
    Aws::Auth::AWSCredentials given;
    for (Backoff backoff(context, 3); given.IsEmpty();) {
      try {
        request.caller = own->Get();
        given = CallSts(request, context);
      } catch (const Error& error) {
        if (IsTransient(error) && backoff.PauseForRetry()) continue;
        Fail(
            ErrorCode::kIo,
            "Cannot get credentials for {}: {}. Check the server's --vend-role, --sts-endpoint and own keys.",
            directory, error.what());
      }
    }

    TemporaryKeys keys{address, given.GetExpiration().Millis()};
    keys.options.insert({{"s3.access-key", given.GetAWSAccessKeyId()},
                         {"s3.secret-key", given.GetAWSSecretKey()},
                         {"s3.session.token", given.GetSessionToken()}});
    return keys;
  };
}

}  // namespace lochan

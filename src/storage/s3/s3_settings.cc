#include "storage/s3/s3_settings.h"

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "http/url.h"
#include "options/option_list.h"
#include "storage/s3/aws_identity.h"

namespace lochan {
namespace {

bool IsAddressOrLocalhost(const std::string& host) {
  return host == "localhost" || host.contains(':') ||
         host.find_first_not_of("0123456789.") == std::string::npos;
}

// oss-cn-hangzhou.aliyuncs.com and s3.oss-cn-hangzhou-internal.aliyuncs.com are both in cn-hangzhou.
std::string OssRegion(const std::string& host) {
  for (std::string_view label : Split(host, '.')) {
    if (!label.starts_with("oss-")) continue;
    if (label.ends_with("-internal")) label.remove_suffix(9);
    return std::string(label.substr(4));
  }
  return "";
}

// The options of one kind of store. One that it lacks is null.
struct ConnectionOptions {
  const OptionInfo& endpoint;
  const OptionInfo& access_key;
  const OptionInfo& secret_key;
  const OptionInfo* session_token = nullptr;
  const OptionInfo* region = nullptr;
};

ConnectionOptions OptionsOfKind(StoreKind kind) {
  using namespace option;
  if (kind == StoreKind::kOss)
    return {kOssEndpoint, kOssAccessKey, kOssSecretKey, &kOssSessionToken, &kOssRegion};
  if (kind == StoreKind::kGcs) return {kGcsEndpoint, kGcsAccessKey, kGcsSecretKey};
  return {kS3Endpoint, kS3AccessKey, kS3SecretKey, &kS3SessionToken, &kS3Region};
}

std::string UsualEndpoint(StoreKind kind) {
  if (kind == StoreKind::kGcs) {
    const std::string emulator = Environment("STORAGE_EMULATOR_HOST");
    if (emulator.empty()) return "https://storage.googleapis.com";
    return emulator.contains("://") ? emulator : "http://" + emulator;
  }
  const std::string own = Environment("AWS_ENDPOINT_URL_S3");
  return own.empty() ? Environment("AWS_ENDPOINT_URL") : own;
}

}  // namespace

AwsIdentity IdentityOf(const S3Settings& settings, const Options& options) {
  return {{settings.access_key, settings.secret_key, settings.session_token},
          options.Text(option::kS3Profile),
          options.Text(option::kS3Role),
          options.Text(option::kS3ExternalId),
          settings.region};
}

S3Settings S3Settings::From(StoreKind kind, const Options& options) {
  using namespace option;
  const bool oss = kind == StoreKind::kOss;
  const auto [endpoint, access_key, secret_key, session_token, region] = OptionsOfKind(kind);
  S3Settings settings{.endpoint = options.Text(endpoint),
                      .region = region != nullptr ? options.Text(*region) : "auto",
                      .access_key = options.Text(access_key),
                      .secret_key = options.Text(secret_key),
                      .session_token = session_token != nullptr ? options.Text(*session_token) : "",
                      .max_attempts = static_cast<int>(options.Number(kMaxAttempts)),
                      .timeout_millis = options.Number(kRequestTimeout)};
  if (settings.access_key.empty() != settings.secret_key.empty()) {
    Fail(ErrorCode::kInvalidArgument, "Only one of {} and {} is set. Set both or neither.", access_key.key,
         secret_key.key);
  }
  if (oss && settings.endpoint.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "oss:// paths need an endpoint. Set it with -o {}=oss-REGION.aliyuncs.com.", kOssEndpoint.key);
  }

  if (settings.endpoint.empty()) settings.endpoint = UsualEndpoint(kind);
  if (!settings.endpoint.empty()) {
    if (settings.endpoint.contains('@')) {
      Fail(ErrorCode::kInvalidArgument, "The endpoint holds credentials. Give them as {} and {}.",
           access_key.key, secret_key.key);
    }
    if (!settings.endpoint.contains("://")) settings.endpoint.insert(0, "https://");
    if (!settings.endpoint.starts_with("https://") && !settings.endpoint.starts_with("http://")) {
      Fail(ErrorCode::kInvalidArgument, "The endpoint {} must start with http:// or https://.",
           Excerpt(settings.endpoint));
    }
    const auto url = ParseUrl(settings.endpoint);
    if (!url) {
      Fail(ErrorCode::kInvalidArgument, "The endpoint {}. Write {} as https://HOST or https://HOST:PORT.",
           url.error(), endpoint.key);
    }
    const std::string host = Lower(url->host);
    settings.path_style = kind == StoreKind::kGcs || IsAddressOrLocalhost(host);
    if (oss && settings.region.empty()) settings.region = OssRegion(host);
  }
  if (kind == StoreKind::kS3 && options.Has(kS3PathStyle)) settings.path_style = options.Flag(kS3PathStyle);
  return settings;
}

}  // namespace lochan

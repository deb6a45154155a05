#include "storage/s3/s3_settings.h"

#include <cstdlib>

#include "base/errors.h"
#include "base/text.h"
#include "http/url.h"
#include "options/option_list.h"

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

}  // namespace

S3Settings S3Settings::From(StoreKind kind, const Options& options) {
  using namespace option;
  const bool oss = kind == StoreKind::kOss;
  const OptionInfo& access_key = oss ? kOssAccessKey : kS3AccessKey;
  const OptionInfo& secret_key = oss ? kOssSecretKey : kS3SecretKey;
  S3Settings settings{.endpoint = options.Text(oss ? kOssEndpoint : kS3Endpoint),
                      .region = options.Text(oss ? kOssRegion : kS3Region),
                      .access_key = options.Text(access_key),
                      .secret_key = options.Text(secret_key),
                      .session_token = options.Text(oss ? kOssSessionToken : kS3SessionToken),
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

  for (const char* variable : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    const char* value = std::getenv(variable);
    if (settings.endpoint.empty() && value != nullptr) settings.endpoint = value;
  }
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
           url.error(), (oss ? kOssEndpoint : kS3Endpoint).key);
    }
    const std::string host = Lower(url->host);
    settings.path_style = IsAddressOrLocalhost(host);
    if (oss && settings.region.empty()) settings.region = OssRegion(host);
  }
  if (!oss && options.Has(kS3PathStyle)) settings.path_style = options.Flag(kS3PathStyle);
  return settings;
}

}  // namespace lochan

#include "storage/s3/aws_signer.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/crt/auth/Credentials.h>
#include <aws/crt/auth/Sigv4Signing.h>
#include <aws/crt/http/HttpRequestResponse.h>

#include "base/errors.h"
#include "base/text.h"
#include "options/rest_options.h"
#include "options/store_options.h"
#include "storage/s3/aws_identity.h"
#include "storage/s3/s3_connection.h"

namespace lochan {
namespace {

Aws::Crt::ByteCursor CursorOf(std::string_view text) {
  return Aws::Crt::ByteCursorFromArray(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
}

std::string_view TextOf(const Aws::Crt::ByteCursor& cursor) {
  return {reinterpret_cast<const char*>(cursor.ptr), cursor.len};
}

}  // namespace

AwsSigner::AwsSigner(std::string service, Options options, const Context& context)
    : service_(std::move(service)), options_(std::move(options)), context_(context) {
  if (options_.Has(option::kSigningAccessKey) != options_.Has(option::kSigningSecretKey)) {
    Fail(ErrorCode::kInvalidArgument, "Only one of {} and {} is set. Set both or neither.",
         option::kSigningAccessKey.key, option::kSigningSecretKey.key);
  }
}

std::string AwsSigner::Region() const {
  if (options_.Has(option::kSigningRegion)) return options_.Text(option::kSigningRegion);
  // The SDK would fall back to us-east-1, whose catalog is another one.
  std::string region = FindAwsRegion(options_.Text(option::kS3Profile));
  if (region.empty())
    Fail(ErrorCode::kInvalidArgument,
         "The catalog needs an AWS region. Set AWS_REGION, or a profile that has one.");
  return region;
}

void AwsSigner::Sign(HttpRequest& request) {
  std::call_once(started_, [this] {
    region_ = Region();
    AwsIdentity identity{
        .keys = {options_.Text(option::kSigningAccessKey), options_.Text(option::kSigningSecretKey),
                 options_.Text(option::kSigningSessionToken)},
        .profile = options_.Text(option::kS3Profile),
        .external_id = options_.Text(option::kS3ExternalId),
        .region = region_};
    if (identity.keys.IsEmpty()) identity.role = options_.Text(option::kS3Role);
    credentials_ = FindAwsCredentials(std::move(identity), context_);
  });
  const Aws::Auth::AWSCredentials keys = credentials_->Get();
  if (keys.IsEmpty()) {
    Fail(ErrorCode::kPermissionDenied,
         "The catalog needs AWS credentials, and none were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
         "AWS_SECRET_ACCESS_KEY.");
  }

  SignForAws(request, service_, region_, keys);
}

// The signer of the SDK's common runtime takes a path as it will be sent. The SDK's other one would spell it
// anew.
void SignForAws(HttpRequest& request, const std::string& service, const std::string& region,
                const Aws::Auth::AWSCredentials& keys) {
  const std::string_view url = std::string_view(request.url).substr(request.url.find("://") + 3);
  const std::size_t slash = url.find('/');
  request.headers["host"] = url.substr(0, slash);
  Aws::Crt::Auth::AwsSigningConfig config;
  config.SetSigningAlgorithm(Aws::Crt::Auth::SigningAlgorithm::SigV4);
  config.SetSignatureType(Aws::Crt::Auth::SignatureType::HttpRequestViaHeaders);
  config.SetService(service.c_str());
  config.SetRegion(region.c_str());
  config.SetUseDoubleUriEncode(true);
  config.SetShouldNormalizeUriPath(true);
  config.SetSignedBodyHeader(Aws::Crt::Auth::SignedBodyHeaderType::XAmzContentSha256);
  using Aws::Utils::HashingUtils;
  config.SetSignedBodyValue(HashingUtils::HexEncode(HashingUtils::CalculateSHA256(request.body)).c_str());
  config.SetCredentials(std::make_shared<Aws::Crt::Auth::Credentials>(
      CursorOf(keys.GetAWSAccessKeyId()), CursorOf(keys.GetAWSSecretKey()), CursorOf(keys.GetSessionToken()),
      UINT64_MAX));

  const auto message = std::make_shared<Aws::Crt::Http::HttpRequest>();
  message->SetMethod(CursorOf(request.method));
  message->SetPath(CursorOf(slash == std::string_view::npos ? "/" : url.substr(slash)));
  for (const auto& [name, value] : request.headers) message->AddHeader({CursorOf(name), CursorOf(value)});
  // With the credentials at hand, it calls back before it returns.
  bool is_signed = false;
  Aws::Crt::Auth::Sigv4HttpRequestSigner().SignRequest(
      message, config, [&](const auto& /*signed*/, int error) { is_signed = error == 0; });
  if (!is_signed)
    Fail(ErrorCode::kInvalidArgument, "Cannot sign a request for AWS. Check the region and any 'header.*'.");
  for (std::size_t i = 0; i < message->GetHeaderCount(); ++i) {
    const Aws::Crt::Http::HttpHeader header = *message->GetHeader(i);
    request.headers[Lower(TextOf(header.name))] = TextOf(header.value);
  }
}

}  // namespace lochan

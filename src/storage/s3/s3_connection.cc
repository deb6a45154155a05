#include "storage/s3/s3_connection.h"

#include <arrow/util/base64.h>
#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/http/HttpResponse.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/model/HeadObjectRequest.h>

#include <algorithm>
#include <map>

#include "base/encoding/digest.h"
#include "base/encoding/hex.h"
#include "base/format.h"
#include "base/process.h"
#include "base/text.h"
#include "options/option_list.h"
#include "storage/s3/aws_identity.h"
#include "storage/s3/gcs_dialect.h"

namespace lochan {

// The SDK is never shut down: another library in the process may still be using it at exit.
void StartSdk() {
  static const bool started = [] {
    Aws::SDKOptions options;
    options.httpOptions.compliantRfc3986Encoding = true;
    options.httpOptions.preservePathSeparators = true;
    Aws::InitAPI(options);
    return true;
  }();
  static_cast<void>(started);
}

namespace {

// The SDK runs its endpoint rules for every request, which takes more CPU than the request. Their
// result depends on the bucket alone.
class EndpointCache final : public Aws::S3::Endpoint::S3EndpointProvider {
 public:
  Aws::Endpoint::ResolveEndpointOutcome ResolveEndpoint(
      const Aws::Endpoint::EndpointParameters& parameters) const override {
    const auto bucket = std::ranges::find(parameters, "Bucket", &Aws::Endpoint::EndpointParameter::GetName);
    if (bucket == parameters.end()) return S3EndpointProvider::ResolveEndpoint(parameters);
    const std::scoped_lock lock(mutex_);
    auto found = endpoints_.find(bucket->GetStrValueNoCheck());
    if (found == endpoints_.end()) {
      found =
          endpoints_.emplace(bucket->GetStrValueNoCheck(), S3EndpointProvider::ResolveEndpoint(parameters))
              .first;
    }
    return found->second;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, Aws::Endpoint::ResolveEndpointOutcome> endpoints_;
};

class BodyStream final : public Aws::IOStream {
 public:
  explicit BodyStream(std::string_view bytes)
      : Aws::IOStream(nullptr),
        buffer_(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()) {
    rdbuf(&buffer_);
  }

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

enum class CurlCode : std::uint8_t { kTimedOut = 28, kNoTls = 35, kUntrusted = 60, kBadBundle = 77 };

// The SDK passes on libcurl's code only as text.
bool Is(const Aws::S3::S3Error& error, CurlCode code) {
  return error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION &&
         error.GetMessage().starts_with(Format("curlCode: {},", static_cast<int>(code)));
}

bool IsAboutTrust(const Aws::S3::S3Error& error) {
  return Is(error, CurlCode::kUntrusted) || Is(error, CurlCode::kBadBundle);
}

}  // namespace

// The credentials that sign requests. The SDK asks for them on each request, so an open upload carries on
// after they are renewed. It cannot take an exception, so Renew() does the fetching beforehand.
class S3Connection::Keys final : public Aws::Auth::AWSCredentialsProvider {
 public:
  // At most one of the two is set.
  Keys(KeySource vended, std::shared_ptr<AwsCredentials> own)
      : vended_(std::move(vended)), own_(std::move(own)) {}

  Aws::Auth::AWSCredentials GetAWSCredentials() override {
    const std::scoped_lock lock(mutex_);
    return credentials_;
  }

  KeysInUse Renew(StoreKind kind, const KeysInUse* refused) {
    if (own_) {
      if (refused != nullptr) own_->Refused(refused->own);
      const Aws::Auth::AWSCredentials now = own_->Get();
      const std::scoped_lock lock(mutex_);
      return {.own = credentials_ = now};
    }
    if (!vended_) return {};
    const std::scoped_lock lock(mutex_);
    if (auto now = vended_(refused != nullptr ? refused->vended.get() : nullptr); now != options_) {
      const S3Settings settings = S3Settings::From(kind, *now);
      credentials_ = {settings.access_key, settings.secret_key, settings.session_token};
      options_ = std::move(now);
    }
    return {.vended = options_};
  }

 private:
  const KeySource vended_;
  const std::shared_ptr<AwsCredentials> own_;
  std::mutex mutex_;
  std::shared_ptr<const Options> options_;
  Aws::Auth::AWSCredentials credentials_;
};

// Every request passes through it before it is signed, so none can lack what the bucket demands.
class S3Connection::Client final : public Aws::S3::S3Client {
 public:
  Client(const S3Connection& connection, const Aws::S3::S3ClientConfiguration& config)
      : S3Client(connection.keys_, std::make_shared<EndpointCache>(), config), connection_(connection) {}

 protected:
  void BuildHttpRequest(const Aws::AmazonWebServiceRequest& request,
                        const std::shared_ptr<Aws::Http::HttpRequest>& http) const override {
    S3Client::BuildHttpRequest(request, http);
    for (const auto& [name, value] : connection_.headers_.For(request.GetServiceRequestName()))
      http->SetHeaderValue(name, value);
    if (connection_.gcs_) connection_.gcs_->Translate(*http);
  }

 private:
  const S3Connection& connection_;
};

S3Connection::KeysInUse S3Connection::RenewKeys(const KeysInUse* refused) {
  Connect();
  if (!gcs_) return keys_->Renew(kind_, refused);
  if (refused != nullptr) gcs_->NoteRefusal(refused->google_token);
  return {.google_token = gcs_->PrepareToken()};
}

GcsDialect* S3Connection::gcs() {
  Connect();
  return gcs_.get();
}

bool S3Connection::MayHaveExpired(const Aws::S3::S3Error& error) {
  const int status = static_cast<int>(error.GetResponseCode());
  const std::string& name = error.GetExceptionName();
  if (status == 401) return true;
  return (status == 400 || status == 403) &&
         (name.empty() || name.contains("Token") || name == "InvalidAccessKeyId");
}

Aws::S3::S3Client& S3Connection::ClientFor(std::string_view path) {
  Connect();
  const std::scoped_lock lock(connecting_);
  const auto named = regions_.find(StoreOf(path));
  const std::string& region = named != regions_.end() ? named->second : settings_.region;
  std::unique_ptr<Aws::S3::S3Client>& client = clients_[region];
  if (!client) client = NewClient(region);
  return *client;
}

// A request to the wrong region gets 301, or 400 if the store notices the region in the signature.
bool S3Connection::LearnRegion(std::string_view path, const Aws::S3::S3Error& error) {
  const int status = static_cast<int>(error.GetResponseCode());
  const auto header = error.GetResponseHeaders().find("x-amz-bucket-region");
  if ((status != 301 && status != 400) || header == error.GetResponseHeaders().end()) return false;
  // The region becomes part of a host name, so accept only letters, digits and dashes.
  const std::string& region = header->second;
  if (region.empty() ||
      !std::ranges::all_of(region, [](char c) { return IsLetter(c) || IsDigit(c) || c == '-'; }))
    return false;
  const std::scoped_lock lock(connecting_);
  regions_.insert_or_assign(std::string(StoreOf(path)), region);
  return true;
}

Backoff S3Connection::NewBackoff() {
  Connect();
  return {context_, settings_.max_attempts};
}

void S3Connection::Connect() {
  const std::scoped_lock lock(connecting_);
  if (keys_) return;
  settings_ = S3Settings::From(kind_, source_ ? *source_(nullptr) : options_);
  StartSdk();
  if (kind_ == StoreKind::kS3) {
    headers_ = BucketHeaders(options_, settings_.endpoint);
    if (settings_.region.empty()) settings_.region = FindAwsRegion(options_.Text(option::kS3Profile));
  }
  if (kind_ == StoreKind::kGcs) {
    gcs_ = std::make_shared<GcsDialect>(settings_, options_, context_);
    keys_ = std::make_shared<Keys>(nullptr, nullptr);
  } else if (source_ && !settings_.access_key.empty()) {
    keys_ = std::make_shared<Keys>(source_, nullptr);
  } else if (kind_ == StoreKind::kS3) {
    keys_ = std::make_shared<Keys>(nullptr, FindAwsCredentials(IdentityOf(settings_, options_), context_));
  } else {
    // Amazon's credentials are never shown to OSS.
    keys_ = std::make_shared<Keys>(nullptr, settings_.access_key.empty()
                                                ? nullptr
                                                : FindAwsCredentials(IdentityOf(settings_, {}), context_));
  }
}

std::unique_ptr<Aws::S3::S3Client> S3Connection::NewClient(const std::string& region) const {
  // The instance metadata service is asked for credentials if need be, but never just for a region.
  Aws::S3::S3ClientConfiguration config({.shouldDisableIMDS = true});
  if (!region.empty()) config.region = region;
  if (!settings_.endpoint.empty()) config.endpointOverride = settings_.endpoint;
  config.caFile = kind_ != StoreKind::kGcs ? Environment("AWS_CA_BUNDLE") : "";
  if (config.caFile.empty()) config.caFile = SystemAuthorities();
  config.useVirtualAddressing = !settings_.path_style;
  config.maxConnections = 256;
  config.connectTimeoutMs = std::min<std::int64_t>(settings_.timeout_millis, 10'000);
  config.requestTimeoutMs = settings_.timeout_millis;
  config.lowSpeedLimit = 1024;  // In bytes a second. A slower reply counts as a timeout.
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.allowSystemProxy = true;
  config.disableExpectHeader = true;  // It costs a round trip.
  config.version = Aws::Http::Version::HTTP_VERSION_1_1;
  // Trailing checksums need aws-chunked bodies, which some stores refuse. Content-MD5 is sent instead.
  config.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;

  return std::make_unique<Client>(*this, config);
}

bool S3Connection::HasMark(const std::string& path, const std::string& mark) {
  auto request = RequestFor<Aws::S3::Model::HeadObjectRequest>(path);
  const std::string header = Format("x-{}-meta-{}", kind_ == StoreKind::kGcs ? "goog" : "amz", kMarkKey);
  bool has_it = false;
  request.SetHeadersReceivedEventHandler(
      [&](const Aws::Http::HttpRequest*, const Aws::Http::HttpResponse* reply) {
        has_it = reply->HasHeader(header.c_str()) && reply->GetHeader(header) == mark;
      });
  auto outcome = Try(path, [&](auto& client) { return client.HeadObject(request); });
  if (FailureStatus(outcome) == 404) return false;
  Require(std::move(outcome), "check", path);
  return has_it;
}

// The names that the AWS SDKs take for throttling, whatever the status.
bool S3Connection::IsThrottling(std::string_view error_code) {
  constexpr auto kCodes = std::to_array<std::string_view>(
      {"SlowDown", "Throttling", "ThrottlingException", "ThrottledException", "RequestThrottled",
       "RequestThrottledException", "TooManyRequests", "TooManyRequestsException", "RequestLimitExceeded",
       "BandwidthLimitExceeded", "LimitExceededException", "PriorRequestNotComplete"});
  return std::ranges::contains(kCodes, error_code);
}

bool S3Connection::IsRetryable(std::string_view error_code) {
  constexpr auto kCodes = std::to_array<std::string_view>(
      {"InternalError", "ServiceUnavailable", "RequestTimeout", "RequestTimeoutException", "OperationAborted",
       "ConditionalRequestConflict", "BadDigest", "IncompleteBody", "RequestTimeTooSkewed"});
  return IsThrottling(error_code) || std::ranges::contains(kCodes, error_code);
}

bool S3Connection::IsRetryable(const Aws::S3::S3Error& error) {
  const int status = static_cast<int>(error.GetResponseCode());
  if (IsAboutTrust(error)) return false;
  // An error inside a 200 reply comes without a status.
  return error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION ||
         error.GetErrorType() == Aws::S3::S3Errors::INTERNAL_FAILURE || status == 408 || status == 429 ||
         (status >= 500 && status != 501) || IsRetryable(error.GetExceptionName());
}

bool S3Connection::WaitToRetry(const Aws::S3::S3Error& error, Backoff& backoff) const {
  if (!IsRetryable(error)) return false;
  if (backoff.ShouldWarn(Is(error, CurlCode::kTimedOut)))
    context_.Warn(Format("Trying again, up to {} times in all: {}.", settings_.max_attempts, CauseOf(error)));
  return backoff.PauseForRetry();
}

// Describes a failure. The store's own message is left out where it could quote a key or a token.
std::string S3Connection::CauseOf(const Aws::S3::S3Error& error) const {
  const int status = static_cast<int>(error.GetResponseCode());
  const std::string& name = error.GetExceptionName();
  if (error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION) {
    std::string_view detail = error.GetMessage();
    if (detail.starts_with("curlCode: ") && detail.contains(',')) detail.remove_prefix(detail.find(',') + 1);
    return Format("no answer from {} ({})", settings_.endpoint.empty() ? "Amazon S3" : settings_.endpoint,
                  Trim(detail.substr(0, detail.find(';'))));
  }
  return status > 0 ? Format("the store answered {}{}{}", status, name.empty() ? "" : " ", name)
                    : Format("the request failed with {}", name.empty() ? error.GetMessage() : name);
}

void S3Connection::Throw(const Aws::S3::S3Error& error, std::string_view action,
                         std::string_view path) const {
  const int status = static_cast<int>(error.GetResponseCode());
  const std::string& name = error.GetExceptionName();
  const bool oss = kind_ == StoreKind::kOss;
  ErrorCode code = ErrorCode::kIo;
  std::string remedy;
  if (IsAboutTrust(error)) {
    remedy = Format("Check the endpoint, or set {} to the file of the authority that signed its certificate.",
                    gcs_ ? "SSL_CERT_FILE" : "AWS_CA_BUNDLE");
  } else if (Is(error, CurlCode::kNoTls)) {
    remedy = "Check the endpoint. If it does not use TLS, start it with http://.";
  } else if (Is(error, CurlCode::kTimedOut)) {
    remedy = Format("Check the endpoint and the network, or raise {}.", option::kRequestTimeout.key);
  } else if (error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION) {
    remedy = "Check the endpoint and the network.";
  } else if (name == "RequestTimeTooSkewed") {
    remedy = "This machine's clock is far from the store's: correct it.";
  } else if (status == 507 || name.contains("QuotaExceeded")) {
    remedy = "The store or the bucket is full: free some space.";
  } else if (status == 301 || name == "AuthorizationHeaderMalformed" ||
             name == "IllegalLocationConstraintException") {
    const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
    remedy = Format("The bucket is in another region: set -o {}={}.",
                    (oss ? option::kOssRegion : option::kS3Region).key,
                    region != error.GetResponseHeaders().end() ? region->second : "REGION");
  } else if (status == 401 || status == 403 || name.contains("Token")) {
    code = ErrorCode::kPermissionDenied;
    if (gcs_ && gcs_->is_anonymous()) {
      remedy =
          "No credentials were found: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth "
          "application-default login`.";
    } else if (gcs_ || !keys_->GetAWSCredentials().IsEmpty()) {
      remedy = "Check the credentials and what they may do in this bucket.";
      if (kind_ == StoreKind::kS3 && name != "SignatureDoesNotMatch" && name != "InvalidAccessKeyId")
        remedy += " It may also demand s3.sse.type, s3.acl or s3.requester-pays.";
    } else if (oss) {
      remedy = "No credentials were found: set fs.oss.accessKeyId and fs.oss.accessKeySecret.";
    } else {
      remedy = "No credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
    }
  } else if (name == "NoSuchBucket") {
    remedy = "Create the bucket, or correct its name.";
  } else if (IsRetryable(error)) {
    remedy = Format("It went on failing: try again later, or raise {}.", option::kMaxAttempts.key);
  } else if (kind_ == StoreKind::kS3 && status == 400 &&
             (name.empty() || error.GetMessage().contains("Server Side Encryption"))) {
    remedy = "If the object has a customer's key, set s3.sse.type and s3.sse.key as its writer did.";
  } else if (Lower(name).starts_with("kms")) {
    remedy = "Check s3.sse.key.";
  } else if (name == "InvalidStorageClass") {
    remedy = "Check s3.storage-class.";
  } else if (name.empty()) {
    remedy = "Check that the endpoint is one of this kind of store.";
  } else {
    remedy = error.GetMessage();
  }

  const Error failure(code, Format("Cannot {} {}: {}. {}", action, path, CauseOf(error), remedy));
  throw IsRetryable(error) ? Transient(failure) : failure;
}

std::string BucketOf(std::string_view path) { return std::string(FileNameOf(StoreOf(path))); }

std::string KeyOf(std::string_view path) {
  return std::string(path.substr(std::min(path.size(), StoreOf(path).size() + 1)));
}

std::shared_ptr<Aws::IOStream> BodyOf(std::string_view bytes) { return std::make_shared<BodyStream>(bytes); }

BodyDigest::BodyDigest(std::string_view bytes) {
  const std::string digest = Md5(bytes);
  base64 = arrow::util::base64_encode(digest);
  hex = EncodeHex(digest);
}

}  // namespace lochan

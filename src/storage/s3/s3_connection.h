#pragma once

#include <aws/core/auth/AWSCredentials.h>
#include <aws/s3/S3Client.h>

#include <map>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "storage/s3/bucket_headers.h"
#include "storage/s3/s3_settings.h"
#include "storage/storage.h"
#include "storage/throttle.h"

namespace lochan {

/// The key of the user metadata that holds a random mark. After a lost reply, a writer reads the mark to
/// learn whether an object is its own.
inline constexpr const char* kMarkKey = "lochan-mark";

class GcsDialect;

/// An SDK client, made at the first request, and the rules for retrying and reporting its failures.
class S3Connection {
 public:
  S3Connection(StoreKind kind, Options options, const Context& context, KeySource source)
      : kind_(kind), options_(std::move(options)), context_(context), source_(std::move(source)) {}

  StoreKind kind() const { return kind_; }
  const Context& context() const { return context_; }
  /// The client for the region that the bucket of `path` is in, as far as that is known.
  Aws::S3::S3Client& ClientFor(std::string_view path);
  Backoff NewBackoff();

  /// Calls `attempt` with the client for `path` until it succeeds, fails for good, or `backoff` gives up.
  template <typename Attempt>
  auto Try(std::string_view path, Backoff& backoff, const Attempt& attempt) {
    bool tried_renewal = false;
    bool redirected = false;
    while (true) {
      const KeysInUse keys = RenewKeys();
      auto outcome = Throttled(ClientFor(path), attempt);
      if (outcome.IsSuccess()) return outcome;
      if (!redirected && LearnRegion(path, outcome.GetError())) {
        redirected = true;
        continue;
      }
      // The credentials may have expired: renew them once, and retry at once if they changed. A reply to HEAD
      // gives no reason, so any refusal of a HEAD counts as a possible expiry.
      if (!tried_renewal && MayHaveExpired(outcome.GetError())) {
        tried_renewal = true;
        if (RenewKeys(&keys) != keys) continue;
      }
      if (!WaitToRetry(outcome.GetError(), backoff)) return outcome;
    }
  }

  template <typename Attempt>
  auto Try(std::string_view path, const Attempt& attempt) {
    Backoff backoff = NewBackoff();
    return Try(path, backoff, attempt);
  }

  /// The outcome's result. Otherwise throws "Cannot <action> <path>: <cause>. <remedy>".
  template <typename Outcome>
  auto Require(Outcome outcome, std::string_view action, std::string_view path) const {
    if (!outcome.IsSuccess()) Throw(outcome.GetError(), action, path);
    return outcome.GetResultWithOwnership();
  }

  /// Whether the object exists and has `mark` under kMarkKey.
  bool HasMark(const std::string& path, const std::string& mark);

  /// Null unless the store is Google's.
  GcsDialect* gcs();

  /// Whether a retry may succeed.
  static bool IsRetryable(const Aws::S3::S3Error& error);
  static bool IsRetryable(std::string_view error_code);
  static bool IsThrottling(std::string_view error_code);

 private:
  template <typename Attempt>
  auto Throttled(Aws::S3::S3Client& client, const Attempt& attempt) {
    Throttle::Permit permit(throttle_);
    auto outcome = attempt(client);
    if (outcome.IsSuccess()) return outcome;
    const auto status = static_cast<int>(outcome.GetError().GetResponseCode());
    if (status == 429 || status == 503 || IsThrottling(outcome.GetError().GetExceptionName()))
      permit.MarkThrottled();
    return outcome;
  }

  class Keys;
  class Client;

  /// The credentials that a request was sent with. Those of at most one source are set.
  struct KeysInUse {
    std::shared_ptr<const Options> vended;
    Aws::Auth::AWSCredentials own;
    std::string google_token;

    bool operator==(const KeysInUse&) const = default;
  };

  /// Reads the settings and finds the credentials, the first time.
  void Connect();
  std::unique_ptr<Aws::S3::S3Client> NewClient(const std::string& region) const;
  /// If the error names the bucket's region, records the region for signing later requests and returns true.
  bool LearnRegion(std::string_view path, const Aws::S3::S3Error& error);
  /// Has the next requests use the current credentials, and returns those. `refused` is null, or what the
  /// store has just rejected.
  KeysInUse RenewKeys(const KeysInUse* refused = nullptr);
  static bool MayHaveExpired(const Aws::S3::S3Error& error);
  /// Sleeps and returns true if the error is transient and `backoff` allows another attempt.
  bool WaitToRetry(const Aws::S3::S3Error& error, Backoff& backoff) const;
  std::string CauseOf(const Aws::S3::S3Error& error) const;
  [[noreturn]] void Throw(const Aws::S3::S3Error& error, std::string_view action,
                          std::string_view path) const;

  const StoreKind kind_;
  const Options options_;
  const Context context_;
  const KeySource source_;
  std::shared_ptr<Keys> keys_;
  Throttle throttle_;
  std::mutex connecting_;
  S3Settings settings_;
  BucketHeaders headers_;
  std::shared_ptr<GcsDialect> gcs_;
  std::map<std::string, std::unique_ptr<Aws::S3::S3Client>> clients_;  // By region.
  std::map<std::string, std::string, std::less<>> regions_;  // By bucket, where the store has named one.
};

/// Call before any use of the AWS SDK.
void StartSdk();

std::string BucketOf(std::string_view path);
std::string KeyOf(std::string_view path);

/// A request for the object at `path`.
template <typename Request>
Request RequestFor(std::string_view path) {
  Request request;
  request.SetBucket(BucketOf(path));
  request.SetKey(KeyOf(path));
  return request;
}

/// The HTTP status of a failed outcome, or 0 if it succeeded.
template <typename Outcome>
int FailureStatus(const Outcome& outcome) {
  return outcome.IsSuccess() ? 0 : static_cast<int>(outcome.GetError().GetResponseCode());
}

template <typename Outcome>
bool FailedWith(const Outcome& outcome, std::string_view error_code) {
  return !outcome.IsSuccess() && outcome.GetError().GetExceptionName() == error_code;
}

/// Whether a read or a copy failed because its object is gone, or has another ETag.
template <typename Outcome>
bool IsSourceGone(const Outcome& outcome) {
  return FailedWith(outcome, "NoSuchKey") || FailedWith(outcome, "NoSuchVersion") ||
         FailureStatus(outcome) == 412;
}

/// What Content-MD5 and StagedFile::parts say of some bytes.
struct BodyDigest {
  explicit BodyDigest(std::string_view bytes);

  std::string base64;
  std::string hex;
};

/// A request body that reads `bytes` in place.
std::shared_ptr<Aws::IOStream> BodyOf(std::string_view bytes);

}  // namespace lochan

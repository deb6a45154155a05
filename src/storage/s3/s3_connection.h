#pragma once

#include <aws/s3/S3Client.h>

#include <map>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "storage/s3/s3_settings.h"
#include "storage/throttle.h"

namespace lochan {

/// The user metadata that holds a random mark, by which a writer can tell its own object after a lost reply.
inline constexpr const char* kMarkKey = "lochan-mark";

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
    for (bool refused = false, redirected = false;;) {
      const std::shared_ptr<const Options> keys = RenewKeys(nullptr);
      auto outcome = Throttled(ClientFor(path), attempt);
      if (outcome.IsSuccess()) return outcome;
      if (!redirected && LearnsRegion(path, outcome.GetError())) {
        redirected = true;
        continue;
      }
      // A reply to HEAD does not say why it refuses, so any refusal gets one more try.
      const bool renewed = keys && MayHaveExpired(outcome.GetError()) && !std::exchange(refused, true) &&
                           RenewKeys(keys.get()) != keys;
      if (!renewed && !TriesAgain(outcome.GetError(), backoff)) return outcome;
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

  bool HasMark(const std::string& path, const std::string& mark);

  /// Whether a failure is of a kind that a later attempt may not meet.
  static bool MayPass(const Aws::S3::S3Error& error);
  static bool MayPass(std::string_view error_code);
  static bool IsThrottling(std::string_view error_code);

 private:
  template <typename Attempt>
  auto Throttled(Aws::S3::S3Client& client, const Attempt& attempt) {
    Throttle::Turn turn(throttle_);
    auto outcome = attempt(client);
    if (outcome.IsSuccess()) return outcome;
    const auto status = static_cast<int>(outcome.GetError().GetResponseCode());
    if (status == 429 || status == 503 || IsThrottling(outcome.GetError().GetExceptionName()))
      turn.TurnedAway();
    return outcome;
  }

  class Keys;

  /// Reads the settings and finds the credentials, the first time.
  void Connect();
  std::unique_ptr<Aws::S3::S3Client> NewClient(const std::string& region) const;
  /// Whether the store has answered with the bucket's region, for which later requests are then signed.
  bool LearnsRegion(std::string_view path, const Aws::S3::S3Error& error);
  /// Returns what the source gave, or null if there is none.
  std::shared_ptr<const Options> RenewKeys(const Options* refused);
  static bool MayHaveExpired(const Aws::S3::S3Error& error);
  bool TriesAgain(const Aws::S3::S3Error& error, Backoff& backoff) const;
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
  bool anonymous_ = false;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
  std::map<std::string, std::unique_ptr<Aws::S3::S3Client>> clients_;  // By region.
  std::map<std::string, std::string, std::less<>> regions_;  // Of the buckets that have named theirs.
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

/// A request body that reads `bytes` in place.
std::shared_ptr<Aws::IOStream> BodyOf(std::string_view bytes);

/// The value of a Content-MD5 header.
std::string ContentMd5(std::string_view bytes);

}  // namespace lochan

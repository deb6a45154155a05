#pragma once

#include <aws/s3/S3Client.h>

#include <mutex>
#include <utility>

#include "base/errors.h"
#include "storage/retry.h"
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
  Aws::S3::S3Client& client();
  Backoff NewBackoff();

  /// Calls `attempt` with the client until it succeeds, fails for good, or `backoff` gives up.
  template <typename Attempt>
  auto Try(Backoff& backoff, const Attempt& attempt) {
    for (bool refused = false;;) {
      const std::shared_ptr<const Options> keys = RenewKeys(nullptr);
      auto outcome = Throttled(attempt);
      if (outcome.IsSuccess()) return outcome;
      // A reply to HEAD does not say why it refuses, so any refusal gets one more try.
      const bool renewed = keys && MayHaveExpired(outcome.GetError()) && !std::exchange(refused, true) &&
                           RenewKeys(keys.get()) != keys;
      if (!renewed && !TriesAgain(outcome.GetError(), backoff)) return outcome;
    }
  }

  template <typename Attempt>
  auto Try(const Attempt& attempt) {
    Backoff backoff = NewBackoff();
    return Try(backoff, attempt);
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

 private:
  template <typename Attempt>
  auto Throttled(const Attempt& attempt) {
    Aws::S3::S3Client& connected = client();
    Throttle::Turn turn(throttle_);
    auto outcome = attempt(connected);
    const auto status = outcome.IsSuccess() ? 0 : static_cast<int>(outcome.GetError().GetResponseCode());
    if (status == 429 || status == 503) turn.TurnedAway();
    return outcome;
  }

  class Keys;

  void Connect();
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
  std::unique_ptr<Aws::S3::S3Client> client_;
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

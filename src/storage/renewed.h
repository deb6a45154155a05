#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>

#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/backoff.h"

namespace lochan {

/// Credentials that expire, and are fetched anew before they do. If that fails, the old ones serve on, and
/// the fetch is tried again soon. Thread-safe.
template <typename Credentials>
class Renewed {
 public:
  struct Issued {
    Credentials credentials;
    std::int64_t expires_millis = INT64_MAX;
  };

  /// `fetch` marks an error as transient if another attempt may succeed.
  Renewed(std::function<Issued()> fetch, const Context& context, int attempts = 5)
      : fetch_(std::move(fetch)), context_(context), attempts_(attempts) {}

  Credentials Get() {
    // While one thread renews credentials that still last, the others go on with them.
    std::unique_lock fetching(fetching_, std::defer_lock);
    if (const std::optional<Credentials> usable = Usable(); usable && (!IsDue() || !fetching.try_lock()))
      return *usable;
    if (!fetching) fetching.lock();
    for (Backoff backoff(context_, attempts_);;) {
      try {
        if (IsDue() || !Usable()) Keep(fetch_());
        const std::scoped_lock lock(mutex_);
        return issued_->credentials;
      } catch (const Error& error) {
        if (const std::optional<Credentials> usable = Usable()) {
          context_.Warn(Format("{} The present credentials are used meanwhile.", error.what()));
          Postpone();
          return *usable;
        }
        if (!IsTransient(error) || !backoff.PauseForRetry()) throw;
      }
    }
  }

  /// The store has refused these, so the next Get() fetches, unless that has just been done.
  void Refused(const Credentials& credentials) {
    const std::scoped_lock lock(mutex_);
    if (issued_ && issued_->credentials == credentials && NowMillis() > fetched_millis_ + kLeastMillis)
      due_millis_ = 0;
  }

  /// These are known to have lapsed, so it fetches others, unless another thread has done that.
  Credentials Replace(const Credentials& lapsed) {
    if (const std::scoped_lock lock(mutex_); issued_ && issued_->credentials == lapsed)
      issued_->expires_millis = 0;
    return Get();
  }

 private:
  static constexpr std::int64_t kLeastMillis = 500;
  static constexpr std::int64_t kMarginMillis = 300'000;

  std::optional<Credentials> Usable() {
    const std::scoped_lock lock(mutex_);
    return issued_ && NowMillis() < issued_->expires_millis ? std::optional(issued_->credentials)
                                                            : std::nullopt;
  }

  bool IsDue() {
    const std::scoped_lock lock(mutex_);
    return NowMillis() >= due_millis_;
  }

  // The next fetch is five minutes before the end, or halfway there if that is later.
  void Keep(Issued issued) {
    const std::scoped_lock lock(mutex_);
    fetched_millis_ = NowMillis();
    // If this machine's clock is far ahead, not every request should fetch.
    issued.expires_millis = std::max(issued.expires_millis, fetched_millis_ + 2 * kLeastMillis);
    due_millis_ =
        issued.expires_millis - std::min(kMarginMillis, (issued.expires_millis - fetched_millis_) / 2);
    issued_ = std::move(issued);
  }

  void Postpone() {
    const std::scoped_lock lock(mutex_);
    fetched_millis_ = NowMillis();
    due_millis_ = fetched_millis_ + std::min(kMarginMillis, issued_->expires_millis - fetched_millis_) / 4;
  }

  const std::function<Issued()> fetch_;
  const Context context_;
  const int attempts_;
  std::mutex fetching_;
  std::mutex mutex_;
  std::optional<Issued> issued_;
  std::int64_t fetched_millis_ = 0;
  std::int64_t due_millis_ = 0;
};

}  // namespace lochan

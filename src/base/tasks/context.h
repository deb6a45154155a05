#pragma once

#include <chrono>
#include <string_view>

#include "base/tasks/executor.h"
#include "lochan/cancellation.h"
#include "lochan/listener.h"

namespace lochan {

/// What a running operation borrows from its caller. Cheap to copy; the pointees outlive the operation.
struct Context {
  Executor* executor = &Executor::Shared();
  const Cancellation* cancellation = nullptr;
  Listener* listener = nullptr;
  int requests_to_cancel = 1;

  bool cancelled() const { return cancellation != nullptr && cancellation->requests() >= requests_to_cancel; }
  void ThrowIfCancelled() const;

  /// Sleeps, but wakes soon after a cancellation. Returns whether it slept the whole time.
  bool Sleep(std::chrono::milliseconds time) const;

  /// A context that only a second request cancels, for work that is safer to finish than to stop.
  Context IgnoringFirstCancel() const {
    Context result = *this;
    result.requests_to_cancel = 2;
    return result;
  }

  void Warn(std::string_view message) const {
    if (listener != nullptr) listener->OnWarning(message);
  }
  void Progress(std::string_view activity, std::int64_t done, std::int64_t total) const {
    if (listener != nullptr) listener->OnProgress(activity, done, total);
  }
};

}  // namespace lochan

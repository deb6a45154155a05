#pragma once

#include <nanobind/nanobind.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "lochan/cancellation.h"
#include "lochan/error.h"
#include "lochan/listener.h"

namespace lochan::python {

namespace nb = nanobind;

/// One call from Python. Its work runs on another thread without the GIL, while the caller's thread runs
/// Python's signal handlers, logs warnings, reports progress, and does what the work needs done in Python.
///
/// A handler that raises, as Ctrl-C's does, cancels the work. Its exception is raised once the work has
/// ended, with the work's error as its cause.
class Call {
 public:
  /// Needs the GIL.
  template <typename Work>
  auto Run(const Work& work) {
    std::optional<decltype(work())> result;
    Wait([&] { result.emplace(work()); });
    return std::move(*result);
  }
  void Wait(const std::function<void()>& work);

  /// Runs `callback`, which must not throw, on the caller's thread without the GIL, and waits for it. Any
  /// thread of the work may call this.
  void OnCaller(const std::function<void()>& callback);
  /// The same with the GIL. A Python exception cancels the work, and is raised again by the call.
  void InPython(const std::function<void()>& callback);

  /// Keeps a Python-backed object alive until the call is destroyed, so that it is freed on the caller's
  /// thread. Needs the GIL.
  void Hold(std::shared_ptr<void> held) { held_.push_back(std::move(held)); }

  /// Sets the cancellation that an interrupt requests from now on; null for none.
  void SetCancellation(Cancellation* cancellation);
  /// Records how far the work is. The caller's thread passes the latest figures to `lochan._progress`.
  void SetProgress(std::string_view activity, std::int64_t done, std::int64_t total);
  bool interrupted() const;
  std::thread::id caller() const { return caller_; }

 private:
  struct Progress {
    std::string activity;
    std::int64_t done = 0;
    std::int64_t total = 0;
  };

  void Poll();
  void ReportProgress();
  void Interrupt(nb::python_error raised);

  const std::thread::id caller_ = std::this_thread::get_id();
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<const std::function<void()>*> callbacks_;  ///< The first stays queued while it runs.
  std::size_t callbacks_done_ = 0;
  bool ended_ = false;
  int interrupts_ = 0;
  Cancellation* cancellation_ = nullptr;
  Progress progress_;
  std::optional<nb::python_error> raised_;
  std::vector<std::shared_ptr<void>> held_;
};

/// Keeps warnings until a call can give them to the logger `lochan`.
Listener& Warnings();

/// A session's listener. It gives warnings to Warnings(), and progress to the call that is using the session.
class CallListener final : public Listener {
 public:
  /// Null for none.
  void SetCall(Call* call);

  void OnWarning(std::string_view message) override { Warnings().OnWarning(message); }
  void OnProgress(std::string_view activity, std::int64_t done, std::int64_t total) override;

 private:
  std::mutex mutex_;
  Call* call_ = nullptr;
};

/// The exception that stands for `error`. Needs the GIL.
nb::object ToException(const Error& error);

}  // namespace lochan::python

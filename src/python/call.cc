#include "python/call.h"

#include <array>
#include <thread>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace lochan::python {
namespace {

// A file's name in a message need not be UTF-8.
nb::object ToText(const std::string& message) {
  const std::string bytes = EscapeControls(message);
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

class KeptWarnings final : public Listener {
 public:
  void OnWarning(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    messages_.emplace_back(message);
  }

  std::vector<std::string> Take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(messages_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

KeptWarnings& Kept() {
  // Never destroyed: a daemon thread may outlive static objects.
  static KeptWarnings& kept = *new KeptWarnings;
  return kept;
}

}  // namespace

Listener& Warnings() { return Kept(); }

void CallListener::SetCall(Call* call) {
  const std::scoped_lock lock(mutex_);
  call_ = call;
}

void CallListener::OnProgress(std::string_view activity, std::int64_t done, std::int64_t total) {
  const std::scoped_lock lock(mutex_);
  if (call_ != nullptr) call_->SetProgress(activity, done, total);
}

nb::object ToException(const Error& error) {
  static constexpr std::array kNames = {"InvalidArgumentError", "NotFoundError",         "AlreadyExistsError",
                                        "UnsupportedError",     "PermissionDeniedError", "StorageError",
                                        "CorruptError",         "NotPublishedError",     "TimedOutError",
                                        "ConflictError",        "LockUnavailableError",  "StaleReadError",
                                        "CommitUnknownError"};
  static_assert(kNames.size() == static_cast<std::size_t>(ErrorCode::kCommitUnknown) + 1);
  constexpr std::size_t kMostShown = 3;
  std::string message = error.what();
  const std::vector<std::string>& others = error.attached();
  for (std::size_t i = 0; i < std::min(others.size(), kMostShown); ++i) message += "\nAlso: " + others[i];
  if (others.size() > kMostShown) message += Format("\nAnd {} more.", others.size() - kMostShown);
  return nb::module_::import_("lochan._errors")
      .attr(kNames.at(static_cast<std::size_t>(error.code())))(ToText(message));
}

void Call::Wait(const std::function<void()>& work) {
  std::optional<Error> failure;
  {
    const nb::gil_scoped_release released;
    const std::jthread worker([&] {
      try {
        work();
      } catch (const std::exception&) {
        failure = CurrentError();
      }
      const std::scoped_lock lock(mutex_);
      ended_ = true;
      changed_.notify_all();
    });
    std::unique_lock lock(mutex_);

    // Until the work ends, run the callbacks that it queues, and poll Python's signals and the warnings every
    // kPause.
    constexpr std::chrono::milliseconds kPause(50);
    for (auto next_poll = std::chrono::steady_clock::now() + kPause; !ended_ || !callbacks_.empty();) {
      changed_.wait_until(lock, next_poll, [this] { return ended_ || !callbacks_.empty(); });
      const std::function<void()>* callback = callbacks_.empty() ? nullptr : callbacks_.front();
      lock.unlock();
      if (callback != nullptr) (*callback)();
      if (std::chrono::steady_clock::now() >= next_poll) {
        const nb::gil_scoped_acquire held;
        Poll();
        ReportProgress();
        next_poll = std::chrono::steady_clock::now() + kPause;
      }
      lock.lock();
      if (callback == nullptr) continue;
      callbacks_.pop_front();
      ++callbacks_done_;
      changed_.notify_all();
    }
  }
  Poll();
  if (raised_) {
    if (failure) PyException_SetCause(raised_->value().ptr(), ToException(*failure).release().ptr());
    throw *std::exchange(raised_, std::nullopt);
  }
  if (failure) throw std::move(*failure);
}

void Call::Poll() {
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    for (const std::string& message : Kept().Take())
      nb::module_::import_("logging").attr("getLogger")("lochan").attr("warning")("%s", ToText(message));
  } catch (nb::python_error& raised) {
    Interrupt(std::move(raised));
  }
}

void Call::ReportProgress() {
  std::unique_lock lock(mutex_);
  const Progress latest = progress_;
  lock.unlock();
  try {
    nb::module_::import_("lochan._progress")
        .attr("report")(ToText(latest.activity), latest.done, latest.total);
  } catch (nb::python_error& raised) {
    Interrupt(std::move(raised));
  }
}

void Call::Interrupt(nb::python_error raised) {
  if (!raised_) {
    // Normalize the exception, since Python 3.11 creates its object only on request.
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* traceback = nullptr;
    raised.restore();
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyErr_Restore(type, value, traceback);
    raised_.emplace();
  }
  const std::scoped_lock lock(mutex_);
  ++interrupts_;
  if (cancellation_ != nullptr) cancellation_->Request();
}

void Call::OnCaller(const std::function<void()>& callback) {
  std::unique_lock lock(mutex_);
  callbacks_.push_back(&callback);
  const std::size_t number = callbacks_done_ + callbacks_.size();
  changed_.notify_all();
  changed_.wait(lock, [&] { return callbacks_done_ >= number; });
}

void Call::InPython(const std::function<void()>& callback) {
  bool failed = false;
  OnCaller([&] {
    const nb::gil_scoped_acquire held;
    try {
      try {
        callback();
      } catch (const nb::cast_error&) {
        PyErr_SetString(PyExc_TypeError, "A function that lochan called gave a value of the wrong type.");
        throw nb::python_error();
      }
    } catch (nb::python_error& raised) {
      failed = true;
      Interrupt(std::move(raised));
    }
  });
  if (failed) Fail(ErrorCode::kCancelled, "The call was stopped, and has changed nothing.");
}

void Call::SetCancellation(Cancellation* cancellation) {
  const std::scoped_lock lock(mutex_);
  cancellation_ = cancellation;
  if (cancellation != nullptr && interrupts_ > 0) cancellation->Request();
}

void Call::SetProgress(std::string_view activity, std::int64_t done, std::int64_t total) {
  const std::scoped_lock lock(mutex_);
  progress_.activity = activity;
  progress_.done = done;
  progress_.total = total;
}

bool Call::interrupted() const {
  const std::scoped_lock lock(mutex_);
  return interrupts_ > 0;
}

}  // namespace lochan::python

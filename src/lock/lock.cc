#include "lochan/lock.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "base/errors.h"

namespace lochan {
namespace {

class EmptyLock final : public Lock {
  void Take() override {}
  void Check() override {}
  void Release() override {}
};

// Rethrows the current exception with the code kLockUnavailable, unless it is a cancellation.
[[noreturn]] void ThrowUnavailable() {
  const Error error = CurrentError();
  throw Reworded(error, error.code() == ErrorCode::kCancelled ? error.code() : ErrorCode::kLockUnavailable,
                 error.what());
}

}  // namespace

struct Lock::State {
  Listener* listener;
  std::mutex turn;
  std::atomic<std::thread::id> holder;
  int depth = 0;

  bool held_here() const { return holder == std::this_thread::get_id(); }

  // Ends one level of a re-entrant hold, and releases the lock at the outermost. A failed release is reported
  // as a warning and returned, not thrown.
  std::optional<Error> Leave(Lock& lock) {
    if (--depth > 0) return std::nullopt;
    std::optional<Error> failure;
    try {
      lock.Release();
    } catch (const std::exception&) {
      failure = CurrentError();
    }
    holder = std::thread::id();
    turn.unlock();
    if (failure && listener != nullptr)
      listener->OnWarning(Format("The table's lock could not be released. {}", failure->what()));
    return failure;
  }
};

Lock::Lock(Listener* listener) : state_(std::make_unique<State>(listener)) {}
Lock::~Lock() = default;

Lock::Scope::~Scope() {
  if (lock_ != nullptr) lock_->state_->Leave(*lock_);
}

std::unique_ptr<Lock> Lock::Empty() {
  std::unique_ptr<Lock> lock = std::make_unique<EmptyLock>();
  lock->state_.reset();
  return lock;
}

Lock::Scope Lock::Acquire() {
  if (is_empty()) return Scope(nullptr);
  if (state_->held_here()) {
    EnsureValid();
  } else {
    std::unique_lock turn(state_->turn);
    try {
      Take();
    } catch (const std::exception&) {
      ThrowUnavailable();
    }
    state_->holder = std::this_thread::get_id();
    // The mutex stays locked until Leave().
    static_cast<void>(turn.release());
  }
  ++state_->depth;
  return Scope(this);
}

void Lock::EnsureValid() {
  if (is_empty()) return;
  if (!state_->held_here()) Fail(ErrorCode::kLockUnavailable, "This thread does not hold the table's lock.");
  try {
    Check();
  } catch (const std::exception&) {
    ThrowUnavailable();
  }
}

void Lock::Run(const std::function<void()>& body) {
  if (is_empty()) return body();
  Scope scope = Acquire();
  try {
    body();
  } catch (Error& error) {
    // Release here instead of in the scope's destructor, to attach a failed release to the body's error.
    scope.lock_ = nullptr;
    if (const std::optional<Error> failure = state_->Leave(*this)) error.Attach(*failure);
    throw;
  }
}

}  // namespace lochan

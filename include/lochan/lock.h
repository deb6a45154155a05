#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "lochan/error.h"
#include "lochan/listener.h"

namespace lochan {

/// Keeps the writers of one table, on any machine, from committing at the same time. A subclass supplies the
/// three steps at the end; this class adds reentrancy and the rules for failures.
///
/// A holder can lose the lock, as when its lease runs out, so it calls EnsureValid() before it publishes.
/// Threads that share a Lock exclude each other too.
class Lock {
 public:
  /// Holds the lock until it is destroyed, which must happen on the thread that acquired the lock.
  class [[nodiscard]] Scope {
   public:
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    /// A failure to release is reported to the listener, and never thrown.
    ~Scope();

   private:
    friend class Lock;
    explicit Scope(Lock* lock) : lock_(lock) {}
    Lock* lock_;
  };

  /// `listener` may be null, and must outlive the lock.
  explicit Lock(Listener* listener = nullptr);
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  virtual ~Lock();

  /// A lock that does nothing: it excludes no writer, and keeps no state.
  static std::unique_ptr<Lock> Empty();
  bool is_empty() const { return state_ == nullptr; }

  /// Waits for the lock. A thread that holds it gets it again at once, if it is still valid. Throws
  /// kCancelled if cancelled, and kLockUnavailable for any other failure.
  Scope Acquire();

  /// Throws kLockUnavailable unless this thread holds the lock and has not lost it.
  void EnsureValid();

  /// Runs `body` while holding the lock. An exception from `body` is passed on unchanged, with any failure to
  /// release the lock attached.
  void Run(const std::function<void()>& body);

 protected:
  /// Waits until the lock is taken. If it throws, it holds nothing.
  virtual void Take() = 0;
  /// Throws if the lock was lost. A lock with a lease renews it here.
  virtual void Check() = 0;
  virtual void Release() = 0;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The table that a lock is for.
struct LockTarget {
  std::string database;
  std::string table;
  std::string branch;  ///< Empty for the main one.
  std::string table_id;
  std::string commit_user;
  /// The table's options, overridden by the session's.
  std::map<std::string, std::string> options;
  Listener* listener = nullptr;
};

using LockFactory = std::function<std::unique_ptr<Lock>(const LockTarget&)>;

/// Makes `name` a value for the option `lock.type`, in every lake of the process. Throws kAlreadyExists for a
/// name that is taken.
void RegisterLock(const std::string& name, LockFactory factory);

}  // namespace lochan

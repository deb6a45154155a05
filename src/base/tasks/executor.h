#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lochan {

/// Runs tasks in the order they were submitted, on threads that it starts as they are needed.
/// A task must not throw, and must not wait for another task of the same executor.
class Executor {
 public:
  using Task = std::move_only_function<void()>;

  explicit Executor(std::size_t max_threads) : max_threads_(max_threads) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Runs what is still queued, then joins the threads.
  virtual ~Executor();

  /// The executor that all of a process's statements share.
  static Executor& Shared();
  /// A second shared executor, for work that tasks of Shared() wait for.
  static Executor& Inner();

  /// Throws, without running the task, if no thread exists and none can be started.
  virtual void Submit(Task task);

  /// Announces that the calling task is about to end. Its next Submit() then wakes no thread, because the
  /// calling thread will return to the queue in a moment.
  static void TaskIsEnding();

 private:
  struct Waiter {
    std::condition_variable woken;
    bool chosen = false;
  };

  void StartThread();
  void Work();

  const std::size_t max_threads_;
  std::mutex mutex_;
  std::deque<Task> queue_;
  std::vector<std::thread> threads_;
  std::deque<Waiter> waiters_;  // One for each thread.
  // A stack: the thread that became idle last is woken first, since its memory is still in cache.
  std::vector<Waiter*> idle_;
  bool closing_ = false;
};

/// How many cores this process may use.
int CoreCount();

}  // namespace lochan

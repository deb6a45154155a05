#include "base/tasks/executor.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/errors.h"

namespace lochan {
namespace {

// The executor that owns the calling thread, and whether the thread is about to look for another task.
thread_local const Executor* own_executor = nullptr;
thread_local bool task_is_ending = false;

// A process-wide executor. A forked child has none of its parent's threads, and so could not join them: it
// constructs a new executor over the old one without destroying it.
template <std::size_t kThreads>
Executor& OfProcess() {
  static Executor executor(kThreads);
  [[maybe_unused]] static const int watched =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&executor, kThreads); });
  return executor;
}

}  // namespace

Executor::~Executor() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    for (Waiter* waiter : idle_) waiter->woken.notify_one();
  }
  for (std::thread& thread : threads_) thread.join();
}

Executor& Executor::Shared() { return OfProcess<256>(); }
Executor& Executor::Inner() { return OfProcess<64>(); }

void Executor::TaskIsEnding() { task_is_ending = true; }

void Executor::Submit(Task task) {
  const bool taken_by_caller = own_executor == this && std::exchange(task_is_ending, false);
  std::unique_lock lock(mutex_);
  if (!taken_by_caller && idle_.empty() && threads_.size() < max_threads_ && !closing_) StartThread();
  queue_.push_back(std::move(task));
  if (taken_by_caller || idle_.empty()) return;
  Waiter& waiter = *idle_.back();
  idle_.pop_back();
  waiter.chosen = true;
  lock.unlock();
  waiter.woken.notify_one();
}

void Executor::StartThread() {
  try {
    threads_.emplace_back([this] { Work(); });
  } catch (const std::system_error& problem) {
    if (threads_.empty())
      Fail(ErrorCode::kIo, "Cannot start a thread: {}. Raise the process limit (ulimit -u).", problem.what());
  }
}

void Executor::Work() {
  // Signals go to the application's own threads, so that none interrupts a request.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  own_executor = this;
  std::unique_lock lock(mutex_);
  Waiter& self = waiters_.emplace_back();
  while (!queue_.empty() || !closing_) {
    if (queue_.empty()) {
      idle_.push_back(&self);
      self.woken.wait(lock, [&] { return std::exchange(self.chosen, false) || closing_; });
      continue;
    }
    Task task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    task_is_ending = false;
    lock.lock();
  }
}

int CoreCount() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace lochan

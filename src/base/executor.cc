#include "base/executor.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "base/errors.h"

namespace lochan {
namespace {

// A forked child has none of its parent's threads, so it starts afresh over what is left of them.
template <auto kThreads>
Executor& OfProcess() {
  static Executor executor(kThreads());
  [[maybe_unused]] static const int watched =
      pthread_atfork(nullptr, nullptr, [] { std::construct_at(&executor, kThreads()); });
  return executor;
}

}  // namespace

Executor::~Executor() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

Executor& Executor::Shared() { return OfProcess<[] { return 256; }>(); }
Executor& Executor::Inner() { return OfProcess<[] { return 64; }>(); }
Executor& Executor::Computing() { return OfProcess<CoreCount>(); }

void Executor::Submit(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    if (queue_.size() >= idle_ && threads_.size() < max_threads_ && !closing_) {
      try {
        threads_.emplace_back([this] { Work(); });
      } catch (const std::system_error& problem) {
        if (threads_.empty()) {
          Fail(ErrorCode::kIo, "Cannot start a thread: {}. Raise the process limit (ulimit -u).",
               problem.what());
        }
      }
    }
    queue_.push_back(std::move(task));
  }
  work_arrived_.notify_one();
}

void Executor::Work() {
  // Signals go to the application's own threads, so that none interrupts a request.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    work_arrived_.wait(lock, [this] { return closing_ || !queue_.empty(); });
    --idle_;
    if (queue_.empty()) return;
    Task task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
}

int CoreCount() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace lochan

#include "base/tasks/task_window.h"

#include <atomic>

#include "base/errors.h"

namespace lochan {

TaskWindow::~TaskWindow() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  drained_.wait(lock, [this] { return running_ == 0; });
}

void TaskWindow::Add(std::size_t position, Executor::Task task) {
  const std::scoped_lock lock(mutex_);
  pending_.push_back({position, std::move(task)});
  Refill();
}

void TaskWindow::Wait() {
  std::unique_lock lock(mutex_);
  drained_.wait(lock, [this] { return running_ == 0; });
  if (failures_.empty()) return;
  Error first = failures_.begin()->second;
  for (auto other = std::next(failures_.begin()); other != failures_.end(); ++other) {
    if (other->second.code() != ErrorCode::kCancelled) first.Attach(other->second);
  }
  throw Error(first);
}

// Submits pending tasks until the window is full. Call it with the mutex held.
void TaskWindow::Refill() {
  while (!stopped_ && running_ < width_ && !pending_.empty()) {
    const std::size_t position = pending_.front().position;
    try {
      context_.ThrowIfCancelled();
      context_.executor->Submit([this, next = std::move(pending_.front())] mutable { Run(std::move(next)); });
      pending_.pop_front();
      ++running_;
    } catch (const std::exception&) {
      const Error error = CurrentError();
      // A cancellation ranks last, so that it never hides a real failure.
      failures_.emplace(error.code() == ErrorCode::kCancelled ? SIZE_MAX : position, error);
      stopped_ = true;
    }
  }
  if (stopped_) pending_.clear();
}

void TaskWindow::Run(Pending pending) {
  std::optional<Error> failure;
  try {
    pending.task();
  } catch (const std::exception&) {
    failure = CurrentError();
  }
  // Destroy what the task captured now: once `running_` drops, the window's owner may return.
  pending.task = nullptr;

  const std::scoped_lock lock(mutex_);
  if (failure) {
    failures_.emplace(failure->code() == ErrorCode::kCancelled ? SIZE_MAX : pending.position, *failure);
    stopped_ = true;
  }
  --running_;
  Executor::TaskIsEnding();
  Refill();
  if (running_ == 0) drained_.notify_all();
}

void ForEach(const Context& context, std::size_t width, std::size_t count,
             const std::function<void(std::size_t)>& body, std::string_view activity) {
  std::atomic<std::int64_t> done = 0;
  TaskWindow window(context, width);
  for (std::size_t i = 0; i < count; ++i) {
    window.Add(i, [&, i] {
      body(i);
      if (!activity.empty()) context.Progress(activity, ++done, static_cast<std::int64_t>(count));
    });
  }
  window.Wait();
}

}  // namespace lochan

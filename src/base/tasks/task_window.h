#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "base/tasks/context.h"
#include "lochan/error.h"

namespace lochan {

/// A sliding window of tasks on a shared executor.
///
/// At most `width` tasks are submitted at a time. When one ends, the next joins the back of the executor's
/// queue, so a large window cannot starve a small one. The first failure, or a cancellation, stops further
/// submissions; tasks already submitted always run to their end.
class TaskWindow {
 public:
  TaskWindow(const Context& context, std::size_t width) : context_(context), width_(width) {}
  TaskWindow(const TaskWindow&) = delete;
  TaskWindow& operator=(const TaskWindow&) = delete;

  /// Drops the tasks that have not started and waits for the others.
  ~TaskWindow();

  /// Never blocks, and may be called from a task. If several tasks fail, Wait() orders their errors by
  /// `position`.
  void Add(std::size_t position, Executor::Task task);

  /// Waits for every task. Throws the failure with the lowest position, with the others attached.
  void Wait();

 private:
  struct Pending {
    std::size_t position;
    Executor::Task task;
  };

  void Refill();
  void Run(Pending pending);

  const Context context_;
  const std::size_t width_;
  std::mutex mutex_;
  std::condition_variable drained_;
  std::deque<Pending> pending_;
  std::multimap<std::size_t, Error> failures_;
  std::size_t running_ = 0;
  bool stopped_ = false;
};

/// Calls `body(0)` to `body(count - 1)` through a TaskWindow, reporting progress if `activity` is given.
void ForEach(const Context& context, std::size_t width, std::size_t count,
             const std::function<void(std::size_t)>& body, std::string_view activity = {});

}  // namespace lochan

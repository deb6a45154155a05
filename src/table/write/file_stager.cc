#include "table/write/file_stager.h"

#include <utility>

namespace lochan {

void FileStager::Enter(std::int64_t bytes) {
  std::unique_lock lock(mutex_);
  left_.wait(lock,
             [&] { return running_ < width_ && (bytes == 0 || held_ == 0 || held_ + bytes <= memory_); });
  if (failure_) std::rethrow_exception(failure_);
  ++running_;
  held_ += bytes;
}

void FileStager::Leave(std::int64_t bytes, const std::exception_ptr& failure) {
  const std::scoped_lock lock(mutex_);
  --running_;
  held_ -= bytes;
  if (!failure_) failure_ = failure;
  left_.notify_all();
}

void FileStager::Run(Executor::Task step) {
  Enter(0);
  try {
    step();
  } catch (...) {
    Leave(0);
    throw;
  }
  Leave(0);
}

void FileStager::Start(std::int64_t bytes_held, Executor::Task step) {
  Enter(bytes_held);
  Executor::Inner().Submit([this, bytes_held, step = std::move(step)] mutable {
    std::exception_ptr failure;
    try {
      std::exchange(step, nullptr)();  // Frees the step's memory before Leave() gives it to another.
    } catch (...) {
      failure = std::current_exception();
    }
    Leave(bytes_held, failure);
  });
}

void FileStager::Drain() {
  std::unique_lock lock(mutex_);
  left_.wait(lock, [this] { return running_ == 0; });
}

void FileStager::Wait() {
  Drain();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace lochan

#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>

#include "base/tasks/executor.h"

namespace lochan {

/// Takes the last step of staging a write's files, which waits for the store, for many files at once. So a
/// partition's next file is encoded while the earlier ones are on their way. Thread-safe.
class FileStager {
 public:
  /// At most `width` steps run at once. Background steps hold at most `memory` bytes together, but a single
  /// step may hold more.
  FileStager(std::size_t width, std::int64_t memory) : width_(width), memory_(memory) {}
  FileStager(const FileStager&) = delete;
  FileStager& operator=(const FileStager&) = delete;
  ~FileStager() { Drain(); }

  /// Run() runs the step on this thread, and Start() in the background. Both first wait until the limits
  /// allow it, and throw the failure of an earlier background step.
  void Run(Executor::Task step);
  void Start(std::int64_t bytes_held, Executor::Task step);

  /// Both wait for every step. Only Wait() throws the first failure.
  void Wait();
  void Drain();

 private:
  void Enter(std::int64_t bytes);
  void Leave(std::int64_t bytes, const std::exception_ptr& failure = nullptr);

  const std::size_t width_;
  const std::int64_t memory_;
  std::mutex mutex_;
  std::condition_variable left_;
  std::size_t running_ = 0;
  std::int64_t held_ = 0;
  std::exception_ptr failure_;
};

}  // namespace lochan

#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace lochan {

/// Lets tasks run concurrently only while the memory that they declare fits a budget.
class MemoryGate {
 public:
  explicit MemoryGate(std::int64_t budget) : budget_(budget) {}

  /// A reservation of part of the budget, which lasts until it is destroyed.
  class Pass {
   public:
    /// Waits for room. A task that needs more than the budget runs alone.
    Pass(MemoryGate& gate, std::int64_t bytes) : gate_(gate), bytes_(std::min(bytes, gate.budget_)) {
      std::unique_lock lock(gate_.mutex_);
      gate_.freed_.wait(lock, [this] { return gate_.used_ + bytes_ <= gate_.budget_; });
      gate_.used_ += bytes_;
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() { ShrinkTo(0); }

    void ShrinkTo(std::int64_t bytes) {
      const std::scoped_lock lock(gate_.mutex_);
      bytes = std::min(bytes, bytes_);
      gate_.used_ -= bytes_ - bytes;
      bytes_ = bytes;
      gate_.freed_.notify_all();
    }

   private:
    MemoryGate& gate_;
    std::int64_t bytes_;
  };

 private:
  const std::int64_t budget_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::int64_t used_ = 0;
};

}  // namespace lochan

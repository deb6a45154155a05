#pragma once

#include <condition_variable>

#include "session/session.h"

namespace lochan::server {

/// Lends sessions, each to one request at a time. They connect at their first use. Thread-safe.
class SessionPool {
 public:
  using Loan = std::unique_ptr<Session, std::function<void(Session*)>>;

  SessionPool(const LakeOptions& options, int size) {
    for (int i = 0; i < size; ++i) idle_.push_back(std::make_unique<Session>(options));
  }

  /// Waits for a free session, and takes the most recently used, so that few connections are opened.
  Loan Borrow() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [&] { return !idle_.empty(); });
    Loan loan(idle_.back().release(), [this](Session* session) {
      const std::scoped_lock returning(mutex_);
      idle_.emplace_back(session);
      returned_.notify_one();
    });
    idle_.pop_back();
    return loan;
  }

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Session>> idle_;
};

}  // namespace lochan::server

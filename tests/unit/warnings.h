#pragma once

#include "lochan/listener.h"
#include "support.h"

namespace lochan {

/// Keeps the warnings it hears.
class Warnings final : public Listener {
 public:
  void OnWarning(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    all_.emplace_back(message);
    heard_.Add();
  }

  void WaitForOne() { heard_.WaitFor(1); }

  std::vector<std::string> all() {
    const std::scoped_lock lock(mutex_);
    return all_;
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> all_;
  Counter heard_;
};

}  // namespace lochan

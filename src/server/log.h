#pragma once

#include <string>

#include "lochan/listener.h"

namespace lochan::server {

/// Standard error, a line at a time, each with the time. Thread-safe.
class Log final : public Listener {
 public:
  /// What a client sent cannot break the line, or make it long.
  static void Write(std::string_view text);

  void OnWarning(std::string_view message) override { Write("warning: " + std::string(message)); }
};

}  // namespace lochan::server

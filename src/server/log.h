#pragma once

#include <string>

#include "lochan/listener.h"

namespace lochan::server {

/// Standard error, a line at a time, each with the time. Thread-safe.
class Log final : public Listener {
 public:
  /// Blanks control characters and truncates the text, so that a client cannot forge or flood log lines.
  static void Write(std::string_view text);

  void OnWarning(std::string_view message) override { Write("warning: " + std::string(message)); }
};

}  // namespace lochan::server

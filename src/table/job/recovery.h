#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace lochan {

/// What `lochan recover` asks for.
struct Recovery {
  bool dry_run = false;
  bool abandon = false;
  std::optional<std::chrono::milliseconds> older_than;
  /// Hears a verb, and what it is done to.
  std::function<void(std::string_view action, const std::string& what)> report =
      [](std::string_view /*action*/, const std::string& /*what*/) {};
};

}  // namespace lochan

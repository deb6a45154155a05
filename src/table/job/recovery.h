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
  /// Called for each action, with a verb such as "abort" and a description of its object.
  std::function<void(std::string_view action, const std::string& what)> report =
      [](std::string_view /*action*/, const std::string& /*what*/) {};
};

}  // namespace lochan

#pragma once

#include <cstdint>
#include <string_view>

namespace lochan {

/// Receives the warnings and progress of a running statement. Calls come from any thread, and may overlap.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Something was skipped or is in doubt, and the statement goes on.
  virtual void OnWarning(std::string_view /*message*/) {}

  /// `done` of `total` units of `activity` are finished. `total` is 0 when it is not known.
  virtual void OnProgress(std::string_view /*activity*/, std::int64_t /*done*/, std::int64_t /*total*/) {}
};

}  // namespace lochan

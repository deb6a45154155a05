#pragma once

#include <optional>

#include "base/tasks/memory_gate.h"
#include "server/http_server.h"

namespace lochan::server {

/// Bounds the memory that the bodies of all requests take together. Thread-safe.
class RequestMemory {
 public:
  /// A request's body, and its share of the memory while it is read, parsed and answered.
  class Body {
   public:
    /// Waits for room, and reads the body. Throws a Failure if it has too many values.
    Body(RequestMemory& memory, const Request& request);
    Body(const Body&) = delete;
    Body& operator=(const Body&) = delete;
    ~Body();

    const std::string& text() const { return text_; }

   private:
    std::optional<MemoryGate::Pass> reading_;
    std::optional<MemoryGate::Pass> parsing_;
    std::string text_;
  };

 private:
  // Two separate budgets, so that a client that sends slowly does not block requests that have fully arrived.
  MemoryGate reading_{128 << 20};
  MemoryGate parsing_{256 << 20};
};

}  // namespace lochan::server

#pragma once

#include <cstdint>

#include "options/options.h"

namespace lochan {

/// How `memory-limit` is shared out. What is left over is the allocators' slack.
struct MemoryShares {
  /// The limit is the option's, or else 80% of the memory that the machine or the container has.
  explicit MemoryShares(const Options& session);

  std::int64_t query;
  std::int64_t write;       ///< At most `write-buffer-size`.
  std::int64_t read_ahead;  ///< For each table that is scanned.
};

}  // namespace lochan

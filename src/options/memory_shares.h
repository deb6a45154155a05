#pragma once

#include <cstdint>

#include "options/options.h"

namespace lochan {

/// How `memory-limit` is divided, in bytes. The remainder is left for the allocators' overhead.
struct MemoryShares {
  /// If `memory-limit` is not set, the limit is 80% of the machine's or the container's memory.
  explicit MemoryShares(const Options& session);

  std::int64_t query;
  std::int64_t write;       ///< At most `write-buffer-size`.
  std::int64_t read_ahead;  ///< For each table that is scanned.
};

}  // namespace lochan

#pragma once

#include "lochan/lake.h"
#include "table/writable_table.h"

namespace lochan {

struct Awaited {
  std::shared_ptr<const WritableTable> table;
  std::vector<Partition> partitions;  ///< With WaitOptions::count, they may have only leading keys.
};

/// As Lake::Wait(). `open` is called again if it meets an outage.
void WaitForMarkers(const Context& context, const std::function<Awaited()>& open, const WaitOptions& options);

}  // namespace lochan

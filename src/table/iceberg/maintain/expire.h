#pragma once

#include <set>
#include <string>
#include <vector>

#include "table/history/versions.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg {

/// What the specification's retention policy takes out of a table's metadata.
struct Expiry {
  /// A retention in the request takes the place of each branch's `max-snapshot-age-ms`. An erasure keeps only
  /// the snapshots that a tag or a branch points at.
  static Expiry Of(const Metadata& table, const VacuumRequest& request, std::int64_t now_millis);
  Updates AsUpdates() const;

  std::vector<std::string> refs;
  std::set<std::int64_t> snapshots;
};

}  // namespace lochan::iceberg

#pragma once

#include <map>
#include <set>
#include <string>

#include "table/iceberg/write/snapshot_update.h"

namespace lochan::iceberg {

/// Counts what a snapshot adds and removes, under the keys that Iceberg's engines read.
class SnapshotSummary {
 public:
  void Add(const Entry& entry) { Count(entry, "added", "added"); }
  void Remove(const Entry& entry) { Count(entry, "deleted", "removed"); }

  bool is_empty() const { return counts_.empty(); }
  /// With the operation, and with each total that the parent's summary allows.
  nlohmann::json ToJson(SnapshotUpdate::Purpose purpose, const Snapshot* parent) const;

 private:
  void Count(const Entry& entry, std::string_view of_data, std::string_view of_others);
  std::int64_t CountOf(const std::string& key) const { return counts_.contains(key) ? counts_.at(key) : 0; }

  std::map<std::string, std::int64_t> counts_;
  std::set<std::string> partitions_;
};

}  // namespace lochan::iceberg

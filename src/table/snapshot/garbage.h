#pragma once

#include <array>
#include <map>
#include <set>

#include "table/table_handle.h"

namespace lochan {

/// The files that an expiry may delete. A kind adds those that the expired snapshots reach, and then keeps
/// those that any remaining snapshot, tag or branch reaches.
class Garbage {
 public:
  /// The order of deletion: a file is in a lower tier than any file that refers to it.
  enum class Tier : std::uint8_t { kManifest, kList };

  explicit Garbage(const TableHandle& table) : table_(table) {}

  /// `key` tells the data file from the table's others. `paths` are its own and those that go with it. A file
  /// outside the table's directory may be another table's too, so it is never deleted.
  void AddData(const std::string& key, std::vector<std::string> paths);
  void AddMetadata(Tier tier, const std::string& path) { PathsIn(tier).insert(path); }

  void KeepData(const std::string& key) { data_.erase(key); }
  void KeepMetadata(Tier tier, const std::string& path) { PathsIn(tier).erase(path); }

  /// If false, there is no need to read the manifests of the snapshots that are kept.
  bool has_data() const { return !data_.empty(); }

  /// Deletes each file before any file that refers to it, so the next expiry can find what a failure leaves.
  void Delete() const;

 private:
  std::set<std::string>& PathsIn(Tier tier) { return metadata_[static_cast<std::size_t>(tier)]; }

  const TableHandle& table_;
  std::map<std::string, std::vector<std::string>> data_;
  std::array<std::set<std::string>, 2> metadata_;
};

/// Runs a read of an expired snapshot's files, which an expiry that was cut short may have deleted already.
void IfStillThere(const std::function<void()>& read);

}  // namespace lochan

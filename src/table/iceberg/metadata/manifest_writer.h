#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "format/avro/avro_encoder.h"
#include "table/iceberg/metadata/manifest.h"
#include "table/snapshot/column_stats.h"

namespace lochan::iceberg {

/// Writes entries as the manifests of a new snapshot, in the table's format version. A manifest has data
/// files or delete files, all of one partition spec.
class ManifestWriter {
 public:
  /// Stores a manifest's bytes, and returns its path as the table is to record it.
  using Store = std::function<std::string(std::string bytes)>;

  /// `snapshot` needs only its id and its sequence number.
  ManifestWriter(const Metadata& table, const Snapshot& snapshot, std::int64_t target_size, Store store)
      : table_(table), snapshot_(snapshot), target_size_(target_size), store_(std::move(store)) {}

  /// An entry that is added or deleted gets the new snapshot's id.
  void Add(const Entry& entry);
  /// The manifests since the last call.
  std::vector<Manifest> Finish();

 private:
  struct OpenManifest {
    Manifest manifest;
    avro::Encoder out;
    std::vector<ColumnStats> partitions;
  };

  OpenManifest Open(bool holds_deletes, std::int32_t spec_id) const;
  void Close(OpenManifest& open);

  const Metadata& table_;
  const Snapshot& snapshot_;
  const std::int64_t target_size_;
  const Store store_;
  std::map<std::pair<bool, std::int32_t>, OpenManifest> open_;
  std::vector<Manifest> written_;
};

/// The bytes of a snapshot's manifest list. In version 3, each manifest of data files without a first row id
/// gets one from `next_row_id`, which is then advanced past its rows.
std::string EncodeManifestList(int format_version, const Snapshot& snapshot, std::vector<Manifest> manifests,
                               std::int64_t& next_row_id);

}  // namespace lochan::iceberg

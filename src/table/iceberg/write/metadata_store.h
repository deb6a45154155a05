#pragma once

#include <memory>
#include <optional>
#include <string>

#include "table/iceberg/metadata/locate.h"
#include "table/iceberg/metadata/updates.h"
#include "table/table_handle.h"

namespace lochan::iceberg {

class IcebergTable;

/// The TableDefinition::metadata_file of a table that a dry run has created.
inline constexpr std::string_view kUnstored = "(not stored)";

/// A metadata file that is ready to be published, or that has been.
struct Version {
  std::int64_t id = 0;  ///< The number in its name.
  std::string file;
  /// These are set only in one that this job has made.
  std::shared_ptr<const LocatedTable> table;
  std::string bytes;
  std::string base_file;
  std::optional<std::int64_t> snapshot_id;  ///< Of any snapshot that it adds.
  /// What it was made of, for a catalog that writes the file itself.
  std::shared_ptr<const LocatedTable> base;
  Updates updates;
};

/// Where the metadata of a table that a catalog owns is made current: by the catalog's pointer, by a request
/// to a MetadataService, or in a Hadoop table by creating the next `vN.metadata.json`.
class MetadataStore {
 public:
  virtual ~MetadataStore() = default;

  /// Throws kConflict if the table has been dropped or made anew.
  virtual std::shared_ptr<const LocatedTable> ReadHead() = 0;
  /// The number of the metadata file that follows `head`, and its path. `unique` tells it from another job's.
  /// The path is empty if the catalog writes the file.
  virtual std::int64_t NumberAfter(const LocatedTable& head) const = 0;
  virtual std::string PathAfter(const LocatedTable& head, const std::string& unique) const = 0;
  /// Whether the file is written before Publish(), and is an orphan if that fails.
  virtual bool writes_first() const = 0;

  // As in CommitLoop. The `head` is the last that ReadHead() gave.
  virtual bool Publish(const Version& next) = 0;
  virtual bool IsDecided(const Version& tried, const LocatedTable& head) {
    return NumberAfter(head) > tried.id;
  }
  virtual bool HasLanded(const Version& tried, const LocatedTable& head) = 0;
  virtual bool may_land_late() const = 0;
};

/// `table` must outlive the result.
std::unique_ptr<MetadataStore> MakeMetadataStore(const IcebergTable& table);

/// The metadata in a file that is known to be the table's.
LocatedTable LocateAt(const std::string& file, const TableServices& services);

/// The current metadata of a table that its catalog owns.
LocatedTable LocateOwned(const TableDefinition& table, const TableServices& services);

/// The directory of a table's new manifests and metadata files.
std::string MetadataDirectoryOf(const LocatedTable& table);

}  // namespace lochan::iceberg

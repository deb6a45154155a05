#pragma once

#include "lochan/error.h"
#include "storage/storage.h"
#include "table/iceberg/metadata.h"

namespace lochan::iceberg {

/// A table's metadata, and where its files are now.
class LocatedTable {
 public:
  /// `location` is a metadata file or a table's directory. In a directory, the version hint chooses the
  /// metadata file, or else the highest number does. Refuses a directory where that is ambiguous. Without
  /// `guess`, it also refuses one where only a catalog knows whether the newest file's commit succeeded.
  LocatedTable(Storage& storage, const std::string& location, bool guess = false);

  const Metadata& metadata() const { return metadata_; }
  Metadata::State Select(const TableVersion& version) { return metadata_.Select(version); }

  /// Where to open a path that the table recorded. A table that was copied is read from the copy, and its
  /// original location is never contacted. Deletes are matched by recorded paths, not by resolved ones.
  std::string Resolve(std::string_view recorded) const;

 private:
  Metadata metadata_;
  std::string root_;
  bool moved_ = false;
};

/// A whole file, which must exist.
std::string ReadRequired(Storage& storage, const std::string& path);

/// ReadError() with the remedy for an Iceberg table's files.
Error IcebergReadError(std::string_view path);

}  // namespace lochan::iceberg

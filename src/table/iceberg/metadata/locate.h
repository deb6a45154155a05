#pragma once

#include "lochan/error.h"
#include "storage/storage.h"
#include "table/iceberg/metadata/metadata.h"

namespace lochan::iceberg {

/// A table's metadata, and where its files are now.
class LocatedTable {
 public:
  /// `location` is a metadata file or a table's directory. In a directory, the version hint chooses the
  /// metadata file, or else the highest number does. Refuses a directory where that is ambiguous. Without
  /// `guess`, it also refuses one where only a catalog knows whether the newest file's commit succeeded.
  LocatedTable(Storage& storage, const std::string& location, bool guess = false);

  /// For metadata that is in memory. `file` is where it is or will be stored, or empty for a table that is
  /// being created.
  LocatedTable(Metadata metadata, std::string file);

  /// The metadata file, spelled as it was given.
  const std::string& file() const { return file_; }
  /// The table's directory.
  const std::string& root() const { return root_; }
  /// Whether the table was copied from the location that its metadata has.
  bool is_moved() const { return moved_; }
  const Metadata& metadata() const { return metadata_; }
  Metadata::State Select(const TableVersion& version) { return metadata_.Select(version); }

  /// Where to open a path that the table recorded. A table that was copied is read from the copy, and its
  /// original location is never contacted. Deletes are matched by recorded paths, not by resolved ones.
  std::string Resolve(std::string_view recorded) const;

  /// The other way: how the table's metadata is to spell a path.
  std::string Record(std::string_view path) const;

 private:
  void FindRoot(const std::string& path);

  std::string file_;
  Metadata metadata_;
  std::string root_;
  bool moved_ = false;
};

/// Whether a name or a path is that of a metadata file.
bool IsMetadataFile(std::string_view path);
/// The number that such a file's name starts with: 3 for `v3` or `00003-<uuid>`.
std::optional<std::int64_t> NumberOfMetadataFile(std::string_view path);
/// The JSON in such a file, which may be compressed.
std::string UnpackedMetadata(std::string bytes);
Metadata ReadMetadata(Storage& storage, const std::string& path);

/// A whole file, which must exist.
std::string ReadRequired(Storage& storage, const std::string& path);

/// ReadError() with the remedy for an Iceberg table's files.
Error IcebergReadError(std::string_view path);

}  // namespace lochan::iceberg

#pragma once

#include <unordered_map>

#include "table/paimon/paimon_table.h"
#include "table/paimon/read/read_file.h"

namespace lochan::paimon {

/// Finds what it takes to read files as one snapshot has them: their paths, schemas and deletion vectors.
class FileLocator {
 public:
  FileLocator(const PaimonTable& table, const std::optional<Snapshot>& snapshot);

  /// The files must be in one bucket.
  std::vector<DataFile> Locate(const Entries& files) const;
  /// Null if the file has none.
  const DataFile::Vector* VectorOf(const std::string& file) const;
  Positions DeletedIn(const std::string& file) const;
  std::int64_t CountDeletedIn(const std::string& file) const;
  /// Whether the other snapshot deletes the same rows of the file.
  bool DeletesSameRows(const std::string& file, const FileLocator& other) const;

 private:
  const PaimonTable& table_;
  std::unordered_map<std::string, DataFile::Vector> vectors_;
};

/// The files that both snapshots have, but with other rows deleted.
Entries FilesWithOtherVectors(const PaimonTable& table, const std::optional<Snapshot>& before,
                              const Snapshot& after);

}  // namespace lochan::paimon

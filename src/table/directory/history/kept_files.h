#pragma once

#include "table/directory/commit/commit_record.h"

/// Where the data files that a commit removes are kept:
///
/// - On local disk: renamed into `_lochan/kept/<job>/`, of the table or of the partition's own location.
/// - In a versioned bucket: as the object's old version.
/// - In any other bucket: copied into the table's `_lochan/kept/<job>/`.
///
/// `job` is the record's `staged_by`.
namespace lochan {

/// Tells a file from any other that has had its path.
std::string IdentityOf(const FileInfo& file);

struct KeptPlace {
  std::int64_t commit = 0;
  std::string path;  ///< Empty for an old version.
};

/// By IdentityOf() the removed file.
using KeptPlaces = std::map<std::string, KeptPlace>;

/// `root` is the table's directory, or that of a partition on local disk that has its own.
std::string KeptDirectory(std::string_view root, std::string_view job);
std::string KeptPath(std::string_view root, const std::string& job, const FileInfo& file);

/// Where commit `number`, if it keeps its files, has one that `change` removes.
KeptPlace PlaceOf(const DirectoryTable& table, std::int64_t number, const CommitRecord& record,
                  const DirectoryChange& change, const FileInfo& file);

/// What to read or copy instead of `file`. Nothing if that is gone.
std::optional<FileInfo> FindKeptFile(Storage& storage, const KeptPlace& place, const FileInfo& file);

/// The same, but throws kCorrupt, naming the commit.
FileInfo RequireKeptFile(Storage& storage, const KeptPlace& place, const FileInfo& file);

/// Stages a kept file beside where it was, as file number `index` of the job. The name must be new, since a
/// late delete may still hit the old one.
StagedFile StageKeptFile(const DirectoryTable& table, const std::string& job, std::size_t index,
                         const DirectoryChange& change, const FileInfo& file, const FileInfo& kept);

/// Whether a deletion spares the directories that HoldKeptFiles() has marked.
enum class Held : std::uint8_t { kSpare, kDelete };

void DeleteKeptDirectory(const DirectoryTable& table, const std::string& directory, Held held);
void DeleteKeptFiles(const DirectoryTable& table, const CommitRecord& record, Held held);

/// Marks a job's kept files before its commit is given up, since they may be the rows' last copy. Then only
/// an erasure deletes them. Gives their directory, or nothing if it has none.
std::optional<std::string> HoldKeptFiles(const DirectoryTable& table, const std::string& job);

}  // namespace lochan

#pragma once

#include "base/tasks/context.h"
#include "storage/storage.h"

/// Operations on many files, built on Storage.
namespace lochan {

/// Every page of a listing, as one.
ListPage ListAll(Storage& storage, ListRequest request);

/// The files at any depth below each directory, in the order of `directories`. No directory may lie inside
/// another. Files in hidden subdirectories may be left out.
///
/// On an object store, neighbouring directories share listing pages. So the cost is about one request per
/// 1,000 keys where the directories are dense, and at worst about one per directory. `usual_files` estimates
/// the files in a directory; a good estimate saves round trips.
std::vector<std::vector<FileInfo>> ListTrees(Storage& storage, const std::vector<std::string>& directories,
                                             const Context& context, std::size_t width,
                                             std::size_t usual_files = 1);

/// Deletes in full batches where the store can, and singly where it cannot, `width` requests at a time.
/// Errors are ordered by their position in `paths`. `before_request` runs before each request, and may throw
/// to stop the deletion.
void DeleteFiles(
    Storage& storage, const std::vector<std::string>& paths, const Context& context, std::size_t width,
    const std::function<void()>& before_request = [] {});

/// Stores a copy of a file under a new name. `hidden_directory` is as for Storage::Stage().
void CopyFile(Storage& storage, const FileInfo& from, const std::string& to,
              const std::string& hidden_directory);

/// The same, but the copy is left for the caller to publish.
StagedFile StageCopy(Storage& storage, const FileInfo& from, const std::string& to,
                     const std::string& hidden_directory);

bool HaveSameBytes(Storage& storage, const FileInfo& a, const FileInfo& b);

/// The file named `pattern` if there is one; otherwise the files that match its wildcards: `*`, `?`, `[...]`,
/// and `**` for any number of directories. On an object store, `on_listed` is called for each file that was
/// listed, whether or not it matches.
std::vector<FileInfo> Glob(Storage& storage, const std::string& pattern,
                           const std::function<void(const FileInfo&)>& on_listed = {});

}  // namespace lochan

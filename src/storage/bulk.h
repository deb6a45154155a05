#pragma once

#include "base/tasks/context.h"
#include "storage/storage.h"

/// Operations on many files, built on Storage.
namespace lochan {

/// Every page of a listing, as one.
ListPage ListAll(Storage& storage, ListRequest request);

/// The files at any depth below each directory, in the order of `directories`, of which none may lie in
/// another. Files in hidden directories below them may be left out.
///
/// On an object store, neighbouring directories share listing pages, so the cost is about a request for
/// each 1,000 keys where the directories are dense, and at worst about one for each directory. It takes
/// fewest rounds if most directories have `usual_files`.
std::vector<std::vector<FileInfo>> ListTrees(Storage& storage, const std::vector<std::string>& directories,
                                             const Context& context, std::size_t width,
                                             std::size_t usual_files = 1);

/// Deletes in full batches where the store can, and singly where it cannot, `width` requests at a time.
/// Failures are ranked by their position in `paths`. `before_request` may throw to stop it.
void DeleteFiles(
    Storage& storage, const std::vector<std::string>& paths, const Context& context, std::size_t width,
    const std::function<void()>& before_request = [] {});

/// Stores a copy of a file under a new name. `hidden_directory` is as for Storage::Stage().
void CopyFile(Storage& storage, const FileInfo& from, const std::string& to,
              const std::string& hidden_directory);

bool HaveSameBytes(Storage& storage, const FileInfo& a, const FileInfo& b);

/// The files that match a path with `*`, `?`, `[...]` or `**`, which is any number of directories; or the one
/// file of that name. `on_listed` sees each file that was listed on the way, which on an object store is
/// every one in the directories that the wildcards stand for.
std::vector<FileInfo> Glob(Storage& storage, const std::string& pattern,
                           const std::function<void(const FileInfo&)>& on_listed = {});

}  // namespace lochan

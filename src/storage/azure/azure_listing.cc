#include "storage/azure/azure_listing.h"

#include <algorithm>
#include <set>

#include "base/errors.h"

namespace lochan::azure {
namespace {

using blobs::Models::BlobItem;
using Include = blobs::Models::ListBlobsIncludeFlags;

blobs::ListBlobsOptions ListingOf(const std::string& prefix, Include include, const std::string& page) {
  blobs::ListBlobsOptions options;
  if (std::string key = Address(prefix).key; !key.empty()) options.Prefix = std::move(key);
  if (!page.empty()) options.ContinuationToken = page;
  options.Include = include | Include::Metadata;  // It tells directories from files.
  return options;
}

// A proxy's page parses as an empty listing.
template <typename Reply>
Reply Checked(Reply reply, const std::string& prefix) {
  if (reply.BlobContainerName.empty())
    Fail(ErrorCode::kIo, "Cannot list {}: the reply is not a listing of blobs. Check the endpoint.", prefix);
  return reply;
}

std::string PathOf(const std::string& prefix, const std::string& name) {
  return Format("{}/{}", StoreOf(prefix), name);
}

FileInfo InfoOf(const std::string& prefix, const BlobItem& blob) {
  return {PathOf(prefix, blob.Name), blob.BlobSize, MillisOf(blob.Details.LastModified),
          TextOf(blob.Details.ETag)};
}

void ForEachBlob(Connection& connection, const std::string& prefix, Include include,
                 const std::function<void(const BlobItem&)>& take) {
  std::string page;
  do {
    const auto reply = connection.Try("list", prefix, [&] {
      return Checked(connection.ContainerOf(prefix).ListBlobs(ListingOf(prefix, include, page)), prefix);
    });
    std::ranges::for_each(reply.Blobs, take);
    page = reply.NextPageToken.ValueOr("");
  } while (!page.empty());
}

// False if the account lacks the feature, as one with a hierarchical namespace lacks versions.
bool ForEachIfOffered(Connection& connection, const std::string& prefix, Include include,
                      const std::function<void(const BlobItem&)>& take) {
  try {
    ForEachBlob(connection, prefix, include, take);
    return true;
  } catch (const Rejection& rejection) {
    if (rejection.status != 400 && !rejection.name.starts_with("FeatureNot")) throw;
    return false;
  }
}

}  // namespace

// The service may send an empty page before the end, which callers that take only the first page would
// misread.
ListPage ListBlobs(Connection& connection, const ListRequest& request) {
  const std::string& prefix = request.prefix;
  ListPage page{.next_page = request.page};
  const auto take = [&](const auto& reply) {
    for (const BlobItem& blob : reply.Blobs) {
      FileInfo file = InfoOf(prefix, blob);
      if (!IsDirectory(blob.Details.Metadata) && file.path > request.start_after)
        page.files.push_back(std::move(file));
    }
    page.next_page = reply.NextPageToken.ValueOr("");
  };
  do {
    const blobs::ListBlobsOptions options = ListingOf(prefix, Include::None, page.next_page);
    if (request.recursive) {
      take(connection.Try("list", prefix, [&] {
        return Checked(connection.ContainerOf(prefix).ListBlobs(options), prefix);
      }));
    } else {
      const auto reply = connection.Try("list", prefix, [&] {
        return Checked(connection.ContainerOf(prefix).ListBlobsByHierarchy("/", options), prefix);
      });
      take(reply);
      for (const std::string& name : reply.BlobPrefixes) {
        std::string path = PathOf(prefix, name.substr(0, name.size() - 1));
        if (path + "/" > request.start_after) page.directories.push_back(std::move(path));
      }
    }
  } while (page.files.empty() && page.directories.empty() && !page.next_page.empty());
  std::ranges::sort(page.files, {}, &FileInfo::path);
  std::ranges::sort(page.directories);
  return page;
}

// A blob that has only uncommitted blocks is listed with no bytes, and only on request.
std::vector<StagedFile> ListUncommitted(Connection& connection, const std::string& directory) {
  const std::string prefix = directory + "/";
  std::set<std::string> names;
  ForEachBlob(connection, prefix, Include::UncomittedBlobs, [&](const BlobItem& blob) {
    if (blob.BlobSize == 0 && !IsDirectory(blob.Details.Metadata)) names.insert(blob.Name);
  });
  if (!names.empty())
    ForEachBlob(connection, prefix, Include::None, [&](const BlobItem& blob) { names.erase(blob.Name); });
  std::vector<StagedFile> files;
  files.reserve(names.size());
  for (const std::string& name : names)
    files.push_back({.path = PathOf(prefix, name), .handle = PathOf(prefix, name)});
  return files;
}

std::vector<FileInfo> ListVersions(Connection& connection, const std::string& prefix) {
  std::vector<FileInfo> versions;
  ForEachIfOffered(connection, prefix, Include::Versions, [&](const BlobItem& blob) {
    if (blob.VersionId.HasValue() && !blob.IsCurrentVersion.ValueOr(false))
      versions.emplace_back(InfoOf(prefix, blob)).version = blob.VersionId.Value();
  });
  return versions;
}

std::vector<std::string> ListDeleted(Connection& connection, const std::string& prefix) {
  std::vector<std::string> paths;
  const auto take = [&](const BlobItem& blob) {
    // A deleted directory may hide the deleted files that it had.
    if (blob.IsDeleted && (blob.BlobSize > 0 || IsDirectory(blob.Details.Metadata)))
      paths.push_back(PathOf(prefix, blob.Name));
  };
  // What an overwrite replaced is kept as a deleted snapshot, or as a deleted version.
  if (!ForEachIfOffered(connection, prefix, Include::Deleted | Include::Snapshots | Include::Versions, take))
    ForEachBlob(connection, prefix, Include::Deleted, take);
  return paths;
}

std::optional<std::vector<std::string>> ListEmptyDirectories(Connection& connection,
                                                             const std::string& directory) {
  const std::string prefix = directory + "/";
  std::vector<std::string> directories;
  std::string page;
  do {
    const auto reply = connection.Try("list", prefix, [&] {
      return Checked(
          connection.ContainerOf(prefix).ListBlobs(ListingOf(prefix, Include::UncomittedBlobs, page)),
          prefix);
    });
    for (const BlobItem& blob : reply.Blobs) {
      if (!IsDirectory(blob.Details.Metadata)) return std::nullopt;
      directories.push_back(PathOf(prefix, blob.Name));
    }
    page = reply.NextPageToken.ValueOr("");
  } while (!page.empty());
  std::ranges::sort(directories, std::greater());
  return directories;
}

}  // namespace lochan::azure

#include "storage/s3/s3_versions.h"

#include <aws/core/utils/StringUtils.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/ListObjectVersionsRequest.h>
#include <algorithm>

namespace lochan {

std::vector<FileInfo> ListNoncurrentVersions(S3Connection& connection, const std::string& prefix) {
  using Aws::S3::Model::EncodingType;
  Aws::S3::Model::ListObjectVersionsRequest request;
  request.SetBucket(BucketOf(prefix));
  request.SetPrefix(KeyOf(prefix));
  request.SetEncodingType(EncodingType::url);
  std::vector<FileInfo> versions;
  while (true) {
    auto outcome = connection.Try(prefix, [&](auto& client) { return client.ListObjectVersions(request); });
    if (FailureStatus(outcome) == 501) return {};
    const auto page = connection.Require(std::move(outcome), "list the versions in", prefix);
    if (page.GetName().empty() || (page.GetIsTruncated() && page.GetNextKeyMarker().empty())) {
      Fail(ErrorCode::kIo,
           "Cannot list the versions in {}: the reply is not a whole S3 listing. Check the endpoint.",
           prefix);
    }
    const auto decoded = [&](const std::string& key) {
      return page.GetEncodingType() == EncodingType::url ? Aws::Utils::StringUtils::URLDecode(key.c_str())
                                                         : key;
    };
    for (const Aws::S3::Model::ObjectVersion& version : page.GetVersions()) {
      if (version.GetIsLatest()) continue;
      versions.push_back({JoinPath(StoreOf(prefix), decoded(version.GetKey())), version.GetSize(),
                          version.GetLastModified().Millis(), version.GetETag(), version.GetVersionId()});
    }
    if (!page.GetIsTruncated()) return versions;
    request.SetKeyMarker(decoded(page.GetNextKeyMarker()));
    request.SetVersionIdMarker(page.GetNextVersionIdMarker());
  }
}

bool ListsVersion(S3Connection& connection, const FileInfo& version) {
  Aws::S3::Model::ListObjectVersionsRequest request;
  request.SetBucket(BucketOf(version.path));
  request.SetPrefix(KeyOf(version.path));
  request.SetEncodingType(Aws::S3::Model::EncodingType::url);
  auto outcome =
      connection.Try(version.path, [&](auto& client) { return client.ListObjectVersions(request); });
  if (std::ranges::contains(std::array{400, 403, 405, 501}, FailureStatus(outcome))) return false;
  const auto page = connection.Require(std::move(outcome), "list the versions of", version.path);
  return std::ranges::contains(page.GetVersions(), version.version,
                               &Aws::S3::Model::ObjectVersion::GetVersionId);
}

void DeleteObjectVersion(S3Connection& connection, const FileInfo& version) {
  // Without an id, the request would delete the current object.
  if (version.version.empty())
    Fail(ErrorCode::kIo, "The store lists a version of {} without an id.", version.path);
  auto request = RequestFor<Aws::S3::Model::DeleteObjectRequest>(version.path);
  request.SetVersionId(version.version);
  auto outcome = connection.Try(version.path, [&](auto& client) { return client.DeleteObject(request); });
  if (!IsSourceGone(outcome))
    connection.Require(std::move(outcome), "delete an old version of", version.path);
}

}  // namespace lochan

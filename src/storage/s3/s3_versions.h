#pragma once

#include "storage/s3/s3_connection.h"

/// The old versions of objects, in a bucket that has or had versioning.
namespace lochan {

/// As Storage::ListOldVersions(). A store that has no versioning at all gives none.
std::vector<FileInfo> ListNoncurrentVersions(S3Connection& connection, const std::string& prefix);

void DeleteObjectVersion(S3Connection& connection, const FileInfo& version);

}  // namespace lochan

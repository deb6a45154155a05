#pragma once

#include "storage/s3/s3_connection.h"

/// The old versions of objects, in a bucket that has or had versioning.
namespace lochan {

/// As Storage::ListOldVersions(). A store that has no versioning at all gives none.
std::vector<FileInfo> ListNoncurrentVersions(S3Connection& connection, const std::string& prefix);

/// Whether the bucket lists that version of an object. A store without versioning may give a write an id too,
/// as Cloudflare's R2 does. False if the listing is not allowed, since an old version could then not be
/// found.
bool ListsVersion(S3Connection& connection, const FileInfo& version);

void DeleteObjectVersion(S3Connection& connection, const FileInfo& version);

}  // namespace lochan

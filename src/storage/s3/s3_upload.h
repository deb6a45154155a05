#pragma once

#include "storage/s3/s3_connection.h"

/// Staging on an object store: a multipart upload to the final key, left uncompleted.
namespace lochan {

std::unique_ptr<StagedOutput> StartUpload(S3Connection& connection, const std::string& path);
/// An upload whose parts, of about `part_size`, the store copies from `from`. Nothing if it cannot do that.
std::optional<StagedFile> UploadCopy(S3Connection& connection, const FileInfo& from, const std::string& path,
                                     std::int64_t part_size);
void CompleteUpload(S3Connection& connection, const StagedFile& file);
void AbortUpload(S3Connection& connection, const StagedFile& file);
bool IsUploadOpen(S3Connection& connection, const StagedFile& file);
std::vector<StagedFile> ListUploads(S3Connection& connection, const std::string& directory);

}  // namespace lochan

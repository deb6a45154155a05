#pragma once

#include "storage/s3/s3_connection.h"

/// Staging on an object store: a multipart upload to the final key, left uncompleted.
namespace lochan {

std::unique_ptr<StagedOutput> StartUpload(S3Connection& connection, const std::string& path);
void CompleteUpload(S3Connection& connection, const StagedFile& file);
void AbortUpload(S3Connection& connection, const StagedFile& file);
bool IsUploadOpen(S3Connection& connection, const StagedFile& file);
std::vector<StagedFile> ListUploads(S3Connection& connection, const std::string& directory);

}  // namespace lochan

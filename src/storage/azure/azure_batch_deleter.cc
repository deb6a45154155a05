#include "storage/azure/azure_batch_deleter.h"

#include "base/errors.h"
#include "base/text.h"

namespace lochan::azure {

bool AzureBatchDeleter::CanDelete(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  return !without_batches_.contains(StoreOf(path));
}

void AzureBatchDeleter::Delete(std::span<const std::string> paths) {
  CheckBatch(paths);
  if (paths.empty()) return;
  std::vector<std::string> left(paths.begin(), paths.end());
  try {
    connection_.Try("delete", Format("{} ({}, ...)", Counted(std::ssize(paths), "file"), paths[0]),
                    [&] { Submit(left); });
  } catch (const Rejection& rejection) {
    // Some kinds of account and of token allow no batches, and say so in various ways. If the cause is
    // another, single deletes name it.
    if (IsTransient(rejection)) throw;
    const std::scoped_lock lock(mutex_);
    without_batches_.emplace(StoreOf(paths[0]));
    throw Reworded(rejection, ErrorCode::kUnsupported, rejection.what());
  }
}

void AzureBatchDeleter::Submit(std::vector<std::string>& paths) {
  const blobs::BlobContainerClient& container = connection_.ContainerOf(paths[0]);
  blobs::BlobContainerBatch batch = container.CreateBatch();
  std::vector<Azure::Storage::DeferredResponse<blobs::Models::DeleteBlobResult>> replies;
  replies.reserve(paths.size());
  for (const std::string& path : paths) replies.push_back(batch.DeleteBlob(Address(path).key));
  container.SubmitBatch(batch);

  std::vector<std::string> left;
  std::exception_ptr failure;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    try {
      replies[i].GetResponse();
    } catch (const Azure::Storage::StorageException& problem) {
      if (problem.ErrorCode == "BlobNotFound") continue;
      left.push_back(paths[i]);
      if (!failure) failure = std::current_exception();
    }
  }
  paths = std::move(left);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lochan::azure

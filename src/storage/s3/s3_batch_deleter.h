#pragma once

#include <mutex>
#include <set>
#include <string>

#include "storage/s3/s3_connection.h"
#include "storage/storage.h"

namespace lochan {

/// S3's DeleteObjects.
class S3BatchDeleter final : public BatchDeleter {
 public:
  explicit S3BatchDeleter(S3Connection& connection) : connection_(connection) {}

  /// Whether a batch can delete `path`. False for a key that XML cannot carry, and for a bucket that has
  /// turned out not to support DeleteObjects.
  bool CanDelete(const std::string& path);

  std::size_t max_batch() const override { return 1000; }
  void Delete(std::span<const std::string> paths) override;

 private:
  S3Connection& connection_;
  std::mutex resending_;
  std::mutex mutex_;
  std::set<std::string, std::less<>> without_batches_;
};

}  // namespace lochan

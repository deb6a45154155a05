#pragma once

#include <set>

#include "storage/azure/azure_connection.h"

namespace lochan::azure {

class AzureBatchDeleter final : public BatchDeleter {
 public:
  explicit AzureBatchDeleter(Connection& connection) : connection_(connection) {}

  /// False once the container has turned a batch down.
  bool CanDelete(const std::string& path);
  std::size_t max_batch() const override { return 256; }
  void Delete(std::span<const std::string> paths) override;

 private:
  /// One attempt. It removes the paths that are gone from `paths`, and throws the first failure among the
  /// others.
  void Submit(std::vector<std::string>& paths);

  Connection& connection_;
  std::mutex mutex_;
  std::set<std::string, std::less<>> without_batches_;
};

}  // namespace lochan::azure

#pragma once

#include <set>

#include "storage/azure/azure_connection.h"

namespace lochan::azure {

/// Staged files as a blob's uncommitted blocks. The methods are those of Storage. Thread-safe.
class Staging {
 public:
  explicit Staging(Connection& connection) : connection_(connection) {}

  std::unique_ptr<StagedOutput> Stage(const std::string& path);
  enum class Existing : std::uint8_t { kRefuse, kReplace };
  void Publish(const StagedFile& file, Existing existing);
  void Discard(const StagedFile& file);
  bool IsStaged(const StagedFile& file);

 private:
  /// Stores a block, and returns its entry for StagedFile::parts.
  std::string PutBlock(const std::string& path, std::string_view bytes);
  /// The same. The first block in each container also shows whether the store keeps such blocks out of sight.
  std::string PutFirstBlock(const std::string& path, std::string_view bytes);
  std::set<std::string> UncommittedBlocksOf(const std::string& path);

  Connection& connection_;
  std::mutex checking_;
  std::map<std::string, bool> hides_blocks_;  ///< By StoreOf().
};

}  // namespace lochan::azure

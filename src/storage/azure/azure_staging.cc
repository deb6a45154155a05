#include "storage/azure/azure_staging.h"

#include <arrow/util/base64.h>

#include "base/encoding/digest.h"
#include "base/encoding/hex.h"
#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "storage/part_writer.h"

namespace lochan::azure {

std::unique_ptr<StagedOutput> Staging::Stage(const std::string& path) {
  const auto send = [this](StagedFile& file, const std::string& bytes) {
    constexpr std::size_t kMostBlocks = 50'000;
    // A blob has one set of uncommitted blocks, so its path is also its handle.
    file.handle = file.path;
    if (bytes.empty()) return;  // The service takes no empty block.
    if (file.parts.size() == kMostBlocks) {
      Fail(ErrorCode::kUnsupported, "Cannot write {}: a blob holds at most {}. Write smaller files.",
           file.path, FormatBytes(PartWriter::kPartSize * kMostBlocks));
    }
    file.parts.push_back(file.parts.empty() ? PutFirstBlock(file.path, bytes) : PutBlock(file.path, bytes));
  };
  return std::make_unique<PartWriter>(path, PartWriter::Store{send, std::bind_front(&Staging::Discard, this)},
                                      connection_.context());
}

// Each attempt has its own id. An earlier attempt may arrive very late, after the file has been published and
// deleted, and must not then supply the block that a late repeat of the publish asks for.
std::string Staging::PutBlock(const std::string& path, std::string_view bytes) {
  const std::string digest = Md5(bytes);
  blobs::StageBlockOptions options;
  options.TransactionalContentHash = HashOf(digest);
  return connection_.Try("write", path, [&] {
    const std::string id = arrow::util::base64_encode(RandomUuid());
    auto body = BodyOf(bytes);
    connection_.BlobAt(path).StageBlock(id, body, options);
    return id + " " + EncodeHex(digest);
  });
}

std::string Staging::PutFirstBlock(const std::string& path, std::string_view bytes) {
  const std::string store(StoreOf(path));
  std::unique_lock lock(checking_);
  if (!hides_blocks_.contains(store) && !connection_.PropertiesOf(path)) {
    std::string part = PutBlock(path, bytes);
    const std::optional<blobs::Models::BlobProperties> seen = connection_.PropertiesOf(path);
    hides_blocks_[store] =
        !seen || seen->BlobSize > 0;  // With bytes, it is another job's export of that name.
    if (hides_blocks_[store]) return part;
    connection_.Try("delete", path, [&] { return connection_.BlobAt(path).Delete(); });
  }
  if (hides_blocks_.contains(store) && !hides_blocks_[store]) {
    Fail(ErrorCode::kUnsupported,
         "Cannot write to {}: it shows a blob before its blocks are committed, so readers would see half a "
         "write. "
         "Use another account.",
         store);
  }
  lock.unlock();
  return PutBlock(path, bytes);
}

// Committing uses the blocks up, and deleting the blob drops them. While the blob exists, the condition keeps
// a repeat from giving it a new ETag, by which the table's history knows it.
void Staging::Publish(const StagedFile& file, Existing existing) {
  std::vector<std::string> ids;
  ids.reserve(file.parts.size());
  for (const std::string& part : file.parts) ids.emplace_back(NameOfPart(part));
  blobs::CommitBlockListOptions options;
  options.Metadata[kMarkKey] = file.mark;
  if (existing == Existing::kRefuse) options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
  try {
    connection_.Try("publish", file.path,
                    [&] { return connection_.BlobAt(file.path).CommitBlockList(ids, options); });
  } catch (const Rejection& rejection) {
    if (!rejection.IsTaken() && rejection.name != "InvalidBlockList") throw;
    if (connection_.HasMark(file.path, file.mark)) return;
    Fail(ErrorCode::kNotFound, "Cannot publish {}: {}.", file.path,
         rejection.IsTaken() ? "another blob has that name"
                             : "its blocks are gone. Azure drops uncommitted blocks after a week");
  }
}

// The only way to drop blocks is to delete their blob, which would also delete one that has just been
// published. A lease keeps the publish out between the look and the delete.
void Staging::Discard(const StagedFile& file) {
  if (connection_.PropertiesOf(file.path)) return;
  constexpr std::chrono::seconds kShortestLease(15);
  const blobs::BlockBlobClient blob = connection_.BlobAt(file.path);
  blobs::BlobLeaseClient lease(blob, blobs::BlobLeaseClient::CreateUniqueLeaseId());
  try {
    connection_.Try("discard", file.path, [&] { return lease.Acquire(kShortestLease); });
    if (connection_.PropertiesOf(file.path)) {
      connection_.Try("discard", file.path, [&] { return lease.Release(); });
      return;
    }
    blobs::DeleteBlobOptions options;
    options.AccessConditions.LeaseId = lease.GetLeaseId();
    connection_.Try("discard", file.path, [&] { return blob.Delete(options); });
  } catch (const Rejection& rejection) {
    // Another job has discarded it, or is at it. Blocks that are left are invisible, and expire.
    if (!rejection.IsMissingBlob() && !rejection.name.starts_with("Lease")) throw;
    if (rejection.IsMissingBlob() && !UncommittedBlocksOf(file.path).empty())
      connection_.context().Warn(
          Format("The store keeps the uncommitted blocks of {}, out of sight, for a week.", file.path));
  }
}

bool Staging::IsStaged(const StagedFile& file) {
  const std::set<std::string> blocks = UncommittedBlocksOf(file.path);
  return std::ranges::all_of(
      file.parts, [&](const std::string& part) { return blocks.contains(std::string(NameOfPart(part))); });
}

std::set<std::string> Staging::UncommittedBlocksOf(const std::string& path) {
  blobs::GetBlockListOptions options;
  options.ListType = blobs::Models::BlockListType::Uncommitted;
  std::set<std::string> ids;
  try {
    const auto reply = connection_.Try("check the blocks of", path,
                                       [&] { return connection_.BlobAt(path).GetBlockList(options); });
    for (const blobs::Models::BlobBlock& block : reply.Value.UncommittedBlocks) ids.insert(block.Name);
  } catch (const Rejection& rejection) {
    if (!rejection.IsMissingBlob()) throw;
  }
  return ids;
}

}  // namespace lochan::azure

#include "table/directory/write/repeated_append.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/write/write_steps.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>

namespace lochan {
namespace {

// Uploads are compared by the digests of their parts, and local files byte by byte.
bool HasSameBytes(Storage& storage, const StagedFile& published, const StagedFile& staged) {
  if (published.size != staged.size ||
      !std::ranges::equal(published.parts, staged.parts, {}, DigestOfPart, DigestOfPart))
    return false;
  return !AbilitiesOf(staged.path).stages_in_files ||
         HaveSameBytes(storage, {published.path, published.size}, {staged.handle, staged.size});
}

bool HasSameFiles(Storage& storage, const CommitRecord& record, const StagedWrite& write) {
  std::map<std::string_view, const DirectoryChange*> changes;
  for (const DirectoryChange& change : record.changes) {
    if (!change.new_files.empty()) changes[change.path] = &change;
  }
  const auto is_same_file = [&](const StagedFile& published, const WrittenFile& file) {
    return HasSameBytes(storage, published, file.staged);
  };
  return changes.size() == write.partitions.size() &&
         std::ranges::all_of(write.partitions, [&](const StagedPartition& partition) {
           const auto change = changes.find(partition.directory.path);
           return change != changes.end() &&
                  std::ranges::equal(change->second->new_files, partition.files, is_same_file);
         });
}

}  // namespace

bool RepeatsFinishedCommit(const CommitLog& log, const StagedWrite& write) {
  const DirectoryTable& table = log.table();
  for (const std::int64_t number : log.finished()) {
    const std::shared_ptr<const CommitRecord> record = log.Read(number);
    if (!record || !record->only_adds() || !record->commit_id.empty() ||
        record->fingerprint != table.Fingerprint())
      continue;
    if (HasSameFiles(*table.storage(), *record, write)) return true;
    if (!record->fingerprint.empty()) FailAsRepeat(table);
  }
  return false;
}

}  // namespace lochan

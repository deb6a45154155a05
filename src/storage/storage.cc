#include "storage/storage.h"

#include <set>

#include "base/errors.h"

namespace lochan {

void BatchDeleter::CheckBatch(std::span<const std::string> paths) const {
  if (paths.size() > max_batch())
    Fail(ErrorCode::kInvalidArgument, "A batch delete takes at most {} keys, not {}.", max_batch(),
         paths.size());
  std::set<std::string_view> seen;
  for (const std::string& path : paths) {
    const std::string_view store = StoreOf(path);
    if (store.empty() || store != StoreOf(paths[0]) || path.size() <= store.size() + 1) {
      Fail(ErrorCode::kInvalidArgument, "A batch delete takes keys of one bucket, and {} is not one of {}.",
           path, StoreOf(paths[0]));
    }
    if (!seen.insert(path).second) Fail(ErrorCode::kInvalidArgument, "A batch delete names {} twice.", path);
  }
}

void FailChanged(const FileInfo& file) {
  Fail(ErrorCode::kNotFound, "{} was deleted or replaced after it was listed. Run the statement again.",
       file.path);
}

}  // namespace lochan

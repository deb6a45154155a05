#include "table/snapshot/numbered_files.h"

#include "base/errors.h"

namespace lochan {

bool WithdrawIfIdExpired(const NumberedFiles& files, std::int64_t id, std::string_view identity,
                         std::string_view table) {
  // Versions expire in order, so if version `id - 1` exists, `id` has not been used before. The exception is
  // when a stalled writer made `id - 1` too; then both are older than the oldest version that is kept.
  const bool has_predecessor = id == 1 || files.storage().Stat(files.PathOfVersion(id - 1));
  if (has_predecessor && files.OldestKept().value_or(0) <= id) return false;
  if (files.NewestListed() == id) return false;

  // There are newer versions. If they were built on this one, its successor exists.
  const bool has_successor = files.IdentityOfVersion(id + 1).has_value();
  const bool is_there = files.IdentityOfVersion(id) == identity;
  if (is_there && !has_successor) {
    files.storage().Delete(files.PathOfVersion(id));
    return true;
  }
  // Expiry would have moved past this id before it deleted a real version of it.
  if (is_there && files.OldestKept() == id) return false;
  Fail(ErrorCode::kCommitUnknown, "Snapshots of {} expired so soon that snapshot {} cannot be traced.", table,
       id);
}

}  // namespace lochan

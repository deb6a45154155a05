#pragma once

#include "base/encoding/hex.h"
#include "storage/storage.h"

/// A receipt is a file in `_lochan/commit-ids/` which says that the write with that id has landed, and holds
/// that write's fingerprint if it has one. It outlives the commit's record or snapshot.
namespace lochan {

inline std::string ReceiptPath(std::string_view table, std::string_view commit_id) {
  return JoinPath(table, "_lochan/commit-ids/") + EncodeHex(commit_id);
}

}  // namespace lochan

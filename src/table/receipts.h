#pragma once

#include "storage/storage.h"

/// A receipt is an empty file in `_lochan/commit-ids/` which says that the write with that id has landed. It
/// outlives the commit's record or snapshot.
namespace lochan {

inline std::string ReceiptPath(std::string_view table, std::string_view commit_id) {
  std::string path = JoinPath(table, "_lochan/commit-ids/");
  for (const unsigned char byte : commit_id)
    path.append({"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]});
  return path;
}

}  // namespace lochan

#pragma once

#include "table/paimon/write/hash_index.h"

namespace lochan::paimon {

/// What a write has stored, and no snapshot names yet.
struct StagedRows {
  std::vector<Entry> files;                 ///< At level 0.
  std::vector<Entry> changelog;             ///< With the `input` producer.
  std::shared_ptr<const HashIndex> hashes;  ///< With dynamic buckets.
  std::int64_t given_deletes = 0;           ///< The rows of `files` that came from `deleted_first`.
};

struct StageRequest {
  WriteMode::Kind kind = WriteMode::Kind::kAppend;
  RowSource* deleted_first = nullptr;  ///< Optional: rows whose keys go before the others are added.
  std::optional<std::int32_t> task;    ///< The worker's number in a shared write.
};

/// If these throw, the caller must delete what `files` has made.
StagedRows Stage(const PaimonTable& table, const StageRequest& request, RowSource& rows, DataFiles& files);
/// For postponed rows, which have a row kind after the table's columns.
StagedRows StageWithKinds(const PaimonTable& table, RowSource& rows, DataFiles& files);

}  // namespace lochan::paimon

#pragma once

#include "table/paimon/maintain/compact.h"
#include "table/paimon/read/file_locator.h"

/// Which of one bucket's files to compact.
namespace lochan::paimon {

struct ChosenRuns {
  Entries files;  ///< Empty if there is nothing to do.
  std::int32_t level = 0;
  Entries older;  ///< The other runs. Without any, delete rows have nothing left to hide and can be dropped.
};

/// Whether the compaction must rewrite the file because it has a column or a nested field that was dropped.
bool HasValuesToErase(const Entry& file, const PaimonTable& table, Compaction how);

/// For a table with a key: some of the newest sorted runs, by universal compaction.
ChosenRuns ChooseRuns(const Entries& files, const PaimonTable& table, const FileLocator& locator,
                      Compaction how);

/// For an append table: groups of small files, each to become one. With buckets, rows keep their order.
std::vector<Entries> ChooseSmallFiles(Entries files, const PaimonTable& table, const FileLocator& locator,
                                      std::int64_t small_size, Compaction how);

}  // namespace lochan::paimon

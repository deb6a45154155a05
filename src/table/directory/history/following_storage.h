#pragma once

#include "table/directory/history/kept_files.h"

namespace lochan {

/// The table's storage, for a scan that was planned at `version`. If a later commit has removed a file, it
/// reads that file where it is kept. The files in `kept` are known to be removed already. It must not outlive
/// its arguments.
std::shared_ptr<Storage> FollowRemovedFiles(const DirectoryTable& table, std::int64_t version,
                                            const KeptPlaces& kept);

}  // namespace lochan

#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// Whether a snapshot from `first` to `last` is an append by one of `jobs` that has since died.
bool HasDeadJobAppended(const PaimonTable& table, const std::vector<std::string>& jobs, std::int64_t first,
                        std::int64_t last);

/// For an erasure: deletes all files of ended jobs that no snapshot names, as an interrupted expiry or
/// deletion of a tag leaves them. Returns the paths of other engines' such data files, whose writers may be
/// at work.
std::vector<std::string> DeleteAllOrphans(const PaimonTable& table);

/// Whether `files` repeat an append that landed, but whose job died before it could report success. If so,
/// this cleans up after that job, so that one more run does append. Throws kAlreadyExists if the statement is
/// the same but its rows may differ.
bool RepeatsInterruptedAppend(const PaimonTable& table, const std::vector<std::string>& other_jobs,
                              const std::vector<Entry>& files);

/// Deletes, except in a dry run, the files of any engine that no snapshot, tag or branch names, and that were
/// written before that time. Those of a lochan job that is still running stay. Returns them.
std::vector<FileInfo> RemoveOrphanFiles(const PaimonTable& table, std::int64_t older_than_millis);

}  // namespace lochan::paimon

#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// Whether one of those snapshots is an append by one of the jobs, which has died since.
bool HasDeadJobAppended(const PaimonTable& table, const std::vector<std::string>& jobs, std::int64_t first,
                        std::int64_t last);

/// Whether `files` repeat an append that landed, and whose job died before it could say so. That job is then
/// cleaned up after, so that a further run appends. Throws kAlreadyExists if the statement is the same, but
/// its rows may not be.
bool RepeatsInterruptedAppend(const PaimonTable& table, const std::vector<std::string>& other_jobs,
                              const std::vector<Entry>& files);

}  // namespace lochan::paimon

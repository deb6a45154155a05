#pragma once

#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// Whether the options ask a write to make or delete tags.
bool KeepsTags(const PaimonTable& table);

/// Makes the tags that are due up to the snapshot of a write, and deletes those that are too many or too old.
void KeepTags(const PaimonTable& table, const Snapshot& latest);

}  // namespace lochan::paimon

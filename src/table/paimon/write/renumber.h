#pragma once

#include "table/paimon/write/data_files.h"

namespace lochan::paimon {

/// Of two rows with one key, the higher sequence number wins, and those numbers are stored inside the data
/// files. So a write's file must have higher numbers than every `live` file, and every earlier file of the
/// write, whose keys overlap its own. This rewrites each of `files` that does not. Returns whether it rewrote
/// any.
bool Renumber(const PaimonTable& table, const Entries& live, std::vector<Entry>& files, DataFiles& output);

}  // namespace lochan::paimon

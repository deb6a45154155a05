#pragma once

#include "table/paimon/write/data_files.h"

namespace lochan::paimon {

/// Of two rows of one key, the one with the higher sequence number wins, and those numbers are inside the
/// files. This rewrites each of a write's `files` whose numbers are not above those of the `live` files, and
/// of the write's earlier files, that may have its keys. Returns whether there was one.
bool Renumber(const PaimonTable& table, const Entries& live, std::vector<Entry>& files, DataFiles& output);

}  // namespace lochan::paimon

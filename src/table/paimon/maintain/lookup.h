#pragma once

#include "table/paimon/read/merge_reader.h"
#include "table/paimon/write/data_files.h"

namespace lochan::paimon {

/// A merge that tells each key's new rows from its old one, in order to write a changelog or deletion
/// vectors.
struct LookupMerge {
  Section section;  ///< What is rewritten.
  /// The bucket's older files. They stay, and are only searched for the keys of new rows.
  std::vector<DataFile> older;
  /// Rows at this level and above are old.
  std::int32_t first_old_level = 1;
  bool keeps_deletes = false;
  RunWriter* changelog = nullptr;  ///< Optional.
  /// Optional: gets the rows of `older` that are replaced, by their files' names.
  std::map<std::string, Positions>* replaced = nullptr;
};

/// Writes each key's whole result to `output`.
void MergeByLookup(const PaimonTable& table, LookupMerge merge, RunWriter& output);

}  // namespace lochan::paimon

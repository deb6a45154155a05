#pragma once

#include "table/paimon/metadata/manifest_store.h"
#include "table/paimon/read/merge_engine.h"
#include "table/paimon/read/read_file.h"

namespace lochan::paimon {

/// Files of one bucket whose key ranges overlap each other, and overlap no file outside the section.
struct Section {
  /// Each run is in the order of the keys, and has no key twice.
  std::vector<std::vector<DataFile>> runs;

  /// Whether it is one file that a merge would leave as it is.
  bool is_merged() const {
    return runs.size() == 1 && runs[0].size() == 1 && runs[0][0].entry->delete_rows == 0;
  }
};

/// One bucket's files as sections, in the order of their keys.
std::vector<Section> SplitIntoSections(std::vector<DataFile> files, const Layout& layout);

/// A section's rows, merged and in the order of their keys. It holds a row group of each run at a time.
/// `projection` has the engine's input fields, and a filter that tests only keys.
std::unique_ptr<RowSource> ReadMerged(const std::shared_ptr<Storage>& storage, const Section& section,
                                      const std::shared_ptr<const Projection>& projection,
                                      std::shared_ptr<const MergeEngine> engine, MergeEngine::Use use);

/// The rows that a query would find in the files. Nothing if only merging them would tell.
std::optional<std::int64_t> CountLiveRows(const Entries& files, const Layout& layout);

/// Orders keys, or any rows of values of the same types.
std::weak_ordering CompareRows(const std::vector<Value>& a, const std::vector<Value>& b);

}  // namespace lochan::paimon

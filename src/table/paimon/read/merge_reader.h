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

/// Files without a key in common, in the order of their keys, and what to read of them.
using ProjectedRun = std::pair<std::vector<DataFile>, std::shared_ptr<const Projection>>;
/// Gets some keys with all their rows, which `sorted` orders by key and then by run.
using MergeStep = std::function<std::shared_ptr<arrow::RecordBatch>(
    const arrow::RecordBatch& rows, const SortKeys& keys, std::span<const SortKeys::Item> sorted)>;
/// As ReadMerged(), but `step` makes the result. The projections start with the engine's input fields.
std::unique_ptr<RowSource> ReadInKeyOrder(const std::shared_ptr<Storage>& storage,
                                          const std::vector<ProjectedRun>& runs,
                                          std::shared_ptr<const MergeEngine> engine, MergeStep step);

/// The rows that a query would find in the files. Nothing if only merging them, or their deletion vectors,
/// would tell.
std::optional<std::int64_t> CountLiveRows(const Entries& files, const Layout& layout);
/// The same for files that have no vectors yet.
std::optional<std::int64_t> CountNewRows(const Entries& files, const Layout& layout);

/// A filter for a Projection: the first column of the stored key is within the two values.
Filter LeadingKeyBetween(const Layout& layout, const Value& min, const Value& max);

/// Orders keys, or any rows of values of the same types.
std::weak_ordering CompareRows(const std::vector<Value>& a, const std::vector<Value>& b);

}  // namespace lochan::paimon

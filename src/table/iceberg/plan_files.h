#pragma once

#include "base/tasks/context.h"
#include "table/iceberg/locate.h"
#include "table/iceberg/manifest.h"

namespace lochan::iceberg {

/// A data file, with the delete files that apply to it.
struct Task {
  DeleteIndex::File file;
  std::string format;
  std::int64_t rows = 0;
  FileInfo location;  ///< Its size is the recorded one, which some writers get wrong.
  std::vector<std::uint32_t> deletes;
};

struct PlannedFiles {
  /// Grouped by partition if there are deletes, so that a partition's deletes need not stay in memory for
  /// long.
  std::vector<Task> tasks;
  /// Both are indexed by the numbers in Task::deletes.
  std::vector<DeleteIndex::DeleteFile> deletes;
  std::vector<FileDetails> delete_details;
};

/// Prunes by manifest summaries, by partition and by column bounds. Manifests are decoded in parallel.
PlannedFiles PlanFiles(Storage& storage, const LocatedTable& table, const Metadata::State& state,
                       const Filter& filter, const Context& context);

}  // namespace lochan::iceberg

#pragma once

#include <unordered_map>
#include "base/tasks/context.h"
#include "table/iceberg/metadata/locate.h"
#include "table/iceberg/metadata/manifest.h"
#include "table/iceberg/metadata/manifest_reader.h"

namespace lochan::iceberg {

/// A data file, with the delete files that apply to it.
struct Task {
  DeleteIndex::File file;
  std::string format;
  std::int64_t rows = 0;
  FileInfo location;  ///< Its size is the recorded one, which some writers get wrong.
  std::vector<std::uint32_t> deletes;
  std::optional<std::int64_t> first_row_id;
};

struct PlannedFiles {
  /// Grouped by partition if there are deletes, so that a partition's deletes need not stay in memory for
  /// long.
  std::vector<Task> tasks;
  /// Both are indexed by the numbers in Task::deletes.
  std::vector<DeleteIndex::DeleteFile> deletes;
  std::vector<FileDetails> delete_details;

  /// Adds one of another plan's tasks, with its delete files. `numbers` remembers those that it has taken
  /// from that plan.
  using Renumbering = std::unordered_map<std::uint32_t, std::uint32_t>;
  Task& Take(const PlannedFiles& other, std::size_t task, Renumbering& numbers);
  /// The tasks that `is_wanted` accepts.
  PlannedFiles Where(const std::function<bool(const Task&)>& is_wanted) const;
};

/// Prunes by manifest summaries, by partition and by column bounds. Manifests are decoded in parallel.
PlannedFiles PlanFiles(const ManifestReader& reader, std::vector<Manifest> manifests,
                       const std::vector<Field>& columns, const Filter& filter);

}  // namespace lochan::iceberg

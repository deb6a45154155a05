#pragma once

#include <memory>
#include <vector>

#include "table/iceberg/metadata/manifest.h"
#include "table/snapshot/column_stats.h"
#include "table/write/rolling_writer.h"

namespace lochan::iceberg {

/// Which statistics a manifest keeps of a table's new files, as its `write.metadata.metrics` properties say.
/// A field inside an array or a map has none, since no engine prunes by one.
class MetricsRules {
 public:
  MetricsRules(const std::vector<Field>& columns, const Options& options);

  /// Gathers them from the rows of one file, whose first columns are the table's. It must not outlive the
  /// rules.
  std::shared_ptr<FileObserver> NewObserver() const;
  std::vector<Metrics> MetricsOf(const FileObserver& observer) const;
  /// For a file that lochan did not write. `groups` has, for each of its row groups, what the footer says of
  /// each column.
  std::vector<Metrics> MetricsOf(std::int64_t rows, const std::vector<std::vector<Bounds>>& groups) const;

 private:
  struct Leaf {
    std::vector<int> steps;  ///< The position of its column, and then of each field on the way.
    Field field;
    StatsMode mode;
  };
  class Observer;

  std::vector<Leaf> leaves_;
};

}  // namespace lochan::iceberg

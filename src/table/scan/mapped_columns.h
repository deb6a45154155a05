#pragma once

#include "table/table.h"

namespace lochan {

/// Shows the rows of one table with the columns of another: renamed, widened, left out or filled with a
/// constant.
class ColumnMap {
 public:
  struct Source {
    int column = -1;  ///< A position among the stored columns, or -1 for `constant`.
    Value constant;
  };

  /// `sources` has an entry for each of `shown`.
  ColumnMap(std::vector<Field> stored, std::vector<Field> shown, std::vector<Source> sources)
      : stored_(std::move(stored)), shown_(std::move(shown)), sources_(std::move(sources)) {}

  /// Plans a scan of the shown columns. `plan` does that for the stored ones.
  std::unique_ptr<ScanPlan> Plan(
      const ScanFilter& filter,
      const std::function<std::unique_ptr<ScanPlan>(const ScanFilter&)>& plan) const;

 private:
  class MappedPlan;
  class MappedRows;

  Filter OnStoredColumns(const Filter& filter) const;

  std::vector<Field> stored_;
  std::vector<Field> shown_;
  std::vector<Source> sources_;
};

}  // namespace lochan

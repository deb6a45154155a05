#pragma once

#include "table/table.h"

namespace lochan {

/// A table that is no more than a definition and a way to plan its scans.
class PlannedTable final : public Table {
 public:
  using Planner = std::function<std::unique_ptr<ScanPlan>(const ScanFilter&)>;
  using Restorer = std::function<std::unique_ptr<ScanPlan>(std::string_view saved, const Filter&)>;

  /// Without `restore`, its scans cannot be split into tasks.
  PlannedTable(TableDefinition definition, Planner plan, Restorer restore = nullptr)
      : definition_(std::move(definition)), plan_(std::move(plan)), restore_(std::move(restore)) {}

  const TableDefinition& definition() const override { return definition_; }
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override { return plan_(filter); }
  std::unique_ptr<ScanPlan> Restore(std::string_view saved, const Filter& filter) const override {
    return restore_ ? restore_(saved, filter) : nullptr;
  }

 private:
  TableDefinition definition_;
  Planner plan_;
  Restorer restore_;
};

/// The files of several plans that have the same columns, one plan after another.
std::unique_ptr<ScanPlan> ConcatenatePlans(std::vector<std::unique_ptr<ScanPlan>> plans);

}  // namespace lochan

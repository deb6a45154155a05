#include "table/scan/planned_table.h"

namespace lochan {
namespace {

class ConcatenatedPlan final : public ScanPlan {
 public:
  explicit ConcatenatedPlan(std::vector<std::unique_ptr<ScanPlan>> plans) : plans_(std::move(plans)) {
    for (std::size_t plan = 0; plan < plans_.size(); ++plan) {
      for (std::size_t index = 0; index < plans_[plan]->file_count(); ++index)
        places_.push_back({plan, index});
    }
  }

  std::size_t file_count() const override { return places_.size(); }
  const FileInfo& file(std::size_t index) const override {
    return plans_[places_[index].plan]->file(places_[index].index);
  }
  bool follows(std::size_t index) const override {
    return plans_[places_[index].plan]->follows(places_[index].index);
  }
  std::optional<std::size_t> partition_count() const override { return std::nullopt; }
  std::optional<std::int64_t> estimated_rows() const override { return std::nullopt; }

  Opener Project(std::vector<int> columns) const override {
    std::vector<Opener> openers;
    for (const std::unique_ptr<ScanPlan>& plan : plans_) openers.push_back(plan->Project(columns));
    return [this, openers = std::move(openers)](std::size_t index) {
      return openers[places_[index].plan](places_[index].index);
    };
  }

 private:
  struct Place {
    std::size_t plan;
    std::size_t index;
  };

  std::vector<std::unique_ptr<ScanPlan>> plans_;
  std::vector<Place> places_;
};

}  // namespace

std::unique_ptr<ScanPlan> ConcatenatePlans(std::vector<std::unique_ptr<ScanPlan>> plans) {
  return std::make_unique<ConcatenatedPlan>(std::move(plans));
}

}  // namespace lochan

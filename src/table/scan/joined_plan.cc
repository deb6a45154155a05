#include "table/scan/joined_plan.h"

#include <algorithm>

#include "table/packed.h"

namespace lochan {
namespace {

class JoinedPlan final : public ScanPlan {
 public:
  JoinedPlan(std::unique_ptr<ScanPlan> first, std::unique_ptr<ScanPlan> second,
             std::shared_ptr<const Table> second_table)
      : second_table_(std::move(second_table)),
        first_(std::move(first)),
        second_(std::move(second)),
        split_(first_->file_count()) {
    for (std::size_t i = 0; i < second_->file_count(); ++i) {
      std::vector<std::uint32_t>& numbers = second_deletes_.emplace_back();
      for (const std::uint32_t number : second_->deletes(i)) numbers.push_back(number | kOfSecond);
    }
  }

  std::size_t file_count() const override { return split_ + second_->file_count(); }
  const FileInfo& file(std::size_t index) const override {
    return index < split_ ? first_->file(index) : second_->file(index - split_);
  }
  bool follows(std::size_t index) const override {
    return index < split_ ? first_->follows(index) : second_->follows(index - split_);
  }

  std::span<const std::uint32_t> deletes(std::size_t index) const override {
    return index < split_ ? first_->deletes(index) : second_deletes_[index - split_];
  }

  std::string delete_path(std::uint32_t number) const override {
    return (number & kOfSecond) == 0 ? first_->delete_path(number)
                                     : second_->delete_path(number & ~kOfSecond);
  }

  std::optional<std::size_t> partition_count() const override {
    return first_->partition_count().transform(
        [this](std::size_t count) { return count + second_->partition_count().value_or(0); });
  }

  std::optional<std::int64_t> estimated_rows() const override {
    return first_->estimated_rows().transform(
        [this](std::int64_t rows) { return rows + second_->estimated_rows().value_or(0); });
  }

  std::optional<std::string> Save(std::size_t begin, std::size_t end) const override {
    return Pack(
        std::pair(first_->Save(std::min(begin, split_), std::min(end, split_)).value(),
                  second_->Save(std::max(begin, split_) - split_, std::max(end, split_) - split_).value()));
  }

  Opener Project(std::vector<int> columns) const override {
    return [this, first = first_->Project(columns), second = second_->Project(columns)](std::size_t index) {
      return index < split_ ? first(index) : second(index - split_);
    };
  }

 private:
  static constexpr std::uint32_t kOfSecond = 1U << 31;

  std::shared_ptr<const Table> second_table_;
  std::unique_ptr<ScanPlan> first_;
  std::unique_ptr<ScanPlan> second_;
  std::size_t split_;
  std::vector<std::vector<std::uint32_t>> second_deletes_;
};

}  // namespace

std::unique_ptr<ScanPlan> JoinPlans(std::unique_ptr<ScanPlan> first, std::unique_ptr<ScanPlan> second,
                                    std::shared_ptr<const Table> second_table) {
  return std::make_unique<JoinedPlan>(std::move(first), std::move(second), std::move(second_table));
}

}  // namespace lochan

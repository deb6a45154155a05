#include "table/iceberg/write/file_metrics.h"

#include <arrow/api.h>
#include <algorithm>

#include "base/arrow_status.h"
#include "options/iceberg_options.h"
#include "table/iceberg/metadata/types.h"

namespace lochan::iceberg {
namespace {

void SetBounds(const ColumnStats& stats, const DataType& type, const StatsMode& mode, Metrics& metrics) {
  // Readers order UUIDs differently, so any bounds would mislead some.
  if (!mode.bounds || type.flavor == DataType::Flavor::kUuid) return;
  // As in Java, a `fixed` is never cut short.
  const auto [lower, upper] = stats.BoundsFor(type, type.kind == TypeKind::kBinary ? SIZE_MAX : mode.length);
  if (!IsNull(lower)) metrics.lower = EncodeValue(type, lower);
  if (!IsNull(upper)) metrics.upper = EncodeValue(type, upper);
}

}  // namespace

class MetricsRules::Observer final : public FileObserver {
 public:
  explicit Observer(const std::vector<Leaf>& leaves) : leaves_(leaves), stats_(leaves.size()) {}

  const ColumnStats& stats(std::size_t leaf) const { return stats_[leaf]; }

  void Add(const arrow::RecordBatch& rows) override {
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      std::shared_ptr<arrow::Array> values = rows.column(leaves_[i].steps[0]);
      for (const int step : leaves_[i].steps | std::views::drop(1))
        values = Unwrap(static_cast<const arrow::StructArray&>(*values).GetFlattenedField(step));
      stats_[i].Add(*values);
    }
  }

 private:
  const std::vector<Leaf>& leaves_;
  std::vector<ColumnStats> stats_;
};

MetricsRules::MetricsRules(const std::vector<Field>& columns, const Options& options) {
  const std::string_view prefix =
      option::kColumnMetricsMode.key.substr(0, option::kColumnMetricsMode.key.size() - 1);
  const StatsMode by_default = StatsMode::Parse(options.Text(option::kMetricsMode));
  std::int64_t defaults_left =
      options.Has(option::kMetricsMode) ? INT64_MAX : options.Number(option::kInferredMetrics);
  // Level by level, so that the limit spares the plain columns.
  std::deque<std::pair<Leaf, std::string>> waiting = {
      {{.field = {.type = {.kind = TypeKind::kRow, .children = columns}}}, ""}};
  for (; !waiting.empty(); waiting.pop_front()) {
    const auto& [parent, start] = waiting.front();
    for (int i = 0; i < std::ssize(parent.field.type.children); ++i) {
      Leaf leaf{parent.steps, parent.field.type.children[i], by_default};
      leaf.steps.push_back(i);
      const std::string name = start + leaf.field.name;
      if (leaf.field.type.kind == TypeKind::kRow) waiting.emplace_back(leaf, name + ".");
      if (leaf.field.type.is_nested()) continue;
      if (defaults_left-- <= 0) leaf.mode.counts = false;
      if (const auto own = options.values().find(std::string(prefix) + name); own != options.values().end())
        leaf.mode = StatsMode::Parse(own->second);
      if (leaf.mode.counts) leaves_.push_back(std::move(leaf));
    }
  }
}

std::shared_ptr<FileObserver> MetricsRules::NewObserver() const {
  return std::make_shared<Observer>(leaves_);
}

std::vector<Metrics> MetricsRules::MetricsOf(const FileObserver& observer) const {
  std::vector<Metrics> all;
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    const auto& [steps, field, mode] = leaves_[i];
    const ColumnStats& stats = static_cast<const Observer&>(observer).stats(i);
    Metrics& metrics = all.emplace_back(field.id, stats.count(), stats.nulls());
    if (field.type.is_floating()) metrics.nans = stats.nans();
    SetBounds(stats, field.type, mode, metrics);
  }
  return all;
}

// A footer's bounds say whether there are nulls, but not how many.
std::vector<Metrics> MetricsRules::MetricsOf(std::int64_t rows,
                                             const std::vector<std::vector<Bounds>>& groups) const {
  std::vector<Metrics> all;
  for (const auto& [steps, field, mode] : leaves_) {
    if (steps.size() > 1 || groups.empty()) continue;
    const auto of_column =
        groups | std::views::transform([&](const std::vector<Bounds>& group) { return group[steps[0]]; });
    Metrics& metrics = all.emplace_back(field.id, rows);
    if (std::ranges::none_of(of_column, &Bounds::may_have_nulls)) metrics.nulls = 0;
    if (std::ranges::none_of(of_column, &Bounds::may_have_values)) metrics.nulls = rows;
    ColumnStats stats;
    bool is_bounded = true;
    for (const Bounds& bounds : of_column) {
      if (!bounds.may_have_values) continue;
      is_bounded = is_bounded && !IsNull(bounds.min) && !IsNull(bounds.max);
      stats.Add(bounds.min);
      stats.Add(bounds.max);
    }
    if (is_bounded) SetBounds(stats, field.type, mode, metrics);
  }
  return all;
}

}  // namespace lochan::iceberg

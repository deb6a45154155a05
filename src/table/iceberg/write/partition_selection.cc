#include "table/iceberg/write/partition_selection.h"

#include <arrow/api.h>
#include <algorithm>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "table/iceberg/metadata/types.h"
#include "table/partition_spec.h"

namespace lochan::iceberg {
namespace {

// The first value of a date or a timestamp in a partition of a time transform. Null if that is out of range.
Value StartOfPartition(const PartitionField& field, std::int64_t partition) {
  using enum Transform::Kind;
  const Transform::Kind unit = field.transform.kind;
  Int128 hours = unit == kHour ? partition : partition * 24;
  if (unit < kDay) {
    const std::int64_t months = unit == kYear ? partition * 12 : partition;
    if (std::abs(months) > 12 * 20'000) return {};
    const std::chrono::year_month first = std::chrono::year(1970) / 1 + std::chrono::months(months);
    hours = Int128{std::chrono::sys_days(first / 1).time_since_epoch().count()} * 24;
  }
  const Int128 start = field.source_type.is_timestamp()
                           ? hours * 3600 * PowerOfTen(field.source_type.stored_digits())
                           : hours / 24;
  return start > INT64_MIN && start < INT64_MAX ? Value(static_cast<std::int64_t>(start)) : Value();
}

// A test of a column that holds wherever its partition field has one of the values.
Filter TestFor(const PartitionField& field, int column, std::vector<Value> values) {
  using Op = Filter::Op;
  Filter any{Op::kOr};
  if (std::erase_if(values, IsNull) > 0) any.operands.push_back(Filter::Test(column, Op::kIsNull));
  if (values.empty()) return any;
  if (field.transform.kind == Transform::Kind::kIdentity && !field.type.is_floating()) {
    any.operands.push_back(Filter::Test(column, Op::kIn, std::move(values)));
    return any;
  }
  if (field.transform.kind < Transform::Kind::kYear) return {};
  const auto [lowest, highest] = std::ranges::minmax(
      values | std::views::transform([](const Value& value) { return std::get<std::int64_t>(value); }));
  const Value from = StartOfPartition(field, lowest);
  const Value to = StartOfPartition(field, highest + 1);
  if (IsNull(from) || IsNull(to)) return {};
  any.operands.push_back(
      {.operands = {Filter::Test(column, Op::kGreaterEqual, {from}), Filter::Test(column, Op::kLess, {to})}});
  return any;
}

}  // namespace

SourceOfTerm::SourceOfTerm(const std::vector<Field>& columns, std::int32_t source_id, Transform transform)
    : transform(transform) {
  if (transform.kind == Transform::Kind::kVoid) return;
  for (const std::vector<Field>* level = &columns; !level->empty();) {
    const auto field =
        std::ranges::find_if(*level, [&](const Field& one) { return PathTo(one, source_id).has_value(); });
    if (field == level->end()) break;
    steps.push_back(static_cast<int>(field - level->begin()));
    type = field->type;
    level = &field->type.children;
  }
  if (steps.empty() || !transform.Takes(type))
    Fail(ErrorCode::kUnsupported,
         "The table is partitioned or sorted by a transform that lochan does not know. Write it with the "
         "engine that made it.");
  column = steps[0];
  steps.erase(steps.begin());
}

std::shared_ptr<arrow::Array> SourceOfTerm::ValuesIn(std::shared_ptr<arrow::Array> values) const {
  for (const int step : steps)
    values = Unwrap(static_cast<const arrow::StructArray&>(*values).GetFlattenedField(step));
  return transform.Apply(type, values);
}

PartitionSelection PartitionSelection::Matching(const IcebergTable& table,
                                                const std::vector<PartitionPattern>& patterns) {
  const std::vector<PartitionField>& fields = table.spec().fields;
  PartitionSelection selection(table);
  for (const PartitionPattern& pattern : patterns) {
    std::vector<std::size_t> positions;
    Partition values;
    for (std::size_t level = 0; level < pattern.size(); ++level) {
      if (!pattern[level]) continue;
      const PartitionField key{table.names().keys()[level].id, -1, {Transform::Kind::kIdentity}};
      positions.push_back(std::ranges::find_if(fields, std::bind_front(&PartitionField::IsLike, &key)) -
                          fields.begin());
      values.push_back(*pattern[level]);
    }
    selection.values_[positions].insert(std::move(values));
  }
  selection.MakeFilter();
  return selection;
}

PartitionSelection PartitionSelection::PartitionsOf(const IcebergTable& table,
                                                    const std::vector<Entry>& files) {
  const std::vector<PartitionField>& fields = table.spec().fields;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].transform.kind != Transform::Kind::kVoid) positions.push_back(i);
  }
  PartitionSelection selection(table);
  for (const Entry& file : files) {
    selection.values_[positions].insert(std::ranges::to<Partition>(
        positions | std::views::transform([&](std::size_t i) { return file.file().partition[i]; })));
  }
  selection.MakeFilter();
  return selection;
}

void PartitionSelection::MakeFilter() {
  const std::vector<Field>& columns = table_->schema().fields;
  filter_.op = Filter::Op::kOr;
  for (const auto& [positions, partitions] : values_) {
    Filter& all = filter_.operands.emplace_back();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const PartitionField& field = table_->spec().fields[positions[i]];
      const auto column = std::ranges::find(columns, field.source_id, &Field::id);
      if (column == columns.end()) continue;
      auto values = std::ranges::to<std::vector>(
          partitions | std::views::transform([&](const Partition& one) { return one[i]; }));
      all.operands.push_back(TestFor(field, static_cast<int>(column - columns.begin()), std::move(values)));
    }
  }
}

PartitionSelection::Share PartitionSelection::ShareOf(const Metadata& table,
                                                      const DeleteIndex::File& file) const {
  const std::vector<PartitionField>& own = table.Spec(file.spec_id).fields;
  Share share = Share::kNone;
  for (const auto& [positions, partitions] : values_) {
    PartitionPattern known;
    for (const std::size_t position : positions) {
      const auto field = std::ranges::find_if(
          own, std::bind_front(&PartitionField::IsLike, &table_->spec().fields[position]));
      known.push_back(field != own.end() ? std::optional(file.partition[field - own.begin()]) : std::nullopt);
    }
    if (!std::ranges::contains(known, std::optional<Value>())) {
      if (partitions.contains(std::ranges::to<Partition>(
              known | std::views::transform([](const auto& value) { return *value; }))))
        return Share::kAll;
    } else if (std::ranges::any_of(partitions,
                                   [&](const Partition& values) { return Fits(values, known); })) {
      share = Share::kUnknown;
    }
  }
  return share;
}

PositionsByFile PartitionSelection::FindRows(PlannedFiles files) const {
  std::map<std::size_t, SourceOfTerm> sources;
  std::vector<int> columns = {ScanPlan::kPositionColumn};
  for (const std::size_t position : values_ | std::views::keys | std::views::join) {
    const PartitionField& field = table_->spec().fields[position];
    const int column =
        sources.try_emplace(position, table_->schema().fields, field.source_id, field.transform)
            .first->second.column;
    if (!std::ranges::contains(columns, column)) columns.push_back(column);
  }
  PositionsByFile found;
  ForEachBatchOf(*table_, std::move(files), columns, [&](const Task& task, const arrow::RecordBatch& rows) {
    for (const auto& [positions, partitions] : values_) {
      arrow::ArrayVector fields;
      for (const std::size_t position : positions) {
        const SourceOfTerm& source = sources.at(position);
        fields.push_back(source.ValuesIn(
            rows.column(static_cast<int>(std::ranges::find(columns, source.column) - columns.begin()))));
      }
      Partition values(fields.size());
      for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
        for (std::size_t i = 0; i < fields.size(); ++i) values[i] = ValueAt(*fields[i], row);
        if (partitions.contains(values))
          found[task.file.path].add(rows.column_data(0)->GetValues<std::uint64_t>(1)[row]);
      }
    }
  });
  return found;
}

}  // namespace lochan::iceberg

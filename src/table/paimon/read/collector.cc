#include "table/paimon/read/collector.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>
#include <arrow/util/bitmap_builders.h>

#include <algorithm>
#include <unordered_map>

#include "base/arrow_status.h"
#include "schema/rows.h"
#include "table/scan/row_key.h"

namespace lochan::paimon {
namespace {

using Combining = Aggregate::Function;

const arrow::ListArray& AsList(const arrow::Array& values) {
  return static_cast<const arrow::ListArray&>(values);
}
std::shared_ptr<arrow::Array> FieldOf(const arrow::Array& rows, int field) {
  return static_cast<const arrow::StructArray&>(rows).field(field);
}

// As RowKeys, for a value of any type.
void AppendKey(const std::shared_ptr<arrow::Array>& values, std::int64_t at, std::string& key) {
  key += values->IsNull(at) ? '\0' : '\1';
  if (values->IsNull(at)) return;
  if (values->type_id() == arrow::Type::STRUCT) {
    for (int field = 0; field < values->num_fields(); ++field) AppendKey(FieldOf(*values, field), at, key);
  } else if (values->num_fields() > 0) {
    const arrow::ListArray& lists = AsList(*values);
    for (std::int64_t i = lists.value_offset(at); i < lists.value_offset(at + 1); ++i)
      AppendKey(lists.values(), i, key);
    key += '\2';
  } else {
    std::string own;
    RowKeys({values}).Get(at, own);
    key += own;
  }
}

}  // namespace

Collector::Collector(const Aggregate& aggregate, std::shared_ptr<arrow::Array> values)
    : aggregate_(aggregate),
      values_(std::move(values)),
      elements_(AsList(*values_).values()),
      rows_(aggregate.column.type.kind == TypeKind::kMap ? FieldOf(*elements_, 1) : elements_) {}

Collector::Elements Collector::ElementsOf(std::uint32_t row) const {
  if (values_->IsNull(row)) return std::nullopt;
  std::vector<Element> elements;
  for (std::int64_t i = AsList(*values_).value_offset(row); i < AsList(*values_).value_offset(row + 1); ++i)
    elements.push_back({i});
  return elements;
}

std::string Collector::KeyOf(const Element& element) const {
  std::string key;
  for (const int field : aggregate_.key_fields) AppendKey(FieldOf(*rows_, field), element.at, key);
  if (aggregate_.key_fields.empty())
    AppendKey(rows_ == elements_ ? elements_ : FieldOf(*elements_, 0), element.at, key);
  return key;
}

std::weak_ordering Collector::CompareOrder(const Element& a, const Element& b) const {
  for (const int field : aggregate_.order_fields) {
    const std::weak_ordering order =
        Compare(ValueAt(*FieldOf(*rows_, field), a.at), ValueAt(*FieldOf(*rows_, field), b.at));
    if (order != 0) return order;
  }
  return std::weak_ordering::equivalent;
}

void Collector::Update(Element& older, const Element& newer) const {
  if (aggregate_.function == Combining::kNestedPartialUpdate) {
    older.fields.resize(rows_->num_fields(), older.at);
    for (int field = 0; field < rows_->num_fields(); ++field) {
      if (FieldOf(*rows_, field)->IsValid(newer.SourceOf(field))) older.fields[field] = newer.SourceOf(field);
    }
  } else if (aggregate_.function == Combining::kMergeMapByTime) {
    if (rows_->IsNull(older.at) || CompareOrder(newer, older) > 0) older = newer;
  } else if (CompareOrder(newer, older) >= 0) {
    older = newer;
  }
}

Collector::Elements Collector::Combine(Elements older, Elements newer) const {
  const Combining function = aggregate_.function;
  const bool is_nested = function >= Combining::kNestedUpdate;
  const bool has_keys =
      function == Combining::kCollect ? aggregate_.distinct : !is_nested || !aggregate_.key_fields.empty();
  if (!newer) return older;
  if (!older && rows_ != elements_) return newer;

  std::vector<Element> result;
  std::unordered_map<std::string, std::size_t> places;
  std::vector<bool> is_removed;
  const auto add = [&](const Element& element, bool is_new) {
    const bool is_null = rows_->IsNull(element.at);
    if (is_nested && is_null) return;
    const bool by_time = function == Combining::kMergeMapByTime && is_new;
    if (by_time && !is_null && FieldOf(*rows_, aggregate_.order_fields[0])->IsNull(element.at)) return;
    const std::string key = has_keys ? KeyOf(element) : "";
    if (const auto found = places.find(key); found != places.end()) {
      if (by_time && is_null) {
        is_removed[found->second] = true;
      } else {
        Update(result[found->second], element);
      }
      return;
    }
    if ((by_time && is_null) ||
        (function == Combining::kNestedUpdate && is_new && std::ssize(result) >= aggregate_.most_elements))
      return;
    if (has_keys) places.emplace(key, result.size());
    result.push_back(element);
    is_removed.push_back(false);
  };
  for (const Element& element : std::move(older).value_or(std::vector<Element>())) add(element, false);
  for (const Element& element : *newer) add(element, true);

  std::vector<Element> kept;
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (!is_removed[i]) kept.push_back(std::move(result[i]));
  }
  return kept;
}

void Collector::AddOlder(std::uint32_t row) {
  if (aggregate_.function == Combining::kCollect) return Add(row);
  held_ = Combine(ElementsOf(row), std::move(held_));
}

// `collect` loses one element for each that is retracted; the others lose all that are equal.
void Collector::Retract(std::uint32_t row) {
  const Elements retracted = ElementsOf(row);
  if (!held_ || !retracted) return;
  std::unordered_map<std::string, std::int64_t> counts;
  for (const Element& element : *retracted) ++counts[KeyOf(element)];
  std::erase_if(*held_, [&](const Element& element) {
    std::int64_t& count = counts[KeyOf(element)];
    if (count == 0) return false;
    if (aggregate_.function == Combining::kCollect) --count;
    return true;
  });
}

void Collector::Emit() {
  is_valid_.push_back(held_ ? 1 : 0);
  if (held_) std::ranges::move(*held_, std::back_inserter(emitted_));
  ends_.push_back(static_cast<std::int32_t>(emitted_.size()));
  held_.reset();
}

std::shared_ptr<arrow::Array> Collector::Finish() {
  const auto take = [&](const arrow::Array& from, const auto& source_of) {
    std::vector<std::int64_t> positions;
    positions.reserve(emitted_.size());
    for (const Element& element : emitted_) positions.push_back(source_of(element));
    return Unwrap(arrow::compute::Take(from, *ArrayOfLongs(std::move(positions))))->data();
  };
  const std::shared_ptr<arrow::ArrayData> elements =
      take(*elements_, [](const Element& element) { return element.at; });
  for (int field = 0; aggregate_.function == Combining::kNestedPartialUpdate && field < rows_->num_fields();
       ++field)
    elements->child_data[field] =
        take(*FieldOf(*rows_, field), [&](const Element& element) { return element.SourceOf(field); });
  const std::shared_ptr<arrow::Buffer> validity = Unwrap(arrow::internal::BytesToBits(is_valid_));
  return arrow::MakeArray(arrow::ArrayData::Make(values_->type(), std::ssize(is_valid_),
                                                 {validity, arrow::Buffer::FromVector(std::move(ends_))},
                                                 {elements}));
}

}  // namespace lochan::paimon

#include "format/field_ids.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {

const NameMapping* NameMapping::Find(std::int32_t child_id) const {
  const auto found = std::ranges::find(children, child_id, &NameMapping::id);
  return found != children.end() ? &*found : nullptr;
}

int FieldFinder::Find(const std::vector<FileColumn>& columns, const Field& field) const {
  // A file's numbered columns are never taken by name.
  const bool is_by_name = !by_id() || (matches_names_ && (columns.empty() || columns[0].id < 0));
  auto found = !is_by_name ? std::ranges::find(columns, field.id, &FileColumn::id)
                           : std::ranges::find(columns, field.name, &FileColumn::name);
  if (found == columns.end() && is_by_name) {
    found = std::ranges::find_if(
        columns, [&](const FileColumn& column) { return EqualsIgnoreCase(column.name, field.name); });
  }
  const NameMapping* mapped = mapping_ != nullptr ? mapping_->Find(field.id) : nullptr;
  if (found == columns.end() && mapped != nullptr && !rules_->partition_values.contains(field.id)) {
    found = std::ranges::find_if(columns, [&](const FileColumn& column) {
      return column.id < 0 && std::ranges::contains(mapped->names, column.name);
    });
  }
  return found != columns.end() ? static_cast<int>(found - columns.begin()) : -1;
}

FieldFinder FieldFinder::Inside(const Field& field) const {
  FieldFinder inner = *this;
  inner.mapping_ = mapping_ != nullptr ? mapping_->Find(field.id) : nullptr;
  return inner;
}

Value FieldFinder::Fill(const Field& field) const {
  if (!by_id()) return {};
  if (rules_->all_required) Fail(ErrorCode::kCorrupt, "it lacks the column '{}'", field.name);
  if (const auto found = rules_->partition_values.find(field.id); found != rules_->partition_values.end())
    return found->second;
  return rules_->defaults && rules_->defaults->contains(field.id) ? rules_->defaults->at(field.id) : Value();
}

std::shared_ptr<arrow::Array> FieldFinder::Fill(const Field& field, std::int64_t rows) const {
  const Value value = Fill(field);
  if (field.type.kind != TypeKind::kRow || IsNull(value)) return RepeatValue(field.type, value, rows);
  arrow::ArrayVector children;
  for (const Field& child : field.type.children) children.push_back(Fill(child, rows));
  return std::make_shared<arrow::StructArray>(field.type.ToArrow(), rows, children);
}

}  // namespace lochan

#include "table/write/row_checks.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "table/scan/row_key.h"

namespace lochan {
namespace {

bool HasLength(const DataType& type) {
  return (type.is_text() || type.is_bytes()) && type.precision != DataType::kUnbounded;
}

bool HasRule(const DataType& type) {
  return !type.nullable || type.kind == TypeKind::kMap || HasLength(type) ||
         std::ranges::any_of(type.children, HasRule, &Field::type);
}

// Queries could not read such a map.
bool RepeatsKey(const arrow::MapArray& maps, std::int64_t row) {
  if (maps.value_length(row) < 2 || arrow::is_nested(maps.keys()->type_id())) return false;
  const RowKeys row_keys({maps.keys()});
  std::vector<std::string> keys(maps.value_length(row));
  for (std::int64_t i = 0; i < std::ssize(keys); ++i) row_keys.Get(maps.value_offset(row) + i, keys[i]);
  std::ranges::sort(keys);
  return std::ranges::adjacent_find(keys) != keys.end();
}

// What is wrong with one value, or nothing.
std::string Problem(const arrow::Array& values, std::int64_t row, const DataType& type) {
  if (values.IsNull(row)) return type.nullable ? "" : "is null";
  if (HasLength(type)) {
    const std::string_view value = static_cast<const arrow::BinaryArray&>(values).GetView(row);
    const std::size_t length = type.is_text() ? CountCodePoints(value) : value.size();
    if (std::cmp_greater(length, type.precision)) return Format("is too long ({})", Excerpt(value));
  }
  if (type.kind == TypeKind::kMap && RepeatsKey(static_cast<const arrow::MapArray&>(values), row))
    return "has a key twice";
  for (int i = 0; i < std::ssize(type.children); ++i) {
    const DataType& child = type.children[i].type;
    if (!HasRule(child)) continue;
    std::string problem;
    if (type.kind == TypeKind::kRow) {
      problem = Problem(*static_cast<const arrow::StructArray&>(values).field(i), row, child);
    } else {
      const auto& list = static_cast<const arrow::ListArray&>(values);
      const auto entries = type.kind == TypeKind::kMap
                               ? static_cast<const arrow::StructArray&>(*list.values()).field(i)
                               : list.values();
      for (auto entry = list.value_offset(row); problem.empty() && entry < list.value_offset(row + 1);
           ++entry) {
        problem = Problem(*entries, entry, child);
      }
    }
    if (!problem.empty()) return Format("holds a value for '{}' that {}", type.children[i].name, problem);
  }
  return "";
}

}  // namespace

void CheckRows(const arrow::RecordBatch& rows, const std::vector<Field>& fields, std::int64_t first_row) {
  for (int column = 0; column < rows.num_columns(); ++column) {
    const DataType& type = fields[column].type;
    const std::shared_ptr<arrow::Array> values = rows.column(column);
    if (!HasRule(type) || (!type.is_nested() && !HasLength(type) && values->null_count() == 0)) continue;
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      if (const std::string problem = Problem(*values, row, type); !problem.empty()) {
        Fail(ErrorCode::kInvalidArgument,
             "Column '{}' is {}, but in row {} it {}. Correct or filter out such rows.", fields[column].name,
             type.ToString(), first_row + row, problem);
      }
    }
  }
}

}  // namespace lochan

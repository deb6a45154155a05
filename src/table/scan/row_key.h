#pragma once

#include <arrow/api.h>

#include <string>

namespace lochan {

/// Turns the values that some columns have in a row into bytes that are equal exactly when the values are.
/// Null equals null. The columns are not nested.
class RowKeys {
 public:
  explicit RowKeys(arrow::ArrayVector columns) : columns_(std::move(columns)) {
    for (const std::shared_ptr<arrow::Array>& column : columns_)
      widths_.push_back(column->type()->byte_width());
  }

  void Get(std::int64_t row, std::string& key) const {
    key.clear();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const arrow::Array& values = *columns_[i];
      key += values.IsNull(row) ? '\0' : '\1';
      if (key.back() == '\0') continue;
      if (widths_[i] > 0) {
        key.append(values.data()->GetValues<char>(1, (values.offset() + row) * widths_[i]), widths_[i]);
      } else if (values.type_id() == arrow::Type::BOOL) {
        key += static_cast<const arrow::BooleanArray&>(values).Value(row) ? '\1' : '\0';
      } else {
        const std::string_view text = static_cast<const arrow::BinaryArray&>(values).GetView(row);
        const auto length = static_cast<std::uint32_t>(text.size());
        key.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(text);
      }
    }
  }

 private:
  arrow::ArrayVector columns_;
  std::vector<int> widths_;
};

}  // namespace lochan

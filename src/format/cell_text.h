#pragma once

#include <arrow/type_fwd.h>

#include <string>

#include "schema/value_text.h"

namespace lochan {

/// Marks a DECIMAL(38, 0) field as standing for an integer too wide for Arrow, so that JSON has it as a
/// number.
std::shared_ptr<arrow::Field> MarkAsInteger(const arrow::Field& field);

void AppendJsonString(std::string_view text, std::string& out);

/// Writes the values of one column as text.
class CellText {
 public:
  /// `declared`, if given, supplies the precision to write times with. Arrow's type has it only rounded up.
  CellText(const arrow::Field& field, Spelling spelling, const DataType* declared = nullptr);

  /// Makes AppendJson() write decimals, at any depth, as numbers instead of strings.
  void WriteDecimalsAsNumbers();

  bool is_number() const {
    return type_.is_integer() || type_.is_floating() || type_.kind == TypeKind::kDecimal;
  }

  /// The text of a value, which must not be null. Bytes are in base64, and nested values in JSON.
  std::string Text(const arrow::Array& values, std::int64_t row) const;

  /// Writes integers, finite floats and booleans as JSON's own types, and by default any other scalar as a
  /// string.
  void AppendJson(const arrow::Array& values, std::int64_t row, std::string& out) const;

 private:
  void AppendNested(const arrow::Array& values, std::int64_t row, std::string& out) const;

  std::string name_;
  DataType type_;
  Spelling spelling_;
  bool is_json_number_;  ///< Whether a decimal is written to JSON as a number.
  std::vector<CellText> children_;
};

}  // namespace lochan

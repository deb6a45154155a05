#pragma once

#include <optional>
#include <string>

#include "format/text/json_records.h"
#include "table/table.h"

namespace lochan {

/// Gathers a column's TextFacts before its type is known, for every type that it may get.
class CellSpellings {
 public:
  /// `is_text` says that the column will be inserted into a text column.
  void Add(const JsonNode& cell, bool is_text, bool is_json);
  void Add(const CellSpellings& more);

  /// Whether further cells would make no difference to a column of text.
  bool is_settled_for_text() const {
    return has_other_than_numbers_ && not_integer_ && not_double_ && not_date_ && not_boolean_;
  }

  TextFacts FactsFor(const DataType& type) const;

 private:
  // For each type, the first cell whose text would change if it were read as that type and cast back to text.
  std::optional<std::string> not_integer_;
  std::optional<std::string> not_double_;
  std::optional<std::string> not_date_;
  std::optional<std::string> not_boolean_;
  bool has_numbers_ = false;
  bool has_fractions_ = false;
  bool has_other_than_numbers_ = false;
};

}  // namespace lochan

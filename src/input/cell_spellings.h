#pragma once

#include <optional>
#include <string>

#include "format/text/json_records.h"
#include "table/table.h"

namespace lochan {

/// Gathers the TextFacts of a column for any type that it may get.
class CellSpellings {
 public:
  /// `is_text` says that the column is bound for text.
  void Add(const JsonNode& cell, bool is_text, bool is_json);
  void Add(const CellSpellings& more);

  TextFacts FactsFor(const DataType& type) const;

 private:
  // Each is the first cell that is not spelled as a cast to text spells such a value.
  std::optional<std::string> not_integer_;
  std::optional<std::string> not_double_;
  std::optional<std::string> not_date_;
  std::optional<std::string> not_boolean_;
  bool has_numbers_ = false;
  bool has_fractions_ = false;
  bool has_other_than_numbers_ = false;
};

}  // namespace lochan

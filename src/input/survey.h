#pragma once

#include "base/tasks/context.h"
#include "input/column_profile.h"
#include "input/input_records.h"

namespace lochan {

struct SurveyedColumn {
  std::string name;
  std::size_t position;  ///< In InputRecords::names().
  bool has_values;
  ColumnReading reading;
  CellSpellings spellings;
};

/// Reads one file to its end, adds its row count to `rows`, and says how to read each column. Nothing if the
/// file has nested values that no hint describes.
std::optional<std::vector<SurveyedColumn>> Survey(InputRecords& records, const std::string& path,
                                                  const InputHints& hints, Conventions given,
                                                  const Context& context, std::int64_t& rows);

}  // namespace lochan

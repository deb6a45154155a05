#pragma once

#include "format/text/json_records.h"
#include "input/input_hints.h"
#include "options/options.h"

namespace lochan {

/// The rows of a CSV or JSON file that has no declared schema. Cells of both are JSON nodes; a CSV cell is a
/// string, or null if it is empty.
class InputRecords {
 public:
  virtual ~InputRecords() = default;

  /// False at the end. Throws for a malformed record.
  virtual bool Next() = 0;
  virtual std::int64_t line() const = 0;

  /// The columns seen so far. A JSON record can add some.
  virtual const std::vector<std::string>& names() const = 0;
  /// The current record's value for a position in names(). Null if it has none.
  virtual const JsonNode* cell(std::size_t column) const = 0;

  /// 0 for JSON.
  virtual char delimiter() const = 0;
};

/// Finds the delimiter, the title rows and the header for itself, unless options say what they are.
std::unique_ptr<InputRecords> OpenCsvInput(const InputFile& file, const Options& options,
                                           const InputHints& hints, const WarningSink& warn);

std::unique_ptr<InputRecords> OpenJsonInput(const InputFile& file, const Options& options);

}  // namespace lochan

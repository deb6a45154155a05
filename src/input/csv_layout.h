#pragma once

#include "format/text/csv_records.h"
#include "input/input_hints.h"
#include "options/options.h"

namespace lochan {

/// Where the table is in a CSV file, as found from its first records.
struct CsvLayout {
  CsvDialect dialect;
  /// Records that start before this line are the title and the header.
  std::int64_t first_data_line = 1;
  /// One for each field of a row. A column that the header leaves unnamed has an empty name.
  std::vector<std::string> names;
  /// Spaces pad the cells, as in `a, b, c`, and are not part of them.
  bool padded = false;
  TextEncoding encoding;

  /// Warns of any lines that it skips, and of anything that it only assumes.
  static CsvLayout Detect(const InputFile& file, const Options& options, const InputHints& hints,
                          const WarningSink& warn);
};

}  // namespace lochan

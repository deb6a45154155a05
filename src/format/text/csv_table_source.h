#pragma once

#include "format/text/cell_values.h"
#include "format/text/csv_records.h"
#include "format/text/record_source.h"

namespace lochan {

/// A CSV table's options.
struct CsvSettings {
  CsvDialect dialect;
  bool has_header = false;
  std::string null_literal;
  Leniency leniency = Leniency::kFail;
  Conventions conventions;
  /// The fewest columns that a file may have, for files written before columns were added. 0 if it must have
  /// all.
  std::size_t required_columns = 0;
  /// No option names the delimiter, so a file's header may show another.
  bool guess_delimiter = false;
  TextEncoding encoding;
};

std::unique_ptr<RowSource> ReadCsvRows(InputFile file, std::shared_ptr<const ReadRequest> request,
                                       const CsvSettings& settings);

}  // namespace lochan

#pragma once

#include "input/surveyor.h"

namespace lochan {

struct SurveyedColumn {
  std::string name;
  std::size_t position;  ///< In InputRecords::names().
  bool has_values;
  ColumnReading reading;
  CellSpellings spellings;
};

struct SurveyedFile {
  std::vector<SurveyedColumn> columns;
  std::vector<std::string> names;     ///< As InputRecords gives them at the file's end.
  std::vector<ExaminedPiece> pieces;  ///< They can be read side by side.
};

/// How to read each column, going by the records that were examined. The result has no pieces. Nothing if the
/// file has nested values that no hint describes.
std::optional<SurveyedFile> Conclude(const TextFile& text, const Findings& found, const WarningSink& warn);

/// Reads one file to its end, and concludes. If the file can be split, `width` pieces are read at a time.
std::optional<SurveyedFile> Survey(const TextFile& text, std::size_t width, const Context& context);

}  // namespace lochan

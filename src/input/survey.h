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

struct SurveyedFile {
  struct Piece {
    TextPiece text;
    std::int64_t rows;
  };

  std::vector<SurveyedColumn> columns;
  std::vector<std::string> names;  ///< As InputRecords gives them at the file's end.
  std::vector<Piece> pieces;       ///< They can be read side by side.
};

/// Reads one file to its end, and says how to read each column. Nothing if the file has nested values that no
/// hint describes. If the file can be split, `width` pieces are read at a time.
std::optional<SurveyedFile> Survey(const InputFile& file, const InputLayout& layout, const InputHints& hints,
                                   Conventions given, std::size_t width, const Context& context);

}  // namespace lochan

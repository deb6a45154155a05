#pragma once

#include <map>

#include "format/file_format.h"
#include "input/survey.h"

namespace lochan {

/// How one file holds one of the table's columns.
struct ColumnSource {
  std::size_t position = SIZE_MAX;  ///< Among the file's own columns; past their end if it lacks this one.
  Conventions conventions;
};

/// What the first pass has learnt about one file.
struct KnownFile {
  InputLayout layout;
  std::vector<std::string> names;
  std::vector<SurveyedFile::Piece> pieces;
  std::map<std::string, ColumnSource> sources;  ///< By the column's name.
};

/// The second pass over a CSV or JSON file, which makes its rows.
std::unique_ptr<FileReader> ReadKnownFile(std::shared_ptr<const KnownFile> known, InputFile file,
                                          std::shared_ptr<const ReadRequest> request);

}  // namespace lochan

#pragma once

#include "format/file_format.h"
#include "input/survey.h"

namespace lochan {

/// What the first pass has learnt about one file.
struct KnownFile {
  InputLayout layout;
  std::vector<std::string> names;
  std::vector<ExaminedPiece> pieces;
  ColumnSources sources;
};

/// The second pass over a CSV or JSON file, which makes its rows.
std::unique_ptr<FileReader> ReadKnownFile(std::shared_ptr<const KnownFile> known, InputFile file,
                                          std::shared_ptr<const ReadRequest> request);

}  // namespace lochan

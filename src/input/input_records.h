#pragma once

#include "input/cell_block.h"
#include "input/input_hints.h"
#include "lochan/error.h"
#include "options/options.h"

namespace lochan {

/// The rows of a piece of a CSV or JSON file that has no declared schema.
class InputRecords {
 public:
  virtual ~InputRecords() = default;

  /// Fills the block with rows, which last until the next call. False at the end. Throws for a malformed
  /// record.
  virtual bool Next(CellBlock& block) = 0;

  /// The columns seen so far. A JSON record can add some.
  virtual const std::vector<std::string>& names() const = 0;
  /// Where the next piece begins, once Next() has given false.
  virtual TextPiece rest() const = 0;
  /// The line of the first row of empty cells, which is skipped. 0 if there was none.
  virtual std::int64_t first_empty_row() const { return 0; }
};

struct MalformedQuotes : Error {
  explicit MalformedQuotes(const std::string& message) : Error(ErrorCode::kCorrupt, message) {}
};

/// What the start of such a file shows about how to read it.
struct InputLayout {
  /// Reads a piece. `names` are those of the records before it, or more. Thread-safe.
  using Open =
      std::function<std::unique_ptr<InputRecords>(InputFile, TextPiece, std::vector<std::string> names)>;
  Open open;
  std::vector<std::string> names;  ///< Empty for JSON.
  char delimiter = 0;              ///< 0 for JSON.
  bool can_split = false;          ///< Whether `open` takes other pieces than the whole file.
  /// What to try if the records throw MalformedQuotes: a quote after a backslash may first come late in a
  /// file.
  Open open_with_escapes;
};

/// Finds the delimiter, the title rows and the header for itself, unless options say what they are.
InputLayout FindCsvLayout(const InputFile& file, const Options& options, const InputHints& hints,
                          const WarningSink& warn);

InputLayout FindJsonLayout(const InputFile& file, const Options& options);

}  // namespace lochan

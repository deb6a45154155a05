#pragma once

#include <deque>
#include <functional>
#include <future>

#include "base/tasks/context.h"
#include "input/batch_builder.h"
#include "input/column_profile.h"
#include "input/input_records.h"

namespace lochan {

struct ExaminedPiece {
  TextPiece text;
  std::int64_t rows;
};

/// What the records of some pieces of a file have shown.
struct Findings {
  struct Column {
    std::string name;
    ColumnProfile profile;
    ColumnProfile blank;  ///< The profile as it was before any cell.
  };

  bool has_unknown_nesting() const;
  /// The same columns, for other cells.
  Findings Blank() const;

  std::vector<std::string> names;
  std::vector<Column> columns;
  std::vector<ExaminedPiece> pieces;
  TextPiece rest;
  std::int64_t first_empty_row = 0;
  /// The pieces' rows, if the Surveyor was asked to make them.
  std::deque<std::shared_ptr<arrow::RecordBatch>> batches;
};

/// A CSV or JSON file, and all that decides how its cells are read.
struct TextFile {
  InputFile file;
  InputLayout layout;
  InputHints hints;
  Conventions given;
};

/// Examines the pieces of a file side by side. Where a piece's first record starts is known only once the
/// piece before it has been read, since a line can end inside quotes. So each piece is read from its first
/// line start on, and read again if that proves wrong.
class Surveyor {
 public:
  /// It reads `width` pieces at a time. With `builder`, it also makes the rows, and fails if those of a piece
  /// would take too much memory. `text` must outlive it.
  Surveyor(const TextFile& text, std::size_t width, const Context& context,
           std::function<BatchBuilder()> builder = nullptr);

  /// Adds the next piece to found(). False if there is none.
  bool Step();
  /// Examines only the records that start in the first `bytes`, instead of any Step().
  void Sample(std::int64_t bytes) { Examine(Prefetched({0, bytes}), {0, bytes}, found_); }

  Findings& found() { return found_; }

 private:
  InputFile Prefetched(TextPiece piece) const;
  void AddColumns(Findings& findings, const std::vector<std::string>& names) const;
  void Examine(InputFile file, TextPiece piece, Findings& findings) const;
  std::optional<Findings> Guess(std::int64_t begin, std::int64_t end, Findings findings) const;
  bool IsRight(const Findings& guess) const;
  void Add(const Findings& guess);

  const TextFile& text_;
  const std::size_t width_;
  const Context context_;
  const std::function<BatchBuilder()> builder_;
  const std::int64_t piece_size_;
  Findings found_;
  std::int64_t examined_to_ = 0;
  std::int64_t guessed_to_ = 0;
  /// It is the last member, since its destructor waits for threads that use the others.
  std::deque<std::future<std::optional<Findings>>> guesses_;
};

}  // namespace lochan

#include "input/surveyor.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "storage/stores.h"

namespace lochan {
namespace {

constexpr std::int64_t kSmallestPiece = 256 << 10;
constexpr std::int64_t kLargestPiece = 8 << 20;
// Enough for a piece whose cells take two bytes each. Sparse rows can have far more cells than bytes.
constexpr std::int64_t kMostCellsInPiece = 5'000'000;
// A guess counts its lines from here, which is below any header.
constexpr std::int64_t kUnknownLine = std::int64_t{1} << 40;

// The table column that the file's column at `position` will fill, if known. `*` fills the table by position,
// unless the whole file is inserted and all its names are the table's.
std::optional<Field> TargetOf(const InputHints& hints, const std::vector<std::string>& names,
                              std::size_t position) {
  const auto named = [&](const std::string& name) {
    return std::ranges::find(hints.star, LooseName(name),
                             [](const Field& field) { return LooseName(field.name); });
  };
  const auto is_known = [&](const std::string& name) {
    return name.empty() || named(name) != hints.star.end();
  };
  if (hints.whole_file && !names[position].empty() && std::ranges::all_of(names, is_known))
    return *named(names[position]);
  if (position < hints.star.size()) return hints.star[position];
  const auto found = hints.by_name.find(LooseName(names[position]));
  return found != hints.by_name.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

bool Findings::has_unknown_nesting() const {
  return std::ranges::any_of(columns, &ColumnProfile::has_unknown_nesting, &Column::profile);
}

Findings Findings::Blank() const {
  Findings blank{names};
  for (const Column& column : columns) blank.columns.push_back({column.name, column.blank, column.blank});
  return blank;
}

Surveyor::Surveyor(const TextFile& text, std::size_t width, const Context& context,
                   std::function<BatchBuilder()> builder)
    : text_(text),
      width_(width),
      context_(context),
      builder_(std::move(builder)),
      piece_size_(AbilitiesOf(text.file.path()).is_remote
                      ? kLargestPiece
                      : std::clamp(text.file.size() / 32, kSmallestPiece, kLargestPiece)) {
  AddColumns(found_, text.layout.names);
}

bool Surveyor::Step() {
  const std::int64_t size = text_.file.size();
  if (found_.pieces.empty()) {
    // The first piece is short, and settles the names of a JSON file's columns.
    const bool splits = text_.layout.can_split && size >= 2 * piece_size_;
    const TextPiece first = splits ? TextPiece{0, kSmallestPiece} : TextPiece();
    Examine(text_.file, first, found_);
    examined_to_ = guessed_to_ = first.end;
    return true;
  }
  if (examined_to_ >= size || found_.has_unknown_nesting()) return false;
  for (; guessed_to_ < size && guesses_.size() < width_; guessed_to_ += piece_size_) {
    guesses_.push_back(std::async(std::launch::async, &Surveyor::Guess, this, guessed_to_,
                                  guessed_to_ + piece_size_, found_.Blank()));
  }
  const std::optional<Findings> guess = guesses_.front().get();
  guesses_.pop_front();
  examined_to_ += piece_size_;
  const TextPiece piece{found_.rest.begin, examined_to_, found_.rest.line};
  if (guess && IsRight(*guess)) {
    Add(*guess);
  } else if (piece.begin < std::min(piece.end, size)) {
    Examine(Prefetched(piece), piece, found_);
  }
  if (!builder_) context_.Progress("examining MiB", std::min(examined_to_, size) >> 20, size >> 20);
  return true;
}

InputFile Surveyor::Prefetched(TextPiece piece) const {
  InputFile file = text_.file;
  file.Preload({TextInput::FirstRead(file, piece)});
  return file;
}

// Adds a column for each of the names that has none yet.
void Surveyor::AddColumns(Findings& findings, const std::vector<std::string>& names) const {
  std::set<std::string> taken;
  for (const Findings::Column& column : findings.columns) taken.insert(Lower(column.name));
  for (std::size_t position = findings.columns.size(); position < names.size(); ++position) {
    const std::optional<Field> target = TargetOf(text_.hints, names, position);
    const bool respell =
        text_.hints.whole_file && target && LooseName(target->name) == LooseName(names[position]);
    std::string base = names[position].empty() ? Format("column{}", position) : names[position];
    if (respell) base = target->name;
    std::string name = base;
    for (int repeat = 1; !taken.insert(Lower(name)).second; ++repeat) name = Format("{}_{}", base, repeat);
    // Between commas, a quoted 1,2 is more likely a list than a number, unless a number is wanted.
    Conventions conventions = text_.given;
    if (!target && text_.given.decimal_mark == 0 && text_.layout.delimiter == ',')
      conventions.decimal_mark = '.';
    const ColumnProfile blank(target.transform([](const Field& field) { return field.type; }),
                              text_.hints.IsReadExactly(name), conventions, text_.layout.delimiter == 0);
    findings.columns.push_back({name, blank, blank});
  }
  findings.names = names;
}

void Surveyor::Examine(InputFile file, TextPiece piece, Findings& findings) const {
  const std::unique_ptr<InputRecords> records = text_.layout.open(std::move(file), piece, findings.names);
  std::optional<BatchBuilder> batch;
  if (builder_) batch.emplace(builder_());
  std::vector<bool> is_examined;
  std::int64_t rows = 0;
  for (CellBlock block; !findings.has_unknown_nesting() && records->Next(block);) {
    context_.ThrowIfCancelled();
    if (findings.columns.size() < block.width()) AddColumns(findings, records->names());
    // A column is examined right before it is converted, while the block has it parsed.
    is_examined.assign(block.width(), false);
    const auto examine = [&](std::size_t position) {
      if (!is_examined[position]) findings.columns[position].profile.Add(block, position);
      is_examined[position] = true;
    };
    if (batch) batch->Add(block, examine);
    for (std::size_t position = 0; position < block.width(); ++position) examine(position);
    if (batch && batch->is_full()) findings.batches.push_back(batch->Finish());
    if (batch && rows * std::ssize(findings.columns) > kMostCellsInPiece)
      Fail(ErrorCode::kUnsupported, "a piece has too many cells to be held in memory");
    const std::int64_t before = std::exchange(rows, rows + std::ssize(block.lines()));
    if (piece.is_whole_file() && before >> 16 != rows >> 16) context_.Progress("examining rows", rows, 0);
  }
  if (batch && batch->rows() > 0) findings.batches.push_back(batch->Finish());
  findings.rest = records->rest();
  if (!piece.is_whole_file()) piece.end = findings.rest.begin;
  findings.pieces.push_back({piece, rows});
  if (findings.first_empty_row == 0) findings.first_empty_row = records->first_empty_row();
}

// Nothing if it fails, or meets new keys, whose columns depend on those before them. The piece is then read
// again, with its true line numbers.
std::optional<Findings> Surveyor::Guess(std::int64_t begin, std::int64_t end, Findings findings) const try {
  const InputFile file = Prefetched({begin - 1, end + kSmallestPiece});
  const std::shared_ptr<arrow::Buffer> start =
      file.Read({begin - 1, std::min(kSmallestPiece, file.size() - begin + 1)});
  const std::size_t line_end = std::string_view(*start).find('\n');
  if (line_end == std::string_view::npos) return std::nullopt;
  const std::size_t width = findings.columns.size();
  Examine(file, {begin + static_cast<std::int64_t>(line_end), end, kUnknownLine}, findings);
  if (findings.columns.size() > width) return std::nullopt;
  return findings;
} catch (const std::exception&) {
  return std::nullopt;
}

// Before the first row, the header may be still to come.
bool Surveyor::IsRight(const Findings& guess) const {
  return guess.pieces[0].text.begin == found_.rest.begin &&
         std::ranges::any_of(found_.pieces, &ExaminedPiece::rows);
}

void Surveyor::Add(const Findings& guess) {
  const std::int64_t shift = found_.rest.line - kUnknownLine;
  for (std::size_t i = 0; i < guess.columns.size(); ++i)
    found_.columns[i].profile.Add(guess.columns[i].profile, shift);
  found_.pieces.emplace_back(guess.pieces[0]).text.line += shift;
  std::ranges::copy(guess.batches, std::back_inserter(found_.batches));
  found_.rest = guess.rest;
  found_.rest.line += shift;
  if (found_.first_empty_row == 0 && guess.first_empty_row != 0)
    found_.first_empty_row = guess.first_empty_row + shift;
}

}  // namespace lochan

#include "input/survey.h"

#include <arrow/buffer.h>
#include <algorithm>
#include <deque>
#include <future>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "storage/stores.h"

namespace lochan {
namespace {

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

bool IsReadExactly(const InputHints& hints, const std::string& name) {
  return hints.whole_file ||
         (hints.exact.contains(LooseName(name)) && hints.by_name.contains(LooseName(name)));
}

// pandas and R write row numbers in front of the columns, under no name.
bool IsRowIndex(const InputHints& hints, const std::vector<std::string>& names) {
  const auto is_target = [&](const std::string& name) {
    return hints.by_name.contains(LooseName(name)) ||
           std::ranges::contains(hints.star, LooseName(name),
                                 [](const Field& field) { return LooseName(field.name); });
  };
  return hints.whole_file && names.size() > std::max<std::size_t>(1, hints.star.size()) && names[0].empty() &&
         std::all_of(names.begin() + 1, names.end(), is_target);
}

struct Column {
  std::string name;
  ColumnProfile profile;
  ColumnProfile blank;  // The profile as it was before any cell.
};

// What the records of some pieces have shown.
struct Findings {
  bool has_unknown_nesting() const {
    return std::ranges::any_of(columns, &ColumnProfile::has_unknown_nesting, &Column::profile);
  }

  // The same columns, for other cells.
  Findings Blank() const {
    Findings blank{names};
    for (const Column& column : columns) blank.columns.push_back({column.name, column.blank, column.blank});
    return blank;
  }

  std::vector<std::string> names;
  std::vector<Column> columns;
  std::vector<SurveyedFile::Piece> pieces;
  TextPiece rest;
  std::int64_t first_empty_row = 0;
};

// Examines the pieces of a file side by side. Where a piece's first record starts is known only once the
// piece before it has been read, since a line can end inside quotes. So each piece is read from its first
// line start on, and read again if that proves wrong.
class Surveyor {
 public:
  Surveyor(const InputFile& file, const InputLayout& layout, const InputHints& hints, Conventions given,
           const Context& context)
      : file_(file), layout_(layout), hints_(hints), given_(given), context_(context) {}

  Findings Run(std::size_t width) {
    AddColumns(found_, layout_.names);
    const bool is_remote = AbilitiesOf(file_.path()).is_remote;
    const std::int64_t step =
        is_remote ? kLargestPiece : std::clamp(file_.size() / 32, kSmallestPiece, kLargestPiece);
    if (!layout_.can_split || file_.size() < 2 * step) {
      Examine(file_, {}, found_);
      return std::move(found_);
    }
    // The first piece is short, and settles the names of a JSON file's columns.
    Examine(file_, {0, kSmallestPiece}, found_);
    std::deque<std::future<std::optional<Findings>>> guesses;
    std::int64_t guessed_to = kSmallestPiece;
    for (std::int64_t begin = kSmallestPiece; begin < file_.size() && !found_.has_unknown_nesting();
         begin += step) {
      for (; guessed_to < file_.size() && guesses.size() < width; guessed_to += step)
        guesses.push_back(std::async(std::launch::async, &Surveyor::Guess, this, guessed_to,
                                     guessed_to + step, found_.Blank()));
      const std::optional<Findings> guess = guesses.front().get();
      guesses.pop_front();
      if (guess && IsRight(*guess)) {
        Add(*guess);
      } else if (const TextPiece piece{found_.rest.begin, begin + step, found_.rest.line};
                 piece.begin < std::min(piece.end, file_.size())) {
        Examine(Prefetched(piece), piece, found_);
      }
      context_.Progress("examining MiB", std::min(begin + step, file_.size()) >> 20, file_.size() >> 20);
    }
    return std::move(found_);
  }

 private:
  static constexpr std::int64_t kSmallestPiece = 256 << 10;
  static constexpr std::int64_t kLargestPiece = 8 << 20;
  // A guess counts its lines from here, which is below any header.
  static constexpr std::int64_t kUnknownLine = std::int64_t{1} << 40;

  InputFile Prefetched(TextPiece piece) const {
    InputFile file = file_;
    file.Preload({TextInput::FirstRead(file, piece)});
    return file;
  }

  // Adds a column for each of the names that has none yet.
  void AddColumns(Findings& findings, const std::vector<std::string>& names) const {
    std::set<std::string> taken;
    for (const Column& column : findings.columns) taken.insert(Lower(column.name));
    for (std::size_t position = findings.columns.size(); position < names.size(); ++position) {
      const std::optional<Field> target = TargetOf(hints_, names, position);
      const bool respell =
          hints_.whole_file && target && LooseName(target->name) == LooseName(names[position]);
      std::string base = names[position].empty() ? Format("column{}", position) : names[position];
      if (respell) base = target->name;
      std::string name = base;
      for (int repeat = 1; !taken.insert(Lower(name)).second; ++repeat) name = Format("{}_{}", base, repeat);
      // Between commas, a quoted 1,2 is more likely a list than a number, unless a number is wanted.
      Conventions conventions = given_;
      if (!target && given_.decimal_mark == 0 && layout_.delimiter == ',') conventions.decimal_mark = '.';
      const ColumnProfile blank(target.transform([](const Field& field) { return field.type; }),
                                IsReadExactly(hints_, name), conventions, layout_.delimiter == 0);
      findings.columns.push_back({name, blank, blank});
    }
    findings.names = names;
  }

  void Examine(InputFile file, TextPiece piece, Findings& findings) const {
    const std::unique_ptr<InputRecords> records = layout_.open(std::move(file), piece, findings.names);
    std::int64_t rows = 0;
    for (CellBlock block; !findings.has_unknown_nesting() && records->Next(block);) {
      context_.ThrowIfCancelled();
      if (findings.columns.size() < block.width()) AddColumns(findings, records->names());
      for (std::size_t i = 0; i < block.width(); ++i)
        findings.columns[i].profile.Add(block.column(i), block.lines());
      const std::int64_t before = std::exchange(rows, rows + std::ssize(block.lines()));
      if (piece.is_whole_file() && before >> 16 != rows >> 16) context_.Progress("examining rows", rows, 0);
    }
    findings.rest = records->rest();
    if (!piece.is_whole_file()) piece.end = findings.rest.begin;
    findings.pieces.push_back({piece, rows});
    if (findings.first_empty_row == 0) findings.first_empty_row = records->first_empty_row();
  }

  // Nothing if it fails, or meets new keys, whose columns depend on those before them. The piece is then read
  // again, with its true line numbers.
  std::optional<Findings> Guess(std::int64_t begin, std::int64_t end, Findings findings) const try {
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
  bool IsRight(const Findings& guess) const {
    return guess.pieces[0].text.begin == found_.rest.begin &&
           std::ranges::any_of(found_.pieces, &SurveyedFile::Piece::rows);
  }

  void Add(const Findings& guess) {
    const std::int64_t shift = found_.rest.line - kUnknownLine;
    for (std::size_t i = 0; i < guess.columns.size(); ++i)
      found_.columns[i].profile.Add(guess.columns[i].profile, shift);
    found_.pieces.emplace_back(guess.pieces[0]).text.line += shift;
    found_.rest = guess.rest;
    found_.rest.line += shift;
    if (found_.first_empty_row == 0 && guess.first_empty_row != 0)
      found_.first_empty_row = guess.first_empty_row + shift;
  }

  const InputFile& file_;
  const InputLayout& layout_;
  const InputHints& hints_;
  const Conventions given_;
  const Context& context_;
  Findings found_;
};

}  // namespace

std::optional<SurveyedFile> Survey(const InputFile& file, const InputLayout& layout, const InputHints& hints,
                                   Conventions given, std::size_t width, const Context& context) {
  Findings found = Surveyor(file, layout, hints, given, context).Run(width);
  if (found.has_unknown_nesting()) return std::nullopt;
  const std::string& path = file.path();
  const std::vector<Column>& columns = found.columns;
  if (found.first_empty_row != 0)
    context.Warn(
        Format("{} has empty rows, the first at line {}. They are skipped.", path, found.first_empty_row));

  // Settle the conventions for the file. Unless a column shows otherwise, the decimal mark is a point; but
  // between semicolons or tabs it stays unknown.
  Conventions known = given;
  for (const Column& column : columns) column.profile.AddEvidence(known);
  if (known.decimal_mark == 0 && layout.delimiter != ';' && layout.delimiter != '\t')
    known.decimal_mark = '.';

  const bool has_header = !std::ranges::all_of(found.names, &std::string::empty);
  std::vector<SurveyedColumn> result;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& [name, profile, blank] = columns[i];
    // Spreadsheets save the empty columns beside a table.
    if (has_header && found.names[i].empty() && !profile.has_values() && profile.null_words() == 0) continue;
    if (i == 0 && IsRowIndex(hints, found.names)) {
      context.Warn(Format("The unnamed first column of {} is taken for row numbers, and left out.", path));
      continue;
    }
    const ColumnReading& reading =
        result.emplace_back(name, i, profile.has_values(), profile.Decide(known, name), profile.spellings())
            .reading;
    if (!reading.problem.empty() && IsReadExactly(hints, name))
      Fail(ErrorCode::kInvalidArgument, "Cannot load {}: {}.", path, reading.problem);
    if (!reading.problem.empty())
      context.Warn(
          Format("{}: {}. The column is read as {}.", path, reading.problem, reading.type.ToString()));
    if (profile.null_words() > 0 && !reading.type.is_text()) {
      context.Warn(Format("Column '{}' of {} has {} such as NA or NULL, read as null.", name, path,
                          Counted(profile.null_words(), "cell")));
    }
  }
  return SurveyedFile{std::move(result), std::move(found.names), std::move(found.pieces)};
}

}  // namespace lochan

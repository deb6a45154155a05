#include "input/text_files.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "input/one_pass.h"
#include "input/text_rows.h"
#include "options/memory_shares.h"
#include "storage/path.h"
#include "storage/stores.h"

namespace lochan {
namespace {

// The type that holds the values of both.
DataType Widen(const DataType& a, const DataType& b) {
  using enum TypeKind;
  const auto are = [&](TypeKind x, TypeKind y) {
    return (a.kind == x && b.kind == y) || (a.kind == y && b.kind == x);
  };
  if (are(kDecimal, kDecimal) || are(kDecimal, kBigInt)) return {kDecimal, 38, std::max(a.scale, b.scale)};
  if (a.kind == b.kind) return a;
  if (are(kDouble, kBigInt) || are(kDouble, kDecimal)) return {kDouble};
  return are(kDate, kTimestamp) ? DataType{kTimestamp, 6} : DataType();
}

// What the files examined so far have in one column.
struct Gathered {
  FilesTable::Column column;
  bool has_values = false;
  CellSpellings spellings;
};

// Adds a file's columns to those of the files before it, by name.
void Merge(const std::vector<SurveyedColumn>& columns, std::vector<Gathered>& gathered,
           ColumnSources& sources) {
  for (const SurveyedColumn& column : columns) {
    auto own = std::ranges::find_if(
        gathered, [&](const Gathered& one) { return EqualsIgnoreCase(one.column.field.name, column.name); });
    if (own == gathered.end()) own = gathered.insert(own, Gathered{{{column.name, column.reading.type}}});
    DataType& type = own->column.field.type;
    if (column.has_values) type = own->has_values ? Widen(type, column.reading.type) : column.reading.type;
    own->has_values = own->has_values || column.has_values;
    ++own->column.files;
    own->spellings.Add(column.spellings);
    sources[own->column.field.name] = {column.position, column.reading.conventions};
  }
}

struct Examined {
  std::vector<FilesTable::Column> columns;
  std::vector<std::shared_ptr<const KnownFile>> files;
  std::int64_t rows = 0;
};

constexpr std::string_view kTextRemedy =
    "Correct the file, or read it with read_csv() or read_json() and their options.";

// Takes a file's warnings, so that they can be given in the order of the files.
struct ExaminedFile final : Listener {
  void OnWarning(std::string_view message) override { warnings.emplace_back(message); }

  std::vector<std::string> warnings;
  std::shared_ptr<KnownFile> known;
  std::optional<SurveyedFile> found;
};

// Changes the layout if the file's quotes only make sense with backslashes as escapes.
std::optional<SurveyedFile> SurveyEitherWay(TextFile& text, std::size_t width, const Context& context) {
  try {
    return Survey(text, width, context);
  } catch (const MalformedQuotes& first) {
    if (!text.layout.open_with_escapes) throw;
    text.layout.open = text.layout.open_with_escapes;
    try {
      return Survey(text, width, context);
    } catch (const MalformedQuotes&) {
      throw MalformedQuotes(first.what());
    }
  }
}

// How many pieces of text to read at a time.
int ThreadsFor(const FileInfo& file) {
  return AbilitiesOf(file.path).is_remote ? std::max(8, CoreCount()) : CoreCount() + 1;
}

TextFile OpenText(InputFile input, bool is_json, const Options& options, const InputHints& hints,
                  const WarningSink& warn) {
  input.Preload({TextInput::FirstRead(input, {})});
  InputLayout layout = is_json ? FindJsonLayout(input, options) : FindCsvLayout(input, options, hints, warn);
  return {std::move(input), std::move(layout), hints, Conventions::From(options)};
}

// Examines the files side by side. A large file's pieces are examined side by side too, on its share of the
// threads.
std::vector<ExaminedFile> ExamineEach(const std::vector<FileInfo>& files, bool is_json,
                                      const std::shared_ptr<Storage>& storage, const Options& options,
                                      const InputHints& hints, const Context& context) {
  std::int64_t bytes = 1;
  for (const FileInfo& file : files) bytes += file.size;
  const std::int64_t threads = ThreadsFor(files[0]);
  std::vector<ExaminedFile> examined(files.size());
  const auto examine = [&](std::size_t i) {
    Context own = context;
    if (files.size() > 1) own.listener = &examined[i];
    try {
      TextFile text = OpenText({storage, files[i]}, is_json, options, hints,
                               [&](const std::string& message) { own.Warn(message); });
      examined[i].found = SurveyEitherWay(text, 1 + threads * files[i].size / bytes, own);
      examined[i].known = std::make_shared<KnownFile>(std::move(text.layout));
    } catch (const std::exception&) {
      throw ReadError(files[i].path, kTextRemedy);
    }
  };
  if (files.size() == 1) {
    examine(0);
  } else {
    const bool are_small = std::ranges::max(files, {}, &FileInfo::size).size < (1 << 20);
    ForEach(context, are_small ? RequestWidth(files[0].path) : threads, files.size(), examine,
            "examining files");
  }
  return examined;
}

// The first pass. Each file may have conventions of its own. Nothing if DuckDB should read the files instead.
std::optional<Examined> Examine(const std::vector<FileInfo>& files, bool is_json,
                                const std::shared_ptr<Storage>& storage, const Options& options,
                                const InputHints& hints, const Context& context) {
  Examined examined;
  std::vector<Gathered> gathered;
  std::vector<ExaminedFile> each = ExamineEach(files, is_json, storage, options, hints, context);
  for (auto [file, one] : std::views::zip(files, each)) {
    for (const std::string& message : one.warnings) context.Warn(message);
    if (!one.found) return std::nullopt;
    for (const ExaminedPiece& piece : one.found->pieces) examined.rows += piece.rows;
    one.known->names = std::move(one.found->names);
    one.known->pieces = std::move(one.found->pieces);
    examined.files.push_back(one.known);
    const auto name = [](const Gathered& column) { return column.column.field.name; };
    const auto before = std::ranges::to<std::vector>(gathered | std::views::transform(name));
    Merge(one.found->columns, gathered, one.known->sources);
    if (!is_json && !before.empty() &&
        (gathered.size() != before.size() || one.found->columns.size() != before.size())) {
      Fail(ErrorCode::kCorrupt, "Cannot read {}: its columns are not those of {} ({}). {}", file.path,
           files[0].path, JoinSome(before, 12), kTextRemedy);
    }
  }
  if (gathered.empty())
    Fail(ErrorCode::kCorrupt, "Cannot read {}: it has no rows, so its columns cannot be told.",
         files[0].path);
  for (Gathered& one : gathered) {
    one.column.text = one.spellings.FactsFor(one.column.field.type);
    examined.columns.push_back(std::move(one.column));
  }
  return examined;
}

// Null if the file is to be read twice.
std::shared_ptr<const FilesTable> TryOnePass(const std::string& pattern, bool is_json, const FileInfo& file,
                                             const std::shared_ptr<Storage>& storage, const Options& options,
                                             const InputHints& hints) try {
  constexpr std::int64_t kLeastBytes = 8 << 20;
  constexpr std::int64_t kUsualPieceBytes = 12 << 20;  // Each thread holds the rows of one.
  if (!hints.guess || file.size < kLeastBytes) return nullptr;
  std::vector<std::string> warnings;
  TextFile text = OpenText({storage, file}, is_json, options, hints,
                           [&](const std::string& message) { warnings.push_back(message); });
  return OpenInOnePass(
      pattern, file, std::move(text), std::move(warnings),
      std::clamp<std::int64_t>(MemoryShares(options).read_ahead / kUsualPieceBytes, 1, ThreadsFor(file)));
} catch (const std::exception&) {
  throw ReadError(file.path, kTextRemedy);
}

}  // namespace

std::shared_ptr<const FilesTable> OpenTextFiles(const std::string& pattern, bool is_json,
                                                std::vector<FileInfo> files,
                                                const std::shared_ptr<Storage>& storage,
                                                const Options& options, InputHints hints,
                                                const Context& context) {
  for (const auto& [of_pattern, name] : hints.as_text) {
    if (of_pattern == pattern) hints.by_name[name] = {name};
  }
  // A file that is named exactly, not by a pattern, gets no keys from its directories, as its user would
  // expect.
  const bool is_named_exactly = files[0].path == NormalizeLocation(pattern);
  if (is_named_exactly && files.size() == 1) {
    if (auto table = TryOnePass(pattern, is_json, files[0], storage, options, hints)) return table;
  }
  PathKeys keys = is_named_exactly ? PathKeys() : PathKeys::Find(pattern, files, storage, context);
  std::optional<Examined> examined = Examine(files, is_json, storage, options, hints, context);
  if (!examined) return nullptr;
  const auto open = [known = std::move(examined->files), storage, files](
                        std::size_t index, std::shared_ptr<const ReadRequest> request,
                        const BoundsTest& /*test*/) {
    return ReadKnownFile(known[index], InputFile(storage, files[index]), std::move(request));
  };
  return std::make_shared<FilesTable>(pattern, std::move(files), std::move(examined->columns),
                                      std::move(keys), examined->rows, open);
}

}  // namespace lochan

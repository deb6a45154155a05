#include "input/text_files.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "input/text_rows.h"
#include "storage/path.h"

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
           std::map<std::string, ColumnSource>& sources) {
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

// The first pass. Each file may have conventions of its own. Nothing if DuckDB should read the files instead.
std::optional<Examined> Examine(const std::vector<FileInfo>& files, bool is_json,
                                const std::shared_ptr<Storage>& storage, const Options& options,
                                const InputHints& hints, const Context& context) {
  Examined examined;
  std::vector<Gathered> gathered;
  for (const FileInfo& file : files) {
    try {
      InputFile input(storage, file);
      input.Preload({TextInput::FirstRead(input, {})});
      const auto known = std::make_shared<KnownFile>(
          is_json ? FindJsonLayout(input, options)
                  : FindCsvLayout(input, options, hints,
                                  [&](const std::string& message) { context.Warn(message); }));
      std::optional<SurveyedFile> found =
          Survey(input, known->layout, hints, Conventions::From(options), context);
      if (!found) return std::nullopt;
      for (const SurveyedFile::Piece& piece : found->pieces) examined.rows += piece.rows;
      known->names = std::move(found->names);
      known->pieces = std::move(found->pieces);
      examined.files.push_back(known);
      const auto name = [](const Gathered& one) { return one.column.field.name; };
      const auto before = std::ranges::to<std::vector>(gathered | std::views::transform(name));
      Merge(found->columns, gathered, known->sources);
      if (!is_json && !before.empty() &&
          (gathered.size() != before.size() || found->columns.size() != before.size()))
        Fail(ErrorCode::kCorrupt, "its columns are not those of {} ({})", files[0].path,
             JoinSome(before, 12));
    } catch (const std::exception&) {
      throw ReadError(file.path,
                      "Correct the file, or read it with read_csv() or read_json() and their options.");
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
  PathKeys keys = files[0].path == NormalizeLocation(pattern)
                      ? PathKeys()
                      : PathKeys::Find(pattern, files, storage, context);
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

#include "input/text_files.h"

#include <arrow/api.h>

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "format/text/json_values.h"
#include "format/text/record_source.h"
#include "input/survey.h"
#include "storage/path.h"

namespace lochan {
namespace {

// How one file holds one of the table's columns.
struct Source {
  std::size_t position = SIZE_MAX;  // Among the file's own columns; past their end if it lacks this one.
  Conventions conventions;
};

// All that both passes share.
struct Input {
  std::unique_ptr<InputRecords> Open(const InputFile& file, const WarningSink& warn) const {
    return is_json ? OpenJsonInput(file, options) : OpenCsvInput(file, options, hints, warn);
  }

  bool is_json;
  std::shared_ptr<Storage> storage;
  Options options;
  InputHints hints;
  std::vector<std::map<std::string, Source>> sources;  // By file, then by the column's name.
};

class InputSource final : public RecordSource {
 public:
  InputSource(const Input& input, std::size_t index, const InputFile& file,
              std::shared_ptr<const ReadRequest> wanted)
      : RecordSource(std::move(wanted), file.path(), Leniency::kFail, ""),
        input_(input),
        records_(input.Open(file, {})) {
    for (const Field& field : request().fields) {
      const auto found = input.sources[index].find(field.name);
      sources_.push_back(found != input.sources[index].end() ? found->second : Source());
    }
  }

 private:
  bool ReadRecord() override {
    if (!records_->Next()) return false;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < request().projection.size(); ++i) {
      const int field = request().projection[i];
      const DataType& type = request().fields[field].type;
      const auto [position, conventions] = sources_[field];
      const JsonNode* cell = position < records_->names().size() ? records_->cell(position) : nullptr;
      if (cell != nullptr && cell->kind == JsonNode::Kind::kString && !type.is_text() &&
          (Trim(cell->text).empty() || (!input_.is_json && IsNullWord(Trim(cell->text))))) {
        cell = nullptr;
      }
      if (const std::string problem = TryAppendJson(cell, type, conventions, builder(i)); !problem.empty()) {
        Malformed(records_->line(), field, problem);
      }
      bytes += cell != nullptr ? cell->text.size() : 0;
    }
    EndRow(bytes);
    return true;
  }

  const Input& input_;
  std::vector<Source> sources_;
  std::unique_ptr<InputRecords> records_;
};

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
void Merge(const std::vector<SurveyedColumn>& columns, std::vector<Gathered>& gathered, Input& input) {
  auto& sources = input.sources.emplace_back();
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

// The first pass. Each file may have conventions of its own. Nothing if DuckDB should read the files instead.
std::optional<std::vector<FilesTable::Column>> Examine(Input& input, const std::vector<FileInfo>& files,
                                                       std::int64_t& rows, const Context& context) {
  std::vector<Gathered> gathered;
  for (const FileInfo& file : files) {
    try {
      const std::unique_ptr<InputRecords> records =
          input.Open({input.storage, file}, [&](const std::string& message) { context.Warn(message); });
      const std::optional<std::vector<SurveyedColumn>> columns =
          Survey(*records, file.path, input.hints, Conventions::From(input.options), context, rows);
      if (!columns) return std::nullopt;
      const auto name = [](const Gathered& one) { return one.column.field.name; };
      const auto before = std::ranges::to<std::vector>(gathered | std::views::transform(name));
      Merge(*columns, gathered, input);
      if (!input.is_json && !before.empty() &&
          (gathered.size() != before.size() || columns->size() != before.size()))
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
  std::vector<FilesTable::Column> columns;
  for (Gathered& one : gathered) {
    one.column.text = one.spellings.FactsFor(one.column.field.type);
    columns.push_back(std::move(one.column));
  }
  return columns;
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
  const auto input = std::make_shared<Input>(is_json, storage, options, std::move(hints));
  std::int64_t rows = 0;
  std::optional<std::vector<FilesTable::Column>> columns = Examine(*input, files, rows, context);
  if (!columns) return nullptr;
  const auto open = [input, files](std::size_t index, std::shared_ptr<const ReadRequest> request,
                                   const BoundsTest& /*test*/) {
    return ReadWhole({input->storage, files[index]},
                     [input, index, request = std::move(request)](const InputFile& whole) {
                       return std::make_unique<InputSource>(*input, index, whole, request);
                     });
  };
  return std::make_shared<FilesTable>(pattern, std::move(files), std::move(*columns), std::move(keys), rows,
                                      open);
}

}  // namespace lochan

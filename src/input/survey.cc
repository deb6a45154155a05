#include "input/survey.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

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

}  // namespace

std::optional<SurveyedFile> Conclude(const TextFile& text, const Findings& found, const WarningSink& warn) {
  if (found.has_unknown_nesting()) return std::nullopt;
  const auto& [file, layout, hints, given] = text;
  const std::string& path = file.path();
  const std::vector<Findings::Column>& columns = found.columns;
  if (found.first_empty_row != 0)
    warn(Format("{} has empty rows, the first at line {}. They are skipped.", path, found.first_empty_row));

  // Settle the conventions for the file. Unless a column shows otherwise, the decimal mark is a point; but
  // between semicolons or tabs it stays unknown.
  Conventions known = given;
  for (const Findings::Column& column : columns) column.profile.AddEvidence(known);
  if (known.decimal_mark == 0 && layout.delimiter != ';' && layout.delimiter != '\t')
    known.decimal_mark = '.';

  const bool has_header = !std::ranges::all_of(found.names, &std::string::empty);
  std::vector<SurveyedColumn> result;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& [name, profile, blank] = columns[i];
    // Spreadsheets save the empty columns beside a table.
    if (has_header && found.names[i].empty() && !profile.has_values() && profile.null_words() == 0) continue;
    if (i == 0 && IsRowIndex(hints, found.names)) {
      warn(Format("The unnamed first column of {} is taken for row numbers, and left out.", path));
      continue;
    }
    const ColumnReading& reading =
        result.emplace_back(name, i, profile.has_values(), profile.Decide(known, name), profile.spellings())
            .reading;
    if (!reading.problem.empty() && hints.IsReadExactly(name))
      Fail(ErrorCode::kInvalidArgument, "Cannot load {}: {}.", path, reading.problem);
    if (!reading.problem.empty())
      warn(Format("{}: {}. The column is read as {}.", path, reading.problem, reading.type.ToString()));
    if (profile.null_words() > 0 && !reading.type.is_text()) {
      warn(Format("Column '{}' of {} has {} such as NA or NULL, read as null.", name, path,
                  Counted(profile.null_words(), "cell")));
    }
  }
  return SurveyedFile{std::move(result), found.names};
}

std::optional<SurveyedFile> Survey(const TextFile& text, std::size_t width, const Context& context) {
  Surveyor surveyor(text, width, context);
  while (surveyor.Step()) {
  }
  std::optional<SurveyedFile> result =
      Conclude(text, surveyor.found(), [&](const std::string& message) { context.Warn(message); });
  if (result) result->pieces = std::move(surveyor.found().pieces);
  return result;
}

}  // namespace lochan

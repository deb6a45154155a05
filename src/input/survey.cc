#include "input/survey.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"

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
};

// Adds a column for each of the file's names that has none yet.
void AddColumns(const InputRecords& records, const InputHints& hints, Conventions given,
                std::vector<Column>& columns) {
  const std::vector<std::string>& names = records.names();
  std::set<std::string> taken;
  for (const Column& column : columns) taken.insert(Lower(column.name));
  for (std::size_t position = columns.size(); position < names.size(); ++position) {
    const std::optional<Field> target = TargetOf(hints, names, position);
    const bool respell = hints.whole_file && target && LooseName(target->name) == LooseName(names[position]);
    std::string base = names[position].empty() ? Format("column{}", position) : names[position];
    if (respell) base = target->name;
    std::string name = base;
    for (int repeat = 1; !taken.insert(Lower(name)).second; ++repeat) name = Format("{}_{}", base, repeat);
    // Between commas, a quoted 1,2 is more likely a list than a number, unless a number is wanted.
    Conventions conventions = given;
    if (!target && given.decimal_mark == 0 && records.delimiter() == ',') conventions.decimal_mark = '.';
    columns.push_back({name,
                       {target.transform([](const Field& field) { return field.type; }),
                        IsReadExactly(hints, name), conventions, records.delimiter() == 0}});
  }
}

}  // namespace

std::optional<std::vector<SurveyedColumn>> Survey(InputRecords& records, const std::string& path,
                                                  const InputHints& hints, Conventions given,
                                                  const Context& context, std::int64_t& rows) {
  std::vector<Column> columns;
  AddColumns(records, hints, given, columns);
  while (records.Next()) {
    if (columns.size() < records.names().size()) AddColumns(records, hints, given, columns);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (const JsonNode* cell = records.cell(i)) columns[i].profile.Add(*cell, records.line());
      if (columns[i].profile.has_unknown_nesting()) return std::nullopt;
    }
    if (++rows % 16384 != 0) continue;
    context.ThrowIfCancelled();
    context.Progress("examining rows", rows, 0);
  }

  // Settle the conventions for the file. Unless a column shows otherwise, the decimal mark is a point; but
  // between semicolons or tabs it stays unknown.
  Conventions known = given;
  for (const Column& column : columns) column.profile.AddEvidence(known);
  if (known.decimal_mark == 0 && records.delimiter() != ';' && records.delimiter() != '\t')
    known.decimal_mark = '.';

  const bool has_header = !std::ranges::all_of(records.names(), &std::string::empty);
  std::vector<SurveyedColumn> result;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& [name, profile] = columns[i];
    // Spreadsheets save the empty columns beside a table.
    if (has_header && records.names()[i].empty() && !profile.has_values() && profile.null_words() == 0)
      continue;
    if (i == 0 && IsRowIndex(hints, records.names())) {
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
  return result;
}

}  // namespace lochan

#include "table/directory/adopt/conventions.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/text/line_format.h"
#include "storage/path.h"
#include "table/directory/adopt/find_dialect.h"
#include "table/files/null_directories.h"

namespace lochan {
namespace {

constexpr std::size_t kSample = 16;  // Of text files.

bool HasName(const PartitionDirectory& directory, std::string_view name) {
  return std::ranges::any_of(Split(directory.name, '/'),
                             [&](std::string_view term) { return term.substr(term.find('=') + 1) == name; });
}

std::string NameOfNull(const DirectoryTable& table, const std::vector<PartitionDirectory>& found) {
  const auto is_used = [&](std::string_view name) {
    return std::ranges::any_of(found,
                               [&](const PartitionDirectory& directory) { return HasName(directory, name); });
  };
  std::vector<FileInfo> under_text;
  for (const PartitionDirectory& directory : found) {
    if (std::ranges::contains(directory.values, Value(std::string(kDuckDbNull))))
      under_text.insert(under_text.end(), directory.files.begin(), directory.files.end());
  }
  if (StandForNull(table.storage(), under_text, is_used(kHiveNull), table.context())) {
    table.context().Warn(
        Format("Directories named NULL hold DuckDB's files, so they are read as the null partition. If they "
               "mean the text 'NULL', set '{}' yourself.",
               option::kDefaultPartitionName.key));
    return std::string(kDuckDbNull);
  }
  const std::string_view paimons = option::kDefaultPartitionName.default_value;
  if (is_used(paimons)) return std::string(paimons);
  // Under a key that is not text, NULL can only be null. A text key must stay free to have that value.
  const bool has_text_key = std::ranges::any_of(table.names().keys(), &DataType::is_text, &Field::type);
  return std::string(is_used(kDuckDbNull) && !is_used(kHiveNull) && !has_text_key ? kDuckDbNull : kHiveNull);
}

// The signs of how a file's first records escape quotes. Each is the first line with that sign, or 0.
struct Escapes {
  std::int64_t backslash = 0;  // Before a quote, where RFC 4180 makes no sense of the record.
  std::int64_t rfc_4180 = 0;   // A doubled quote.
  std::int64_t doubtful = 0;   // Two backslashes in quotes.
};

CsvRecords RecordsOf(const DirectoryTable& table, const FileInfo& file, char delimiter) {
  const char quote = CharacterOf(table.options(), option::kCsvQuote);
  return {{{table.storage(), file}, TextEncoding::From(table.options(), option::kTextEncoding)},
          {delimiter, quote, quote, false}};
}

// The delimiter that splits a file's header into the table's columns; or 0.
char DelimiterOfHeader(const DirectoryTable& table, const FileInfo& file) try {
  const auto is_column = [&](const CsvField& name) {
    return FindField(table.schema().fields, Trim(name.text)) >= 0;
  };
  for (const char delimiter : std::string_view(",;\t|")) {
    CsvRecords records = RecordsOf(table, file, delimiter);
    if (records.Next() && std::ranges::count_if(records.fields(), is_column) > 1) return delimiter;
  }
  return 0;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kUnsupported) throw;
  return 0;
}

// If all the sampled files have the same delimiter, new files get it too.
void ChooseDelimiter(const DirectoryTable& table, const std::vector<FileInfo>& files, Options& options) {
  if (files.empty() || options.Has(option::kCsvDelimiter) || !options.Flag(option::kCsvHeader)) return;
  const std::vector<FileInfo> sample = SpreadOver(files, kSample);
  std::string found(sample.size(), '\0');
  ForEach(table.context(), kSample, sample.size(),
          [&](std::size_t i) { found[i] = DelimiterOfHeader(table, sample[i]); });
  if (found[0] != 0 && found[0] != ',' && found.find_first_not_of(found[0]) == std::string::npos)
    options.Set(option::kCsvDelimiter.key, found.substr(0, 1));
}

Escapes FindEscapes(const DirectoryTable& table, const FileInfo& file, char delimiter) {
  constexpr int kSampleRecords = 10'000;
  const char quote = CharacterOf(table.options(), option::kCsvQuote);
  Escapes found;
  try {
    CsvRecords records = RecordsOf(table, file, delimiter);
    for (int count = 0; count < kSampleRecords && records.Next(); ++count) {
      const bool has_escaped_quote = records.raw().contains(std::string{'\\', quote});
      if (!records.problem().empty() && has_escaped_quote) return {.backslash = records.line()};
      for (const CsvField& field : records.fields()) {
        if (found.doubtful == 0 && field.quoted && field.text.contains("\\\\"))
          found.doubtful = records.line();
        if (found.rfc_4180 == 0 && field.quoted && !has_escaped_quote && field.text.contains(quote))
          found.rfc_4180 = records.line();
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kUnsupported) throw;
  }
  return found;
}

std::string EscapeOf(const DirectoryTable& table, const std::vector<FileInfo>& files, char delimiter) {
  const std::vector<FileInfo> sample = SpreadOver(files, kSample);
  std::vector<Escapes> found(sample.size());
  ForEach(table.context(), kSample, sample.size(),
          [&](std::size_t i) { found[i] = FindEscapes(table, sample[i], delimiter); });
  const auto first_with = [&](std::int64_t Escapes::* sign) -> std::string {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      if (found[i].*sign > 0) return Format("line {} of {}", found[i].*sign, sample[i].path);
    }
    return "";
  };
  const std::string quote(1, CharacterOf(table.options(), option::kCsvQuote));
  const auto refuse = [&](const std::string& why) {
    Fail(ErrorCode::kInvalidArgument,
         "The files do not settle how quotes are escaped: {}. Set '{}' to '\\' if Spark or Java Paimon wrote "
         "them, or else to {}.",
         why, option::kCsvEscape.key, QuoteString(quote));
  };
  const std::string backslash = first_with(&Escapes::backslash);
  const std::string doubled = first_with(&Escapes::rfc_4180);
  if (!backslash.empty() && !doubled.empty())
    refuse(Format("{} has a backslash before one, and {} doubles one", backslash, doubled));
  if (!backslash.empty()) return "\\";
  if (const std::string doubtful = first_with(&Escapes::doubtful); !doubtful.empty())
    refuse(doubtful + " has two backslashes in quotes, which could stand for one or for two");
  return doubled.empty() && std::ranges::any_of(sample, IsNamedBySpark, &FileInfo::path) ? "\\" : quote;
}

}  // namespace

CsvRecords RecordsOf(const DirectoryTable& table, const FileInfo& file) {
  return RecordsOf(table, file, CharacterOf(table.options(), option::kCsvDelimiter));
}

void ChooseConventions(const DirectoryTable& table, const std::vector<PartitionDirectory>& found,
                       Options& options) {
  std::vector<FileInfo> files;
  for (const PartitionDirectory& directory : found)
    files.insert(files.end(), directory.files.begin(), directory.files.end());
  if (!options.Has(option::kDefaultPartitionName) && table.names().depth() > 0) {
    if (const std::string name = NameOfNull(table, found);
        name != option::kDefaultPartitionName.default_value)
      options.Set(option::kDefaultPartitionName.key, name);
  }
  if (const std::string zone = FindPartitionTimeZone(table, files); !zone.empty())
    options.Set(option::kPartitionTimeZone.key, zone);
  if (table.format()->name() == "csv") ChooseDelimiter(table, files, options);
  if (table.format()->name() == "csv" && !options.Has(option::kCsvEscape) &&
      CharacterOf(options, option::kCsvQuote) != '\0')
    options.Set(option::kCsvEscape.key, EscapeOf(table, files, CharacterOf(options, option::kCsvDelimiter)));
  if (!options.Has(option::kDialect)) {
    if (const std::optional<Dialect> dialect = FindDialect(table, files))
      options.Set(option::kDialect.key, dialect->ToText());
  }
  const Dialect dialect = Dialect::From(options);
  if (table.format()->name() == "orc" && HasInstants(table.schema().fields) && dialect.writer.empty() &&
      !options.Has(option::kShiftedOrcInstants))
    options.Set(option::kShiftedOrcInstants.key, "false");
  for (const Field& column : table.DataFields()) {
    if (!dialect.HasUtcClockIn(column) || table.format()->name() == "orc") continue;
    table.context().Warn(
        Format("The files have instants in column '{}', so its TIMESTAMP shows the time in UTC. Declare it "
               "as TIMESTAMP_LTZ to see them in the session's zone.",
               column.name));
  }
}

}  // namespace lochan

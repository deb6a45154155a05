#include "catalog/hive/file_layout.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/projection.h"
#include "format/text/line_format.h"
#include "options/option_list.h"

namespace lochan::hive {
namespace {

constexpr Classes kParquetClasses = {"org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
                                     "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
                                     "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"};
constexpr Classes kOrcClasses = {"org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
                                 "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
                                 "org.apache.hadoop.hive.ql.io.orc.OrcSerde"};
constexpr Classes kJsonClasses = {kTextClasses.input, kTextClasses.output,
                                  "org.apache.hive.hcatalog.data.JsonSerDe"};

// The JSON serde that Athena and Glue's crawlers choose.
constexpr std::string_view kOpenXSerde = "org.openx.data.jsonserde.JsonSerDe";

// Java Paimon refuses an escape character that equals the quote. With an escape character that never occurs
// in text, it reads RFC 4180 correctly.
constexpr const char* kNoEscape = "\x10";
constexpr const char* kDelimiter = "field.delim";
constexpr const char* kOlderDelimiter = "serialization.format";
constexpr const char* kNullText = "serialization.null.format";
constexpr const char* kHeaderLines = "skip.header.line.count";

// Parameters that lochan cannot honour, each with the only value that is safe to ignore.
constexpr auto kUnsupportedParameters = std::to_array<std::pair<const char*, std::string_view>>(
    {{"skip.footer.line.count", "0"},
     {"escape.delim", ""},
     {"line.delim", "\n"},
     {"textinputformat.record.delimiter", "\n"},
     {"serialization.encoding", "utf-8"},
     {"serialization.escape.crlf", "false"},
     {"serialization.last.column.takes.rest", "false"},
     {"hive.serialization.decode.binary.as.base64", "true"},
     {"timestamp.formats", ""},
     {"parquet.column.index.access", "false"},
     {"orc.force.positional.evolution", "false"}});

// The table's and the serde's parameters together. As in Hive, the table's take precedence.
TextMap AllParameters(const Thrift& table) {
  TextMap all = table[table_field::kParameters].map();
  all.merge(table[table_field::kStorage][storage_field::kSerde][serde_field::kParameters].map());
  return all;
}

// Hive reads a numeric delimiter as a character code.
char DelimiterOf(const TextMap& parameters) {
  auto found = parameters.find(kDelimiter);
  if (found == parameters.end()) found = parameters.find(kOlderDelimiter);
  if (found == parameters.end() || found->second.empty()) return '\x01';
  return static_cast<char>(ParseNumber<std::int8_t>(found->second).value_or(found->second[0]));
}

std::string Spelled(char c) {
  if (c >= ' ' && c <= '~') return std::string(1, c);
  if (c == '\t') return "\\t";
  return Format("\\u{:04x}", static_cast<unsigned char>(c));
}

// The options whose default in Hive differs from lochan's. Empty for a table that lochan or Paimon made.
std::vector<std::pair<const OptionInfo*, std::string_view>> HiveDefaults(const Thrift& table,
                                                                         std::string_view format) {
  if (table[table_field::kParameters].map()["type"] == "format-table") return {};
  std::vector<std::pair<const OptionInfo*, std::string_view>> defaults;
  if (!table[table_field::kPartitionKeys].items().empty()) {
    // Spark finds the partitions of its own tables by listing directories, unless the table names the catalog
    // as its partition provider.
    TextMap parameters = table[table_field::kParameters].map();
    const std::string provider = Lower(parameters["spark.sql.sources.provider"]);
    const bool listed =
        !provider.empty() && provider != "hive" && parameters["spark.sql.partitionProvider"] != "catalog";
    defaults = {{&option::kManagedPartitions, listed ? "false" : "true"},
                {&option::kDefaultPartitionName, kNullPartition},
                {&option::kLegacyPartitionNames, "false"}};
  }
  if (format == "csv") {
    defaults.insert(defaults.end(), {{&option::kCsvDelimiter, "\\u0001"},
                                     {&option::kCsvQuote, "\\u0000"},
                                     {&option::kCsvNullLiteral, "\\N"}});
  }
  return defaults;
}

// Whether a table parameter is one of lochan's options for this format. In a table that Hive made, a short
// alias such as `mode` does not count, since it probably belongs to another tool.
bool IsOption(const std::string& key, std::string_view value, std::string_view format, bool from_hive) {
  const OptionInfo* option = LookUpOption(key);
  if (option == nullptr || IsPaimonOption(*option) || (from_hive && option->key != key) ||
      option == &option::kType || option == &option::kFileFormat ||
      (option->scope != OptionScope::kLayout && option->scope != OptionScope::kTable))
    return false;
  const std::string_view owner = option->key.substr(0, option->key.find('.'));
  if (owner != format && std::ranges::contains(Split(option::kFileFormat.choices, ' '), owner)) return false;
  // A codec that lochan lacks is ignored, since new files need not use it.
  return (option != &option::kParquetCompression && option != &option::kOrcCompression) ||
         std::ranges::contains(Split(option->choices, ' '), Lower(value));
}

// Where Hive's delimiter, null text or header setting differs from the CSV options, Hive's wins.
void FollowTextParameters(const TextMap& all, Options& options) {
  const char delimiter = DelimiterOf(all);
  if ((all.contains(kDelimiter) || all.contains(kOlderDelimiter)) &&
      delimiter != CharacterOf(options, option::kCsvDelimiter))
    options.Set(option::kCsvDelimiter.key, Spelled(delimiter));
  if (all.contains(kNullText) && all.at(kNullText) != options.Text(option::kCsvNullLiteral))
    options.Set(option::kCsvNullLiteral.key, all.at(kNullText));
  if (all.contains(kHeaderLines) && (all.at(kHeaderLines) == "1") != options.Flag(option::kCsvHeader))
    options.Set(option::kCsvHeader.key, all.at(kHeaderLines) == "1" ? "true" : "false");
}

// Refuses parameters with which Hive would read the files differently from lochan.
void CheckParameters(const TextMap& all, std::string_view format) {
  const auto refuse = [&](std::string_view key) {
    Fail(ErrorCode::kUnsupported, "'{}' = {}", key, Excerpt(all.find(key)->second));
  };
  const bool is_text = ClassesOf(format).input == kTextClasses.input;
  for (const auto& [key, harmless] : kUnsupportedParameters) {
    const bool is_for_text =
        !std::string_view(key).starts_with("parquet.") && !std::string_view(key).starts_with("orc.");
    if (is_text == is_for_text && all.contains(key) && Lower(all.at(key)) != harmless) refuse(key);
  }
  if (is_text && all.contains(kHeaderLines) && all.at(kHeaderLines) != "0" &&
      (all.at(kHeaderLines) != "1" || format != "csv"))
    refuse(kHeaderLines);
  if (format == "csv" && static_cast<unsigned char>(DelimiterOf(all)) >= 0x80)
    refuse(all.contains(kDelimiter) ? kDelimiter : kOlderDelimiter);
}

void CheckOpenXParameters(const TextMap& all) {
  for (const auto& [key, value] : all) {
    const bool is_on = EqualsIgnoreCase(value, "true");
    if (key.starts_with("mapping.") || (key == "case.insensitive" && !is_on) ||
        (is_on && (key == "dots.in.keys" || key == "ignore.malformed.json")))
      Fail(ErrorCode::kUnsupported, "{} = {}", Excerpt(key), Excerpt(value));
  }
}

}  // namespace

void SetClasses(const Classes& classes, Thrift& storage) {
  storage.Set(storage_field::kInputFormat, Thrift::Text(classes.input));
  storage.Set(storage_field::kOutputFormat, Thrift::Text(classes.output));
  storage.Edit(storage_field::kSerde).Set(serde_field::kLibrary, Thrift::Text(classes.serde));
}

const Classes& ClassesOf(std::string_view format) {
  if (format == "parquet") return kParquetClasses;
  if (format == "orc") return kOrcClasses;
  if (format == "json") return kJsonClasses;
  return kTextClasses;
}

std::string FormatOf(const Thrift& table) {
  const Thrift& storage = table[table_field::kStorage];
  const std::string& input = storage[storage_field::kInputFormat].text();
  std::string_view serde = storage[storage_field::kSerde][serde_field::kLibrary].text();
  TextMap all = AllParameters(table);
  if (serde == kOpenXSerde) CheckOpenXParameters(all);
  if (serde == kOpenXSerde || serde == "org.apache.hadoop.hive.serde2.JsonSerDe") serde = kJsonClasses.serde;
  for (const char* key : {"storage_handler", "spark.sql.sources.provider"}) {
    if (all.contains(key) && !std::ranges::contains(Split("parquet orc hive", ' '), Lower(all[key])))
      Fail(ErrorCode::kUnsupported, "'{}' = {}", key, Excerpt(all[key]));
  }
  for (const std::string_view format : Split("parquet orc json csv", ' ')) {
    if (serde != ClassesOf(format).serde) continue;
    if (input != ClassesOf(format).input)
      Fail(ErrorCode::kUnsupported, "the input format {}", QuoteString(input));
    const std::string_view found =
        format == "csv" && EqualsIgnoreCase(all["table_type"], "text") ? "text" : format;
    CheckParameters(all, found);
    return std::string(found);
  }
  Fail(ErrorCode::kUnsupported, "the serde {}", QuoteString(serde));
}

Options OptionsOf(const Thrift& table, const std::string& format, const Options& stored) {
  TextMap parameters = table[table_field::kParameters].map();
  const bool from_hive = parameters["type"] != "format-table";
  Options::Map values;
  for (const auto& [key, value] : parameters) {
    if (stored.values().contains(key) || IsOption(key, value, format, from_hive)) values.emplace(key, value);
  }
  Options options(std::move(values));
  options.Set(option::kType.key, "format-table");
  options.Set(option::kFileFormat.key, format);
  if (options.Text(option::kCsvEscape) == kNoEscape)
    options.Set(option::kCsvEscape.key, options.Text(option::kCsvQuote));
  if (!options.Has(option::kManagedPartitions) && stored.Is(option::kManagedPartitions, "true"))
    options.Set(option::kManagedPartitions.key, "true");
  for (const auto& [option, value] : HiveDefaults(table, format)) {
    if (!options.Has(*option)) options.Set(option->key, value);
  }
  if (HasProjection(table)) FollowProjection(table, options);
  if (format == "csv") FollowTextParameters(AllParameters(table), options);
  return options;
}

void StoreOptions(const Options& before, const Options& after, Thrift& table) {
  const std::string format = after.Text(option::kFileFormat);
  TextMap parameters = table[table_field::kParameters].map();
  for (const auto& [key, value] : before.values()) {
    if (!after.values().contains(key)) parameters.erase(key);
  }
  for (const auto& [key, value] : after.values()) {
    if (!before.values().contains(key) || before.values().at(key) != value) parameters[key] = value;
  }

  if (after.Text(option::kCsvEscape) == after.Text(option::kCsvQuote))
    parameters[std::string(option::kCsvEscape.key)] = kNoEscape;
  // Java Paimon refuses a directory table with this parameter, so only the stored schema has it.
  if (after.Flag(option::kManagedPartitions)) parameters.erase(std::string(option::kManagedPartitions.key));
  if (parameters.contains("type") && after.Is(option::kType, parameters["type"]))
    parameters["type"] = "format-table";
  table.Set(table_field::kParameters, Thrift::Map(parameters));
  for (const auto& [option, value] : HiveDefaults(table, format)) {
    // Store lochan's default, or OptionsOf() would apply Hive's.
    if (!after.Has(*option)) parameters[std::string(option->key)] = option->default_value;
  }
  if (format == "text") parameters["table_type"] = "TEXT";

  // Express the CSV options in Hive's own parameters too.
  Thrift& serde = table.Edit(table_field::kStorage).Edit(storage_field::kSerde);
  TextMap own = serde[serde_field::kParameters].map();
  const auto set = [&](const char* key, const std::string& value) {
    if (parameters.contains(key)) {
      parameters[key] = value;
    } else {
      own[key] = value;
    }
  };
  if (format == "csv") {
    const char delimiter = CharacterOf(after, option::kCsvDelimiter);
    set(kDelimiter, IsDigit(delimiter) ? std::to_string(delimiter) : std::string(1, delimiter));
    set(kNullText, after.Text(option::kCsvNullLiteral));
    own.erase(kHeaderLines);
    parameters.erase(kHeaderLines);
    if (after.Flag(option::kCsvHeader)) parameters[kHeaderLines] = "1";
  }
  serde.Set(serde_field::kParameters, Thrift::Map(own));
  table.Set(table_field::kParameters, Thrift::Map(parameters));
}

bool IsReadAlike(const Thrift& partition, const Thrift& table) {
  const Thrift& ours = partition[storage_field::kSerde];
  const Thrift& theirs = table[storage_field::kSerde];
  const std::string& serde = theirs[serde_field::kLibrary].text();
  return partition[storage_field::kInputFormat].text() == table[storage_field::kInputFormat].text() &&
         ours[serde_field::kLibrary].text() == serde &&
         (serde != kTextClasses.serde || DelimiterOf(ours[serde_field::kParameters].map()) ==
                                             DelimiterOf(theirs[serde_field::kParameters].map()));
}

}  // namespace lochan::hive

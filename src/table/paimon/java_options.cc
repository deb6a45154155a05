#include "table/paimon/java_options.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "options/option_list.h"
#include "options/paimon_options.h"

namespace lochan::paimon {
namespace {

std::string WithoutSpaces(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string_view name : Split(list, ',')) names.emplace_back(Trim(name));
  return Join(names, ",");
}

// In the largest of the units that leaves no fraction.
std::string InUnits(std::int64_t amount,
                    std::initializer_list<std::pair<std::int64_t, std::string_view>> units) {
  const auto* const unit =
      std::ranges::find_if(units, [&](const auto& one) { return amount % one.first == 0; });
  return Format("{} {}", amount / unit->first, unit->second);
}

std::string CodecName(const std::string& name, std::string_view format) {
  if (name == "none" || name == "uncompressed" || name == "null") return format == "avro" ? "null" : "none";
  if (name == "gzip" || name == "zlib") return format == "orc" ? "zlib" : "gzip";
  return name;
}

std::string Spell(const OptionInfo& option, const std::string& given, std::string_view format) {
  const Options one(Options::Map{{std::string(option.key), given}});
  const bool is_plain = !given.contains('.') && !Lower(given).contains("ib") && Trim(given) == given;
  switch (option.type) {
    case OptionType::kBoolean:
      return one.Flag(option) ? "true" : "false";
    case OptionType::kInteger:
      return std::to_string(one.Number(option));
    case OptionType::kSize:
      return is_plain
                 ? given
                 : InUnits(one.Number(option), {{1 << 30, "gb"}, {1 << 20, "mb"}, {1 << 10, "kb"}, {1, "b"}});
    case OptionType::kDuration:
      return is_plain
                 ? given
                 : InUnits(one.Number(option), {{3'600'000, "h"}, {60'000, "min"}, {1000, "s"}, {1, "ms"}});
    case OptionType::kChoice:
      if (&option == &option::kParquetCompression)
        return one.Is(option, "none") ? "uncompressed" : one.Text(option);
      return &option == &option::kCompression ? CodecName(one.Text(option), format) : one.Text(option);
    default:
      break;
  }
  if (&option == &option::kStatsMode || &option == &option::kColumnStatsMode) return Lower(Trim(given));
  const bool is_list = &option == &option::kSequenceField || &option == &option::kSequenceGroup ||
                       &option == &option::kBucketKey;
  return is_list ? WithoutSpaces(given) : given;
}

}  // namespace

Options InJavaSpelling(const Options& options) {
  Options::Map spelled;
  for (const auto& [key, value] : options.values()) {
    const OptionInfo* option = LookUpOption(key);
    if (option == nullptr) {
      spelled.emplace(key, value);
      continue;
    }
    // Java would read an empty list as one column with an empty name, so the option is left out.
    if (option == &option::kSequenceField && Trim(value).empty()) continue;
    // Java accepts the compression option's other keys only in a directory table.
    std::string own_key = option == &option::kCompression ? std::string(option->key) : key;
    if (!ColumnInKey(key).empty())
      own_key = Format("fields.{}{}", WithoutSpaces(ColumnInKey(key)), key.substr(key.rfind('.')));
    spelled.emplace(own_key, Spell(*option, value, options.Text(option::kFileFormat)));
  }
  return Options(std::move(spelled));
}

}  // namespace lochan::paimon

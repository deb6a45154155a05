#pragma once

#include <map>
#include <string>
#include <string_view>

namespace lochan {

/// Spark's common functions that DuckDB has no function of the same name for. Each has what follows the name
/// in a CREATE MACRO.
const std::map<std::string_view, std::string_view>& SparkFunctions();

/// The functions by which those macros turn Spark's pattern for times into one for `strftime`, one for
/// `strptime`, and a regular expression.
inline constexpr const char* kFormatPatternFunction = "lochan_format_pattern";
inline constexpr const char* kParsePatternFunction = "lochan_parse_pattern";

inline constexpr const char* kMatchPatternFunction = "lochan_match_pattern";

enum class PatternUse : std::uint8_t { kFormat, kParse, kMatch };
/// Refuses the letters that DuckDB has nothing for.
std::string TranslateTimePattern(std::string_view pattern, PatternUse use);

}  // namespace lochan

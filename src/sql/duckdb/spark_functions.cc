#include "sql/duckdb/spark_functions.h"

#include "base/errors.h"
#include "base/text.h"

namespace lochan {

const std::map<std::string_view, std::string_view>& SparkFunctions() {
  static const std::map<std::string_view, std::string_view> kFunctions = {
      // Nulls and numbers.
      {"nvl", "(a, b) AS coalesce(a, b)"},
      {"nvl2", "(a, b, c) AS CASE WHEN a IS NOT NULL THEN b ELSE c END"},
      {"nanvl", "(a, b) AS CASE WHEN isnan(a) THEN b ELSE a END"},
      {"isnull", "(a) AS a IS NULL"},
      {"isnotnull", "(a) AS a IS NOT NULL"},
      {"equal_null", "(a, b) AS a IS NOT DISTINCT FROM b"},
      {"zeroifnull", "(a) AS coalesce(a, 0)"},
      {"nullifzero", "(a) AS nullif(a, 0)"},
      {"try_divide", "(a, b) AS a / nullif(b, 0)"},
      {"pmod",
       "(a, b) AS list_transform([a % b], lochan_r -> CASE WHEN lochan_r < 0 THEN (lochan_r + b) % b ELSE "
       "lochan_r END)[1]"},
      {"signum", "(a) AS sign(a)::DOUBLE"},
      {"rand", "() AS random()"},

      // Dates and times.
      {"curdate", "() AS current_date"},
      {"to_date",
       "(t) AS t::DATE, (t, p) AS CASE WHEN typeof(t) SIMILAR TO 'DATE|TIMESTAMP.*' THEN t::VARCHAR::DATE "
       "ELSE lochan_parse_time(t::VARCHAR, p)::DATE END"},
      {"try_to_timestamp",
       "(t) AS CASE WHEN typeof(t) SIMILAR TO 'VARCHAR|DATE|TIMESTAMP.*' THEN TRY_CAST(t AS TIMESTAMPTZ) "
       "ELSE to_timestamp(TRY_CAST(t AS DOUBLE)) END, (t, p) AS lochan_try_parse_time(t::VARCHAR, "
       "p)::TIMESTAMPTZ"},
      // DuckDB's parser takes fewer digits than the pattern has, and Spark's does not.
      {"lochan_try_parse_time",
       "(t, p) AS CASE WHEN regexp_full_match(t, lochan_match_pattern(p)) THEN try_strptime(t, "
       "lochan_parse_pattern(p)) END"},
      {"lochan_parse_time",
       "(t, p) AS coalesce(lochan_try_parse_time(t, p), CASE WHEN t IS NOT NULL THEN error('The text ''' || "
       "t || ''' does not fit the pattern ' || p || '. Use try_to_timestamp for a null.') END)"},
      {"date_format", "(t, p) AS strftime(t::TIMESTAMPTZ::TIMESTAMP, lochan_format_pattern(p))"},
      {"from_unixtime",
       "(s) AS date_format(to_timestamp(trunc(s::DOUBLE)), 'yyyy-MM-dd HH:mm:ss'), "
       "(s, p) AS date_format(to_timestamp(trunc(s::DOUBLE)), p)"},
      {"unix_timestamp",
       "() AS unix_seconds(now()), (t) AS unix_seconds(t), (t, p) AS CASE WHEN typeof(t) SIMILAR TO "
       "'DATE|TIMESTAMP.*' THEN unix_seconds(t) ELSE unix_seconds(lochan_parse_time(t::VARCHAR, p)) END"},
      {"unix_seconds", "(t) AS floor(epoch(t::TIMESTAMPTZ))::BIGINT"},
      {"unix_millis", "(t) AS (unix_micros(t) - pmod(unix_micros(t), 1000)) // 1000"},
      {"unix_micros", "(t) AS epoch_us(t::TIMESTAMPTZ)"},
      {"unix_date", "(d) AS (d::DATE - DATE '1970-01-01')::INTEGER"},
      {"date_from_unix_date", "(n) AS DATE '1970-01-01' + n::INTEGER"},
      {"timestamp_seconds", "(n) AS to_timestamp(n)"},
      {"timestamp_millis", "(n) AS make_timestamptz(n::BIGINT * 1000)"},
      {"timestamp_micros", "(n) AS make_timestamptz(n::BIGINT)"},
      {"from_utc_timestamp", "(t, z) AS timezone('UTC', timezone(z, t::TIMESTAMPTZ))"},
      {"to_utc_timestamp", "(t, z) AS timezone(z, timezone('UTC', t::TIMESTAMPTZ))"},
      {"dateadd", "(d, n) AS d::DATE + n::INTEGER"},
      {"add_months", "(d, n) AS (d::DATE + to_months(n::INTEGER))::DATE"},
      {"months_between",
       "(a, b) AS date_diff('month', b::DATE, a::DATE) + "
       "CASE WHEN day(a::DATE) = day(b::DATE) OR (a::DATE = last_day(a::DATE) AND b::DATE = "
       "last_day(b::DATE)) "
       "THEN 0::DOUBLE ELSE round((floor(epoch(a::TIMESTAMP)) - epoch(date_trunc('month', a::DATE)) - "
       "floor(epoch(b::TIMESTAMP)) + epoch(date_trunc('month', b::DATE))) / (31 * 86400), 8) END"},

      // Text.
      {"startswith", "(s, t) AS starts_with(s, t)"},
      {"endswith", "(s, t) AS ends_with(s, t)"},
      {"locate", "(t, s) AS instr(s, t)"},
      {"btrim", "(s) AS trim(s, ' '), (s, c) AS trim(s, c)"},
      {"space", "(n) AS repeat(' ', n)"},
      {"initcap",
       "(s) AS array_join(list_transform(string_split(s, ' '), lochan_w -> upper(lochan_w[1]) || "
       "lower(lochan_w[2:])), ' ')"},
      {"substring_index",
       "(s, d, n) AS CASE WHEN d = '' AND s IS NOT NULL AND n IS NOT NULL THEN '' "
       "WHEN n >= 0 THEN array_join(string_split(s, d)[1:n], d) "
       "ELSE array_join(string_split(s, d)[greatest(len(string_split(s, d)) + n + 1, 1):], d || repeat('', "
       "n)) END"},
      {"regexp_like", "(s, p) AS regexp_matches(s, p)"},
      {"rlike", "(s, p) AS regexp_matches(s, p)"},
      {"unbase64", "(s) AS from_base64(s)"},
      {"sha2",
       "(s, bits) AS CASE WHEN bits IN (0, 256) THEN sha256(s) ELSE error('sha2 takes only 256 bits here') "
       "END"},
      {"get_json_object",
       "(j, p) AS CASE WHEN json_valid(j) THEN json_extract_string(j, CASE WHEN contains(p, '*') THEN "
       "error('get_json_object takes no * here. Use json_extract.') ELSE p END) END"},

      // Arrays and aggregates.
      {"size", "(a) AS len(a)"},
      {"array_size", "(a) AS len(a)"},
      {"array_max", "(a) AS list_max(a)"},
      {"array_min", "(a) AS list_min(a)"},
      {"array_join",
       "(a, d) AS CASE WHEN a IS NOT NULL AND d IS NOT NULL THEN coalesce(list_reduce(list_resize("
       "list_filter(a::VARCHAR[], lochan_e -> lochan_e IS NOT NULL), greatest(list_count(a), 1)), (lochan_x, "
       "lochan_y) -> lochan_x || d || lochan_y), "
       "'') END"},
      {"sort_array",
       "(a) AS list_sort(a, 'ASC', 'NULLS FIRST'), "
       "(a, up) AS CASE WHEN up THEN list_sort(a, 'ASC', 'NULLS FIRST') ELSE list_sort(a, 'DESC', 'NULLS "
       "LAST') END"},
      {"explode", "(a) AS unnest(a)"},
      {"collect_list", "(a) AS coalesce(list(a) FILTER (a IS NOT NULL), [])"},
      {"collect_set", "(a) AS coalesce(list(DISTINCT a) FILTER (a IS NOT NULL), [])"},
      {"every", "(a) AS bool_and(a)"},
      {"percentile", "(a, p) AS quantile_cont(a::DOUBLE, p)"},
      {"percentile_approx", "(a, p) AS quantile_disc(a, p), (a, p, accuracy) AS quantile_disc(a, p)"},
  };
  return kFunctions;
}

namespace {

struct Specifier {
  std::string_view of_duckdb;
  std::string_view regex;
};

const Specifier& SpecifierOf(std::string_view letters, std::string_view pattern, PatternUse use) {
  constexpr std::string_view kOneOrTwo = R"(\d{1,2})", kTwo = R"(\d{2})", kName = "[A-Za-z]+";
  static const std::map<std::string_view, Specifier> kSpecifiers = {
      {"y", {"%Y", R"(\d{1,4})"}},    {"yy", {"%y", kTwo}},        {"yyyy", {"%Y", R"(\d{4})"}},
      {"M", {"%-m", kOneOrTwo}},      {"MM", {"%m", kTwo}},        {"MMM", {"%b", kName}},
      {"MMMM", {"%B", kName}},        {"d", {"%-d", kOneOrTwo}},   {"dd", {"%d", kTwo}},
      {"D", {"%-j", R"(\d{1,3})"}},   {"DDD", {"%j", R"(\d{3})"}}, {"E", {"%a", kName}},
      {"EE", {"%a", kName}},          {"EEE", {"%a", kName}},      {"EEEE", {"%A", kName}},
      {"H", {"%-H", kOneOrTwo}},      {"HH", {"%H", kTwo}},        {"h", {"%-I", kOneOrTwo}},
      {"hh", {"%I", kTwo}},           {"m", {"%-M", kOneOrTwo}},   {"mm", {"%M", kTwo}},
      {"s", {"%-S", kOneOrTwo}},      {"ss", {"%S", kTwo}},        {"SSS", {"%g", R"(\d{3})"}},
      {"SSSSSS", {"%f", R"(\d{6})"}}, {"a", {"%p", kName}}};
  // Spark reads a year of two digits as 2000 to 2099, and DuckDB as 1969 to 2068.
  if (!kSpecifiers.contains(letters) || (letters == "yy" && use != PatternUse::kFormat)) {
    Fail(ErrorCode::kUnsupported,
         "lochan lacks {} in the pattern {}. Spark's patterns look like 'yyyy-MM-dd HH:mm:ss'; for anything "
         "else use strftime or strptime.",
         Excerpt(letters), Excerpt(pattern));
  }
  return kSpecifiers.at(letters);
}

}  // namespace

std::string TranslateTimePattern(std::string_view pattern, PatternUse use) {
  std::string result;
  std::string letters_used;
  bool is_quoted = false;
  for (std::size_t at = 0; at < pattern.size();) {
    const char c = pattern[at];
    const bool is_doubled_quote = pattern.substr(at).starts_with("''");
    if (c == '\'' && !is_doubled_quote) {
      is_quoted = !is_quoted;
      ++at;
    } else if (is_quoted || (!IsLetter(c) && c != '[')) {
      if (use == PatternUse::kMatch && std::string_view(R"(\.+*?()|[]{}^$)").contains(c)) result += '\\';
      result.append(c == '%' && use != PatternUse::kMatch ? 2 : 1, c);
      at += is_doubled_quote ? 2 : 1;
    } else {
      const std::string_view letters = pattern.substr(at, pattern.find_first_not_of(c, at) - at);
      const Specifier& specifier = SpecifierOf(letters, pattern, use);
      result += use == PatternUse::kMatch ? specifier.regex : specifier.of_duckdb;
      letters_used += c;
      at += letters.size();
    }
  }
  // The two engines fill in what is missing in different ways.
  if (use != PatternUse::kFormat &&
      (!letters_used.contains('y') || letters_used.contains('h') != letters_used.contains('a'))) {
    Fail(ErrorCode::kUnsupported,
         "To parse a time, the pattern {} needs a year, and 'a' exactly if it has 'h'. Add those, or use "
         "strptime.",
         Excerpt(pattern));
  }
  return result;
}

}  // namespace lochan

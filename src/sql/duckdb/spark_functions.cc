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
      {"pmod", "(a, b) AS CASE WHEN a % b < 0 THEN (a % b + b) % b ELSE a % b END"},
      {"signum", "(a) AS sign(a)::DOUBLE"},
      {"rand", "() AS random()"},

      // Dates and times.
      {"curdate", "() AS current_date"},
      {"to_date", "(t) AS t::DATE, (t, p) AS strptime(t::VARCHAR, lochan_parse_pattern(p))::DATE"},
      {"try_to_timestamp",
       "(t) AS TRY_CAST(t AS TIMESTAMPTZ), (t, p) AS try_strptime(t::VARCHAR, "
       "lochan_parse_pattern(p))::TIMESTAMPTZ"},
      {"date_format", "(t, p) AS strftime(t::TIMESTAMPTZ::TIMESTAMP, lochan_format_pattern(p))"},
      {"from_unixtime",
       "(s) AS date_format(to_timestamp(trunc(s::DOUBLE)), 'yyyy-MM-dd HH:mm:ss'), "
       "(s, p) AS date_format(to_timestamp(trunc(s::DOUBLE)), p)"},
      {"unix_timestamp",
       "() AS unix_seconds(now()), (t) AS unix_seconds(t), "
       "(t, p) AS CASE WHEN typeof(t) = 'VARCHAR' THEN unix_seconds(strptime(t::VARCHAR, "
       "lochan_parse_pattern(p))) "
       "ELSE unix_seconds(t) END"},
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
       "(s) AS array_join(list_transform(string_split(s, ' '), w -> upper(w[1]) || lower(w[2:])), ' ')"},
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
      {"get_json_object", "(j, p) AS CASE WHEN json_valid(j) THEN json_extract_string(j, p) END"},

      // Arrays and aggregates.
      {"size", "(a) AS len(a)"},
      {"array_size", "(a) AS len(a)"},
      {"array_max", "(a) AS list_max(a)"},
      {"array_min", "(a) AS list_min(a)"},
      {"array_join",
       "(a, d) AS CASE WHEN a IS NOT NULL AND d IS NOT NULL THEN coalesce(list_reduce(list_resize("
       "list_filter(a::VARCHAR[], e -> e IS NOT NULL), greatest(list_count(a), 1)), (x, y) -> x || d || y), "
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

std::string TranslateTimePattern(std::string_view pattern, PatternUse use) {
  static const std::map<std::string_view, std::string_view> kSpecifiers = {
      {"y", "%Y"},      {"yy", "%y"},  {"yyyy", "%Y"}, {"M", "%-m"}, {"MM", "%m"},  {"MMM", "%b"},
      {"MMMM", "%B"},   {"d", "%-d"},  {"dd", "%d"},   {"D", "%-j"}, {"DDD", "%j"}, {"E", "%a"},
      {"EE", "%a"},     {"EEE", "%a"}, {"EEEE", "%A"}, {"H", "%-H"}, {"HH", "%H"},  {"h", "%-I"},
      {"hh", "%I"},     {"m", "%-M"},  {"mm", "%M"},   {"s", "%-S"}, {"ss", "%S"},  {"SSS", "%g"},
      {"SSSSSS", "%f"}, {"a", "%p"}};
  std::string result;
  bool is_quoted = false;
  for (std::size_t at = 0; at < pattern.size();) {
    const char c = pattern[at];
    if (c == '\'') {
      const bool is_doubled = pattern.substr(at).starts_with("''");
      if (is_doubled) result += c;
      if (!is_doubled) is_quoted = !is_quoted;
      at += is_doubled ? 2 : 1;
    } else if (is_quoted || (!IsLetter(c) && c != '[')) {
      result.append(c == '%' ? 2 : 1, c);
      ++at;
    } else {
      const std::string_view run = pattern.substr(at, pattern.find_first_not_of(c, at) - at);
      // Spark reads a year of two digits as 2000 to 2099, and DuckDB as 1969 to 2068.
      if (!kSpecifiers.contains(run) || (run == "yy" && use == PatternUse::kParse)) {
        Fail(ErrorCode::kUnsupported,
             "lochan lacks {} in the pattern {}. Spark's patterns look like 'yyyy-MM-dd HH:mm:ss'; for "
             "anything "
             "else use strftime or strptime.",
             Excerpt(run), Excerpt(pattern));
      }
      result += kSpecifiers.at(run);
      at += run.size();
    }
  }
  return result;
}

}  // namespace lochan

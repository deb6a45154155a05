#include "table/history/partition_expiry.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "schema/value_text.h"
#include "table/history/versions.h"

namespace lochan {
namespace {

// Turns Java's pattern into that of strptime().
std::string TimeFormatOf(const std::string& pattern) {
  constexpr auto kParts = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"yyyy", "%Y"}, {"MM", "%m"}, {"dd", "%d"}, {"HH", "%H"}, {"mm", "%M"}, {"ss", "%S"}, {"%", "%%"}});
  const auto refuse = [&] {
    Fail(ErrorCode::kUnsupported,
         "Option '{}' cannot be {}. It takes yyyy, and any of MM, dd, HH, mm and ss.",
         option::kTimestampFormatter.key, Excerpt(pattern));
  };
  std::string format;
  bool is_quoted = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const auto* const part =
        std::ranges::find_if(kParts, [&](const auto& one) { return rest.starts_with(one.first); });
    if (part != kParts.end() && (!is_quoted || rest[0] == '%')) {
      format += part->second;
      rest.remove_prefix(part->first.size());
      continue;
    }
    if (IsLetter(rest[0]) && !is_quoted) refuse();
    if (rest[0] == '\'') {
      is_quoted = !is_quoted;
    } else {
      format += rest[0];
    }
    rest.remove_prefix(1);
  }
  if (!format.contains("%Y")) refuse();
  return format;
}

// The partition's values, put together as `partition.timestamp-pattern` says.
std::string TimeTextOf(const WritableTable& table, const Partition& values) {
  const std::vector<Field>& keys = table.names().keys();
  std::string text = table.options().Has(option::kTimestampPattern)
                         ? table.options().Text(option::kTimestampPattern)
                         : "$" + keys[0].name;
  // The longer names go first, since one name may be the start of another.
  std::vector<std::size_t> levels(keys.size());
  std::ranges::iota(levels, 0);
  std::ranges::sort(levels, std::greater(), [&](std::size_t level) { return keys[level].name.size(); });
  for (const std::size_t level : levels) {
    const std::string name = "$" + keys[level].name;
    const std::string value =
        IsNull(values[level]) ? "null" : FormatValue(keys[level].type, values[level], Spelling::kIso);
    for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + value.size()))
      text.replace(at, name.size(), value);
  }
  return text;
}

std::optional<std::int64_t> ParseMillis(const std::string& text, const std::vector<std::string>& formats) {
  for (const std::string& format : formats) {
    std::tm time{.tm_mday = 1};
    const char* end = strptime(text.c_str(), format.c_str(), &time);
    // strptime() would take `12` for a year.
    if (end != nullptr && *end == '\0' && time.tm_year + 1900 >= 1000)
      return std::int64_t{timegm(&time)} * 1000;
  }
  return std::nullopt;
}

std::vector<Partition> ExpiredByValues(const WritableTable& table, std::int64_t cutoff_millis) {
  std::vector<std::string> formats = {"%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"};
  if (table.options().Has(option::kTimestampFormatter))
    formats = {TimeFormatOf(table.options().Text(option::kTimestampFormatter))};
  std::vector<Partition> expired;
  std::vector<std::string> without_time;
  for (Partition& values : table.Partitions({PartitionPattern(table.names().depth())})) {
    const std::optional<std::int64_t> millis = ParseMillis(TimeTextOf(table, values), formats);
    if (!millis) without_time.push_back(table.Describe(values));
    if (millis && *millis < cutoff_millis) expired.push_back(std::move(values));
  }
  if (!without_time.empty()) {
    table.context().Warn(Format("These partitions spell no time, so they never expire: {}. Set '{}' or '{}'.",
                                JoinSome(without_time), option::kTimestampFormatter.key,
                                option::kTimestampPattern.key));
  }
  return expired;
}

std::vector<Partition> ExpiredByUpdates(const WritableTable& table, std::int64_t cutoff_millis) {
  std::map<Partition, std::int64_t, PartitionLess> updated;
  for (const StoredPartition& partition : table.StoredPartitions()) {
    std::int64_t& millis = updated[table.names().ParseName(partition.name)];
    millis = std::max(millis, partition.statistics.last_update_millis.value_or(INT64_MAX));
  }
  std::vector<Partition> expired = table.Partitions({PartitionPattern(table.names().depth())});
  std::erase_if(expired, [&](const Partition& values) {
    return !updated.contains(values) || updated[values] >= cutoff_millis;
  });
  return expired;
}

}  // namespace

std::vector<Partition> FindExpiredPartitions(const WritableTable& table) {
  if (!table.options().Has(option::kPartitionExpiry) || table.names().depth() == 0) return {};
  const std::int64_t cutoff_millis = NowMillis() - table.options().Number(option::kPartitionExpiry);
  if (!table.options().Is(option::kExpiryStrategy, "update-time"))
    return ExpiredByValues(table, cutoff_millis);

  // The plan counts as a read, so the drop conflicts with a write that comes after it. The second search
  // finds one that came before.
  const auto candidates = std::ranges::to<PartitionSet>(ExpiredByUpdates(table, cutoff_millis));
  if (candidates.empty()) return {};
  table.Plan(FilterFor(candidates));
  std::vector<Partition> expired = ExpiredByUpdates(table, cutoff_millis);
  std::erase_if(expired, [&](const Partition& values) { return !candidates.contains(values); });
  return expired;
}

}  // namespace lochan

#include "schema/time_zone.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <optional>

#include "base/errors.h"
#include "base/text.h"
#include "schema/value.h"

namespace lochan {
namespace {

// Translates the three-letter zone ids that Java still accepts. Any other name is returned unchanged.
std::string_view WithoutShortId(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kIds = {{"ACT", "Australia/Darwin"},
                                                                    {"AET", "Australia/Sydney"},
                                                                    {"AGT", "America/Argentina/Buenos_Aires"},
                                                                    {"ART", "Africa/Cairo"},
                                                                    {"AST", "America/Anchorage"},
                                                                    {"BET", "America/Sao_Paulo"},
                                                                    {"BST", "Asia/Dhaka"},
                                                                    {"CAT", "Africa/Harare"},
                                                                    {"CNT", "America/St_Johns"},
                                                                    {"CST", "America/Chicago"},
                                                                    {"CTT", "Asia/Shanghai"},
                                                                    {"EAT", "Africa/Addis_Ababa"},
                                                                    {"ECT", "Europe/Paris"},
                                                                    {"EST", "-05:00"},
                                                                    {"HST", "-10:00"},
                                                                    {"IET", "America/Indiana/Indianapolis"},
                                                                    {"IST", "Asia/Kolkata"},
                                                                    {"JST", "Asia/Tokyo"},
                                                                    {"MIT", "Pacific/Apia"},
                                                                    {"MST", "-07:00"},
                                                                    {"NET", "Asia/Yerevan"},
                                                                    {"NST", "Pacific/Auckland"},
                                                                    {"PLT", "Asia/Karachi"},
                                                                    {"PNT", "America/Phoenix"},
                                                                    {"PRT", "America/Puerto_Rico"},
                                                                    {"PST", "America/Los_Angeles"},
                                                                    {"SST", "Pacific/Guadalcanal"},
                                                                    {"VST", "Asia/Ho_Chi_Minh"}};
  const auto found = kIds.find(name);
  return found != kIds.end() ? found->second : name;
}

// `UTC`, `GMT+08:00`, `GMT+0530`, `UTC-3`, `+09:00`.
std::optional<std::int64_t> FixedOffset(std::string_view name) {
  if (name == "Z" || name == "Etc/UTC" || name == "Etc/GMT" || name == "UTC" || name == "GMT") return 0;
  if (name.starts_with("GMT") || name.starts_with("UTC")) name.remove_prefix(3);
  if (!name.starts_with('+') && !name.starts_with('-')) return std::nullopt;
  std::string digits(name.substr(1));
  std::erase(digits, ':');
  const std::optional<std::uint16_t> number = ParseNumber<std::uint16_t>(digits);
  if (!number) return std::nullopt;
  const int hours = digits.size() > 2 ? *number / 100 : *number;
  const int minutes = digits.size() > 2 ? *number % 100 : 0;
  if (hours > 18 || minutes > 59) return std::nullopt;
  return (name[0] == '-' ? -60 : 60) * (hours * 60 + minutes);
}

std::chrono::sys_seconds At(std::int64_t instant) {
  constexpr std::int64_t kYear10000 = 253'402'300'800;
  return std::chrono::sys_seconds(std::chrono::seconds(std::clamp(instant, -kYear10000, kYear10000)));
}

}  // namespace

TimeZone TimeZone::Named(std::string_view name) {
  TimeZone zone;
  if (const std::optional<std::int64_t> offset = FixedOffset(WithoutShortId(name))) {
    zone.offset_ = *offset;
    return zone;
  }
  try {
    zone.zone_ = std::chrono::locate_zone(WithoutShortId(name));
  } catch (const std::runtime_error&) {
    Fail(
        ErrorCode::kUnsupported,
        "the time zone {} is unknown. Use a name such as Asia/Tokyo or GMT+08:00, or install a newer tzdata.",
        Excerpt(name));
  }
  return zone;
}

TimeZone TimeZone::Local() {
  const char* variable = std::getenv("TZ");
  std::string_view name =
      variable != nullptr && *variable != '\0' ? variable : std::chrono::current_zone()->name();
  if (name.ends_with("/etc/localtime")) return Named(std::chrono::current_zone()->name());
  if (const std::size_t in_path = name.rfind("zoneinfo/"); in_path != std::string_view::npos)
    name.remove_prefix(in_path + 9);
  if (name.starts_with(':')) name.remove_prefix(1);

  // POSIX's spelling, such as `JST-9`.
  if (!FixedOffset(name) && !name.contains('/') && std::ranges::any_of(name, IsDigit)) {
    tzset();
    TimeZone zone;
    zone.offset_ = -timezone;
    if (daylight == 0) return zone;
  }
  try {
    return Named(name);
  } catch (const Error& error) {
    Fail(error.code(), "By the variable TZ or the machine's setting, {}", error.what());
  }
}

std::string TimeZone::name() const {
  if (!is_fixed()) return std::string(zone_->name());
  const std::int64_t minutes = std::abs(offset_) / 60;
  return is_utc() ? "UTC" : Format("GMT{}{:02}:{:02}", offset_ < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::int64_t TimeZone::OffsetAt(std::int64_t instant, Rules rules) const {
  if (is_fixed()) return offset_;
  if (rules == Rules::kLegacyJava && instant < kRulesAgreeFrom) {
    constexpr std::int64_t kYear2037 = 2'114'380'800;
    const std::chrono::sys_info today = zone_->get_info(At(kYear2037));
    return (today.offset - std::max(today.save, std::chrono::minutes(0))).count();
  }
  // A look-up is slow, and a column's times mostly share one offset, so each thread caches its last result.
  thread_local const std::chrono::time_zone* last_zone = nullptr;
  thread_local std::chrono::sys_info last;
  if (last_zone != zone_ || At(instant) < last.begin || At(instant) >= last.end) {
    last = zone_->get_info(At(instant));
    last_zone = zone_;
  }
  return last.offset.count();
}

std::int64_t TimeZone::InstantOf(std::int64_t wall_clock, Rules rules) const {
  // Try the offset of the day before, then that of the day after. If neither fits, the time is in a gap.
  const std::int64_t before = OffsetAt(wall_clock - kSecondsPerDay, rules);
  if (OffsetAt(wall_clock - before, rules) == before) return wall_clock - before;
  const std::int64_t after = OffsetAt(wall_clock + kSecondsPerDay, rules);
  return wall_clock - (OffsetAt(wall_clock - after, rules) == after ? after : before);
}

// The calendars differ only in the leap days of the centuries. Years start in March here, so that a leap day
// is the last of its year.
std::int64_t FromJulianDay(std::int64_t day) {
  if (day >= kFirstGregorianDay) return day;
  constexpr std::int64_t kMarchOfYear0 = -719'470;
  const std::int64_t year = FloorDivide(4 * (day - kMarchOfYear0) + 3, 1461);
  return day + 2 - FloorDivide(year, 100) + FloorDivide(year, 400);
}

}  // namespace lochan

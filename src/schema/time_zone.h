#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace lochan {

/// A zone's offsets from UTC. Instants and wall-clock times are both seconds since 1970-01-01 00:00.
class TimeZone {
 public:
  /// Which offsets held before 1900.
  enum class Rules : std::uint8_t {
    kHistoric,    ///< Local mean time, as in tzdata and java.time.
    kLegacyJava,  ///< Today's standard offset, as in java.util.TimeZone.
  };
  /// 1900-01-01. From this instant on, both kinds of Rules give the same offsets.
  static constexpr std::int64_t kRulesAgreeFrom = -2'208'988'800;

  /// UTC.
  TimeZone() = default;
  /// Takes tzdata's names, and Java's such as `GMT+08:00` and `PST`. Throws kUnsupported for any other.
  static TimeZone Named(std::string_view name);
  /// The default zone that a JVM would have if it ran with this process's environment.
  static TimeZone Local();

  /// A name that Named() accepts.
  std::string name() const;
  bool is_fixed() const { return zone_ == nullptr; }
  bool is_utc() const { return is_fixed() && offset_ == 0; }

  /// Seconds east of UTC.
  std::int64_t OffsetAt(std::int64_t instant, Rules rules = Rules::kHistoric) const;
  /// The instant of a local time. A time that occurred twice gives its first occurrence. A time that a clock
  /// change skipped moves forward by the length of the gap.
  std::int64_t InstantOf(std::int64_t wall_clock, Rules rules = Rules::kHistoric) const;

 private:
  const std::chrono::time_zone* zone_ = nullptr;
  std::int64_t offset_ = 0;  ///< Without a `zone_`.
};

inline constexpr std::int64_t kSecondsPerDay = 86'400;

/// 1582-10-15, in days since 1970. Java's old classes count the days before it in the Julian calendar.
inline constexpr std::int64_t kFirstGregorianDay = -141'427;

/// Converts a day number from Java's old Julian-Gregorian calendar to the proleptic Gregorian day with the
/// same year, month and day.
std::int64_t FromJulianDay(std::int64_t day);

}  // namespace lochan

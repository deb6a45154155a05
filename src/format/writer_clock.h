#pragma once

#include "schema/time_zone.h"

namespace lochan {

/// The zone and calendar with which a JVM writer turned a date and time into the number that it stored. The
/// methods undo that conversion. All times are seconds since 1970.
struct WriterClock {
  TimeZone zone;
  TimeZone::Rules rules = TimeZone::Rules::kHistoric;
  bool is_julian = false;  ///< Whether days before 1582-10-15 are in the Julian calendar.

  /// The date and time that the writer was given.
  std::int64_t WallClockOf(std::int64_t stored) const {
    return Gregorian(stored + zone.OffsetAt(stored, rules));
  }

  /// The instant that this date and time were in its zone.
  std::int64_t InstantOf(std::int64_t stored) const {
    return stored >= TimeZone::kRulesAgreeFrom ? stored : zone.InstantOf(WallClockOf(stored));
  }

  /// Corrects only the calendar, for a number that the writer did not shift by a zone.
  std::int64_t Gregorian(std::int64_t time) const {
    const std::int64_t day = time / kSecondsPerDay - (time % kSecondsPerDay < 0 ? 1 : 0);
    return is_julian ? time + (FromJulianDay(day) - day) * kSecondsPerDay : time;
  }
};

}  // namespace lochan

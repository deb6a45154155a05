#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// The parts of an ORC file's tail for which the library has no calls. They are Protocol Buffers.
namespace lochan {

/// Whether the footer names the Julian-Gregorian calendar; nothing if it names no calendar. `tail` comes from
/// orc::Reader::getSerializedFileTail().
std::optional<bool> NamesJulianCalendar(std::string_view tail);

/// The tail with each `timestamp` column retyped as an instant, so that the ORC library reads it without
/// applying the writer's zone. The library knows neither Java's zone names nor Java's rules before 1900, so
/// OrcMarks applies the zone instead.
std::string WithTimestampsAsInstants(std::string tail);

/// Rewrites the last bytes of a file so that its footer names the proleptic Gregorian calendar. `end` must
/// hold the whole postscript. Java's readers assume the Julian calendar in any other file.
std::string WithGregorianCalendar(std::string_view end, bool is_compressed);

}  // namespace lochan

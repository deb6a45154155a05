#pragma once

#include <orc/Reader.hh>

#include <optional>
#include <set>
#include <string>

#include "format/file_format.h"
#include "format/writer_clock.h"

namespace lochan {

/// The type attribute in which Spark records its own type: `timestamp`, `timestamp_ntz`, `char(5)`.
inline constexpr const char* kSparkTypeKey = "spark.sql.catalyst.type";
inline constexpr const char* kSparkOrcVersionKey = "org.apache.spark.version";
/// The attribute that only Java Paimon's types have.
inline constexpr const char* kPaimonIdKey = "paimon.id";
/// The footer entry in which lochan records a zone, if it stored the file's instants as a JVM in that zone
/// would.
inline constexpr const char* kJvmZoneKey = "lochan.jvm-time-zone";

/// What an ORC file says about the calendar and the zone that its values are in. Times are seconds since
/// 1970, as the library reads them from a tail of WithTimestampsAsInstants().
class OrcMarks {
 public:
  /// `reader` must use the file's original tail, not the result of WithTimestampsAsInstants().
  OrcMarks(const orc::Reader& reader, std::string_view tail, const ReadRequest& request);

  /// For the values of a stripe that names this zone.
  OrcMarks InZone(const std::string& writer_zone) const;

  bool is_julian() const { return clock_.is_julian; }
  bool pads_text() const { return pads_text_; }
  bool is_ntz(const orc::Type& type) const;

  /// Whether Restore() would leave the times of that column unchanged.
  bool IsAsStored(const orc::Type& type) const;
  /// The time that the writer meant by a stored value: the instant if `as_instant`, and otherwise the
  /// writer's local time.
  std::int64_t Restore(const orc::Type& type, std::int64_t seconds, std::int64_t nanoseconds,
                       bool as_instant) const;

 private:
  bool heeds_writer_;
  bool pads_text_;
  std::set<std::uint64_t> unzoned_;  ///< The ids of the `timestamp` columns.
  WriterClock clock_;
  std::int64_t epoch_offset_ = 0;
  std::optional<TimeZone> jvm_zone_;
  std::optional<TimeZone> shift_;  ///< The zone that Java Paimon has shifted instants by.
};

}  // namespace lochan

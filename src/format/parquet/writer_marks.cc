#include "format/parquet/writer_marks.h"

#include <arrow/api.h>
#include <parquet/schema.h>

#include "base/text.h"
#include "format/leaves.h"

namespace lochan {

std::optional<std::string> FindInFooter(const parquet::FileMetaData& footer, std::string_view key) {
  const auto& entries = footer.key_value_metadata();
  const int found = entries ? entries->FindKey(key) : -1;
  return found >= 0 ? std::optional(entries->value(found)) : std::nullopt;
}

WriterMarks::WriterMarks(const parquet::FileMetaData& footer) {
  const auto has = [&](std::string_view key) { return FindInFooter(footer, key).has_value(); };
  const std::optional<std::string> spark = FindInFooter(footer, kSparkVersionKey);
  is_spark_ = spark || has(kSparkSchemaKey);
  if (is_spark_) {
    // Spark turned to the Gregorian calendar in 3.0, and for INT96 in 3.1. It names its version since 2.4.1.
    const std::string version = spark.value_or("2.0");
    const auto is_before = [&](int major, int minor) {
      const std::vector<std::string_view> parts = Split(version, '.');
      return parts.size() > 1 &&
             std::pair(ParseNumber<int>(parts[0]).value_or(major),
                       ParseNumber<int>(parts[1]).value_or(minor)) < std::pair(major, minor);
    };
    julian_dates_ = is_before(3, 0) || has("org.apache.spark.legacyDateTime");
    julian_int96_ = is_before(3, 1) || has("org.apache.spark.legacyINT96");
    spark_zone_ = FindInFooter(footer, "org.apache.spark.timeZone").value_or("");
    rules_ = TimeZone::Rules::kLegacyJava;
    return;
  }

  hive_zone_ = FindInFooter(footer, kHiveZoneKey).value_or("");
  julian_dates_ = FindInFooter(footer, kHiveCalendarKey) == "false";
  // Hive 3.1 has Gregorian INT96. Hive 4, which writes this key, has Julian ones.
  const std::optional<std::string> legacy = FindInFooter(footer, "writer.zone.conversion.legacy");
  julian_int96_ = legacy.has_value();
  if (legacy == "true") rules_ = TimeZone::Rules::kLegacyJava;
}

bool WriterMarks::Affect(const parquet::ColumnDescriptor& leaf, const DataType& type) const {
  const parquet::LogicalType& logical = *leaf.logical_type();
  if (leaf.physical_type() == parquet::Type::INT96) return julian_int96_ || !hive_zone_.empty();
  if (logical.is_timestamp())
    return is_spark_ && julian_dates_ &&
           static_cast<const parquet::TimestampLogicalType&>(logical).is_adjusted_to_utc();
  if (logical.is_date()) return julian_dates_;
  return type.kind == TypeKind::kChar && logical.is_string() && (is_spark_ || !hive_zone_.empty());
}

std::shared_ptr<arrow::Array> WriterMarks::Restore(const std::shared_ptr<arrow::Array>& values,
                                                   const parquet::ColumnDescriptor& leaf,
                                                   const DataType& type) const {
  if (!Affect(leaf, type)) return values;
  if (leaf.logical_type()->is_string()) return WithoutPadding(*values);
  if (values->type_id() == arrow::Type::DATE32)
    return MoveTimes(*values, std::bind_front(&WriterClock::Gregorian, WriterClock{.is_julian = true}));
  if (values->type_id() != arrow::Type::TIMESTAMP) return values;

  const bool is_instant = is_spark_ || type.kind == TypeKind::kTimestampLtz;
  std::optional<WriterClock> clock;
  return MoveTimes(*values, [&](std::int64_t time) {
    if (is_instant && time >= TimeZone::kRulesAgreeFrom) return time;
    // Without a zone in the footer, Spark takes the reader's.
    const std::string& zone = is_spark_ ? spark_zone_ : hive_zone_;
    if (!clock)
      clock = {zone.empty() ? TimeZone::Local() : TimeZone::Named(zone), rules_, is_spark_ || julian_int96_};
    return is_instant ? clock->InstantOf(time) : clock->WallClockOf(time);
  });
}

}  // namespace lochan

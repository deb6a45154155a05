#include "format/orc/orc_marks.h"

#include "format/orc/file_tail.h"

namespace lochan {
namespace {

void FindColumns(const orc::Type& type, orc::TypeKind kind, std::set<std::uint64_t>& ids) {
  if (type.getKind() == kind) ids.insert(type.getColumnId());
  for (std::uint64_t i = 0; i < type.getSubtypeCount(); ++i) FindColumns(*type.getSubtype(i), kind, ids);
}

}  // namespace

OrcMarks::OrcMarks(const orc::Reader& reader, std::string_view tail, const ReadRequest& request) {
  const orc::Type& root = reader.getType();
  const bool by_java = reader.getWriterId() == orc::ORC_JAVA_WRITER;
  const bool by_paimon = root.getSubtypeCount() > 0 && root.getSubtype(0)->hasAttributeKey(kPaimonIdKey);
  // Java Paimon stores Gregorian days, but leaves the footer's calendar at the library's default, Julian. So
  // the footers of its files are not believed.
  heeds_writer_ = request.applies_writer_conventions && !by_paimon;
  pads_text_ = heeds_writer_ && reader.hasMetadataValue(kSparkOrcVersionKey);
  clock_.is_julian = heeds_writer_ && NamesJulianCalendar(tail).value_or(by_java);
  if (reader.hasMetadataValue(kJvmZoneKey)) jvm_zone_ = TimeZone::Named(reader.getMetadataValue(kJvmZoneKey));
  if (by_java || jvm_zone_) clock_.rules = TimeZone::Rules::kLegacyJava;

  FindColumns(root, orc::TIMESTAMP, unzoned_);
  std::set<std::uint64_t> instants;
  FindColumns(root, orc::TIMESTAMP_INSTANT, instants);
  if (instants.empty()) return;
  // Java Paimon does not record the zone that it shifted instants by, so assume this process's zone.
  shift_ = jvm_zone_;
  if (request.shifted_orc_instants && by_java && !heeds_writer_) shift_ = TimeZone::Local();
}

OrcMarks OrcMarks::InZone(const std::string& writer_zone) const {
  OrcMarks marks = *this;
  if (unzoned_.empty()) return marks;
  marks.clock_.zone = writer_zone.empty() ? TimeZone::Local() : TimeZone::Named(writer_zone);
  // A `timestamp` is counted from the start of 2015 on the writer's clock.
  constexpr std::int64_t kYear2015 = 1'420'070'400;
  marks.epoch_offset_ = marks.clock_.zone.InstantOf(kYear2015) - kYear2015;
  return marks;
}

bool OrcMarks::is_ntz(const orc::Type& type) const {
  return type.hasAttributeKey(kSparkTypeKey) && type.getAttributeValue(kSparkTypeKey) == "timestamp_ntz";
}

bool OrcMarks::IsAsStored(const orc::Type& type) const {
  if (clock_.is_julian) return false;
  return unzoned_.contains(type.getColumnId()) ? clock_.zone.is_utc() && !jvm_zone_ : !shift_;
}

std::int64_t OrcMarks::Restore(const orc::Type& type, std::int64_t seconds, std::int64_t nanoseconds,
                               bool as_instant) const {
  if (!unzoned_.contains(type.getColumnId()))
    return shift_ ? seconds + shift_->OffsetAt(seconds, TimeZone::Rules::kLegacyJava)
                  : clock_.Gregorian(seconds);

  // Before 1970, a time with milliseconds is stored one second late. The ORC library corrected for that as if
  // the writer were in UTC. Undo its correction, apply the writer's offset, and correct again.
  const bool has_milliseconds = nanoseconds > 999'999;
  if (has_milliseconds && seconds < 0) ++seconds;
  seconds += epoch_offset_;
  if (has_milliseconds && seconds < 0) --seconds;
  if (!as_instant || !heeds_writer_) return clock_.WallClockOf(seconds);
  return jvm_zone_ && jvm_zone_->is_fixed() ? jvm_zone_->InstantOf(seconds) : clock_.InstantOf(seconds);
}

}  // namespace lochan

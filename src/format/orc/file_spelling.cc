#include "format/orc/file_spelling.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "format/leaves.h"
#include "format/orc/arrow_to_orc.h"
#include "format/orc/orc_marks.h"
#include "format/stored_type.h"
#include "options/option_list.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

using Array = std::shared_ptr<arrow::Array>;
constexpr std::string_view kInstant = "timestamp with local time zone";

// The number that a JVM in `zone` stores for a local time. Refuses a time that a clock change skipped.
std::int64_t StoredFor(std::int64_t wall_clock, const TimeZone& zone, const std::string& path) {
  const std::int64_t stored = zone.InstantOf(wall_clock, TimeZone::Rules::kLegacyJava);
  if (stored + zone.OffsetAt(stored, TimeZone::Rules::kLegacyJava) == wall_clock) return stored;
  Fail(ErrorCode::kUnsupported,
       "Column '{}' has {}. The table's ORC files store it as a time on the clocks of {}, which skipped that "
       "hour. Run this and the table's other engines with TZ=UTC, or use a Parquet table or one with '{}' = "
       "'false'.",
       path, FormatValue({TypeKind::kTimestamp, 0}, wall_clock * 1000), zone.name(),
       option::kShiftedOrcInstants.key);
}

// The attributes from which Iceberg's readers take a field's id and type.
void AnnotateForIceberg(const orc::Type& stored, const Field& field, bool is_required) {
  const DataType& type = field.type;
  // The ORC library gives only const access to a type's children.
  const auto set = [&](const std::string& key, const std::string& value) {
    const_cast<orc::Type&>(stored).setAttribute("iceberg." + key, value);
  };
  set("id", std::to_string(field.id));
  set("required", is_required ? "true" : "false");
  if (type.kind == TypeKind::kBigInt || type.kind == TypeKind::kTime)
    set("long-type", type.kind == TypeKind::kTime ? "TIME" : "LONG");
  if (type.is_timestamp()) set("timestamp-unit", type.stored_digits() == 9 ? "NANOS" : "MICROS");
  if (type.flavor == DataType::Flavor::kUuid) set("binary-type", "UUID");
  if (type.is_bytes()) set("binary-type", type.kind == TypeKind::kBinary ? "FIXED" : "BINARY");
  if (type.kind == TypeKind::kBinary) set("length", std::to_string(type.precision));
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    AnnotateForIceberg(*stored.getSubtype(i), type.children[i],
                       !type.children[i].type.nullable || (type.kind == TypeKind::kMap && i == 0));
  }
}

bool IsSparksName(std::string_view spelling) {
  return spelling == "timestamp_ntz" || spelling.starts_with("interval ") || spelling.contains("char(");
}

}  // namespace

OrcSpelling::OrcSpelling(const Dialect& dialect, std::vector<Field> fields, bool shifts_instants)
    : dialect_(dialect), fields_(std::move(fields)), stored_{.kind = TypeKind::kRow, .children = fields_} {
  ForEachLeaf(stored_.children, [&](const std::string& path, DataType& type) {
    const DataType stored = StoredType(path, type);
    if (stored.kind == TypeKind::kTimestampLtz && shifts_instants) {
      shifts_instants_ = true;
      jvm_zone_ = TimeZone::Local();
    } else if (stored.kind == TypeKind::kTimestamp && type.kind == TypeKind::kTimestampLtz &&
               dialect.writer != Dialect::kPaimon) {
      jvm_zone_ = dialect.zone.empty() ? TimeZone::Local() : TimeZone::Named(dialect.zone);
    }
    type = stored;
  });
  if (jvm_zone_ && jvm_zone_->is_utc() && !shifts_instants_) jvm_zone_.reset();
}

// The leaf's recorded spelling, or a default for a timestamp. Spark fails on ORC's own type for instants, so
// Spark's dialect stores them as `timestamp`.
std::string OrcSpelling::SpellingAt(const std::string& path, const DataType& type) const {
  const std::string_view recorded = dialect_.StoredAs(path);
  if (!recorded.empty() || !type.is_timestamp()) return std::string(recorded);
  if (dialect_.writer == Dialect::kSpark)
    return type.kind == TypeKind::kTimestampLtz ? "timestamp" : "timestamp_ntz";
  return std::string(type.kind == TypeKind::kTimestampLtz ? kInstant : "timestamp");
}

DataType OrcSpelling::StoredType(const std::string& path, const DataType& type) const {
  const std::string spelling = SpellingAt(path, type);
  if (spelling == "timestamp_ntz" || type.flavor == DataType::Flavor::kMicroseconds)
    return {TypeKind::kBigInt};
  if (type.flavor == DataType::Flavor::kUuid) return {TypeKind::kVarBinary};
  if (type.is_timestamp())
    return {spelling == kInstant ? TypeKind::kTimestampLtz : TypeKind::kTimestamp, type.precision};
  if (spelling.empty() || IsSparksName(spelling)) return type;
  const std::shared_ptr<arrow::DataType> stored = StoredTypeNamed(spelling);
  if (!stored)
    RefuseForDialect(path, Format("is {} in the table's files, which lochan cannot write", spelling));
  return FromArrow(*stored);
}

TimeZone OrcSpelling::stripe_zone() const {
  return jvm_zone_ && !jvm_zone_->is_fixed() && !shifts_instants_ ? *jvm_zone_ : TimeZone();
}

std::unique_ptr<orc::Type> OrcSpelling::OrcType() const {
  std::unique_ptr<orc::Type> row = ToOrcType(stored_);
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    Annotate(*row->getSubtype(i), fields_[i].type, PathOfColumn(fields_[i].name));
    if (dialect_.writer == Dialect::kIceberg)
      AnnotateForIceberg(*row->getSubtype(i), fields_[i], !fields_[i].type.nullable);
  }
  return row;
}

void OrcSpelling::Annotate(const orc::Type& stored, const DataType& type, const std::string& path) const {
  for (std::size_t i = 0; i < type.children.size(); ++i)
    Annotate(*stored.getSubtype(i), type.children[i].type,
             PathOfChild(path, type.kind, i, type.children[i].name));
  // The ORC library gives only const access to a type's children.
  if (!type.is_nested() && IsSparksName(SpellingAt(path, type)))
    const_cast<orc::Type&>(stored).setAttribute(kSparkTypeKey, SpellingAt(path, type));
}

Array OrcSpelling::StoreTimes(const arrow::Array& times, const std::string& path,
                              const DataType& type) const {
  const TimeZone zone = stripe_zone();
  if (SpellingAt(path, type) == kInstant)
    return MoveTimes(times, [&](std::int64_t time) {
      return shifts_instants_ ? StoredFor(time, *jvm_zone_, path) : time;
    });
  if (type.kind == TypeKind::kTimestamp || shifts_instants_)
    return MoveTimes(times, [&](std::int64_t time) { return StoredFor(time, zone, path); });
  return MoveTimes(times, [&](std::int64_t time) {
    if (!zone.is_utc() && time >= TimeZone::kRulesAgreeFrom) return time;
    return zone.InstantOf(time + jvm_zone_->OffsetAt(time), TimeZone::Rules::kLegacyJava);
  });
}

std::shared_ptr<arrow::StructArray> OrcSpelling::Store(const arrow::RecordBatch& rows) const {
  const auto store = [this](const Array& values, const DataType* type, const std::string& path) {
    const std::string spelling = SpellingAt(path, *type);
    if (spelling == "timestamp_ntz" && type->is_timestamp())
      return Unwrap(StoreAs(values, arrow::timestamp(arrow::TimeUnit::MICRO), path)->View(arrow::int64()));
    if (type->is_timestamp()) return jvm_zone_ ? StoreTimes(*values, path, *type) : values;
    if (type->kind == TypeKind::kChar && dialect_.writer == Dialect::kSpark)
      return WithPadding(*values, type->precision);
    return StoreAs(type->flavor == DataType::Flavor::kUuid ? UuidsFromText(*values, path) : values,
                   StoredType(path, *type).ToArrow(), path);
  };
  arrow::ArrayVector columns;
  for (int i = 0; i < rows.num_columns(); ++i)
    columns.push_back(MapLeaves(rows.column(i), &fields_[i].type, PathOfColumn(fields_[i].name), store));
  return Unwrap(arrow::StructArray::Make(columns, FieldNames(fields_)));
}

}  // namespace lochan

#include "format/parquet/file_spelling.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "format/leaves.h"
#include "format/parquet/engine_schemas.h"
#include "format/parquet/parquet_format.h"
#include "format/parquet/writer_marks.h"
#include "format/stored_type.h"

namespace lochan {
namespace {

using Array = std::shared_ptr<arrow::Array>;
using parquet::LogicalType;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;

void CheckIsJson(const arrow::StringArray& texts, const std::string& path) {
  for (const std::optional<std::string_view> text : texts) {
    if (text && !nlohmann::json::accept(*text))
      RefuseForDialect(path, Format("has {}, but the table's files store it as JSON", Excerpt(*text)));
  }
}

}  // namespace

FileSpelling::FileSpelling(const Dialect& dialect, std::vector<Field> fields, bool all_int96)
    : dialect_(dialect), fields_(std::move(fields)) {
  for (const Field& field : fields_) {
    first_leaves_.push_back(leaves_.size());
    for (const Field& leaf : LeavesOf({field})) leaves_.push_back(Choose(leaf.name, leaf.type, all_int96));
  }
  for (int i = 0; i < std::ssize(fields_); ++i) {
    std::shared_ptr<arrow::DataType> type = fields_[i].type.ToArrow();
    if (!dialect.leaves.empty()) type = Store(i, Unwrap(arrow::MakeEmptyArray(type)))->type();
    stored_.push_back(arrow::field(fields_[i].name, type));
  }
}

FileSpelling::Leaf FileSpelling::Choose(const std::string& path, const DataType& type, bool all_int96) const {
  const std::string spelling(dialect_.StoredAs(path));
  // Paimon stores timestamps finer than microseconds as INT96.
  if (type.is_timestamp() &&
      (spelling == "int96" || (spelling.empty() && (all_int96 || type.stored_digits() == 9)))) {
    if (type.kind == TypeKind::kTimestampLtz && dialect_.writer == Dialect::kHive &&
        !TimeZone::Named(dialect_.zone).is_utc())
      RefuseForDialect(path, Format("is declared as an instant, but Hive has times on the clocks of {} "
                                    "there; declare it as TIMESTAMP",
                                    dialect_.zone));
    return {"int96", type.ToArrow()};
  }

  const bool is_string = type.is_text() || type.is_bytes();
  if (spelling.empty() || (is_string && (spelling == "enum" || spelling == "json" || spelling == "bson")))
    return {spelling, type.ToArrow()};
  if (is_string && spelling == "uuid") return {spelling, arrow::fixed_size_binary(16)};
  const std::shared_ptr<arrow::DataType> stored =
      StoredTypeNamed(spelling.substr(0, spelling.find(kAdjustedTime)));
  if (!stored || (stored->id() == arrow::Type::DURATION && type.kind != TypeKind::kBigInt))
    RefuseForDialect(path, Format("is {} in the table's files, which lochan cannot write from {}", spelling,
                                  type.ToString()));
  return {spelling, stored};
}

std::shared_ptr<arrow::Field> FileSpelling::RecordedField(int column) const {
  const auto found = std::ranges::find_if(dialect_.arrow_fields, [&](const auto& field) {
    return EqualsIgnoreCase(field->name(), fields_[column].name);
  });
  return found != dialect_.arrow_fields.end() ? *found : nullptr;
}

Array FileSpelling::Store(int column, const Array& values) const {
  if (dialect_.leaves.empty() && dialect_.writer.empty() && dialect_.arrow_fields.empty()) return values;
  const std::string column_path = PathOfColumn(fields_[column].name);
  if (const std::shared_ptr<arrow::Field> recorded = RecordedField(column))
    CheckFitsArrowField(*values, *recorded, column_path, dialect_);
  std::size_t next = first_leaves_[column];
  const auto store = [&](const Array& given, const DataType* type, const std::string& path) {
    const Leaf& leaf = leaves_[next++];
    if (leaf.spelling == "uuid" && type->is_text()) return UuidsFromText(*given, path);
    if (leaf.spelling == "json" && type->is_text())
      CheckIsJson(static_cast<const arrow::StringArray&>(*given), path);
    if (type->kind == TypeKind::kChar && dialect_.writer == Dialect::kSpark)
      return WithPadding(*given, type->precision);
    if (leaf.spelling != "int96" || !dialect_.is_julian) return StoreAs(given, leaf.type, path);
    return MoveTimes(*given, [&](std::int64_t time) {
      if (time < kFirstGregorianDay * kSecondsPerDay)
        RefuseForDialect(path, "has a time before 1582-10-15, which Hive would read in the Julian calendar");
      return time;
    });
  };
  return MapLeaves(values, &fields_[column].type, column_path, store);
}

NodePtr FileSpelling::Annotate(const NodePtr& root) const {
  std::size_t leaf = 0;
  return AnnotateFrom(root, leaf);
}

NodePtr FileSpelling::AnnotateFrom(const NodePtr& node, std::size_t& leaf) const {
  if (node->is_group()) {
    const auto& group = static_cast<const GroupNode&>(*node);
    parquet::schema::NodeVector children;
    for (int i = 0; i < group.field_count(); ++i) children.push_back(AnnotateFrom(group.field(i), leaf));
    const auto annotation = node->logical_type()->is_none() ? nullptr : node->logical_type();
    return GroupNode::Make(node->name(), node->repetition(), children, annotation, node->field_id());
  }

  const auto& given = static_cast<const parquet::schema::PrimitiveNode&>(*node);
  const auto as = [&](const std::shared_ptr<const LogicalType>& logical, parquet::Type::type physical) {
    return parquet::schema::PrimitiveNode::Make(node->name(), node->repetition(), logical, physical,
                                                given.type_length(), node->field_id());
  };
  const std::string& spelling = leaves_[leaf++].spelling;
  if (spelling == "int96") return as(LogicalType::None(), parquet::Type::INT96);
  if (spelling == "uuid") return as(LogicalType::UUID(), given.physical_type());
  if (spelling == "enum") return as(LogicalType::Enum(), given.physical_type());
  if (spelling == "json") return as(LogicalType::JSON(), given.physical_type());
  if (spelling == "bson") return as(LogicalType::BSON(), given.physical_type());
  if (spelling.empty() || !node->logical_type()->is_time()) return node;
  const auto unit = static_cast<const parquet::TimeLogicalType&>(*node->logical_type()).time_unit();
  return as(LogicalType::Time(spelling.ends_with(kAdjustedTime), unit), given.physical_type());
}

std::shared_ptr<const arrow::KeyValueMetadata> FileSpelling::FooterEntries() const {
  const auto entries = std::make_shared<arrow::KeyValueMetadata>();
  // Without these entries, Spark 3 fails on an old date and Hive 4 reads it in the Julian calendar. A Spark
  // version of 3.1 or later implies the Gregorian calendar.
  if (dialect_.writer == Dialect::kSpark) entries->Append(kSparkVersionKey, "3.1.0");
  if (dialect_.writer == Dialect::kHive) entries->Append(kHiveCalendarKey, "true");
  if (!dialect_.spark_fields.empty())
    entries->Append(kSparkSchemaKey, SparkSchemaOf(fields_, stored_, dialect_));
  for (const auto& [key, note] : dialect_.notes.items()) entries->Append(key, note.dump());

  // INT96 has no unit, so an Arrow schema must tell readers that the values have nanoseconds.
  const auto has_fine_int96 = [](const Leaf& leaf) {
    return leaf.spelling == "int96" &&
           static_cast<const arrow::TimestampType&>(*leaf.type).unit() == arrow::TimeUnit::NANO;
  };
  if (!dialect_.arrow_fields.empty() || std::ranges::any_of(leaves_, has_fine_int96)) {
    arrow::FieldVector fields;
    for (int i = 0; i < std::ssize(stored_); ++i) fields.push_back(AsRecorded(stored_[i], RecordedField(i)));
    // If a footer has an Arrow schema, pyarrow takes the other entries only from that schema, so repeat them
    // there.
    entries->Append(kArrowSchemaKey, EncodeArrowSchema(arrow::Schema(fields, entries)));
  }
  return entries->size() > 0 ? entries : nullptr;
}

}  // namespace lochan

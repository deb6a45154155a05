#include "format/conform.h"

#include <arrow/api.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "format/utf8_check.h"

namespace lochan {
namespace {

// Values keep their order when cast within a family.
enum class Family : std::uint8_t { kBoolean, kNumber, kBytes, kDateTime, kTime, kOther };

Family FamilyOf(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::BOOL) return Family::kBoolean;
  if (arrow::is_numeric(id) || arrow::is_decimal(id)) return Family::kNumber;
  if (arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
      id == arrow::Type::FIXED_SIZE_BINARY)
    return Family::kBytes;
  if (arrow::is_date(id) || id == arrow::Type::TIMESTAMP) return Family::kDateTime;
  return arrow::is_time(id) ? Family::kTime : Family::kOther;
}

[[noreturn]] void Refuse(const arrow::DataType& from, const DataType& to, std::string_view why) {
  Fail(ErrorCode::kCorrupt, "it holds {}, which {} {}", from.ToString(), why, to.ToString());
}

std::shared_ptr<arrow::Array> ConformScalars(const arrow::Array& values, const DataType& type) {
  const std::shared_ptr<arrow::DataType> target = type.ToArrow();
  const arrow::DataType& source = *values.type();
  const Family from = FamilyOf(source);
  const Family to = FamilyOf(*target);
  // ORC has no time type, so Paimon stores milliseconds and Iceberg microseconds.
  const bool orc_time =
      to == Family::kTime &&
      source.id() == (target->id() == arrow::Type::TIME32 ? arrow::Type::INT32 : arrow::Type::INT64);
  if (from == Family::kOther || (from != to && from != Family::kBytes && !type.is_text() && !orc_time)) {
    Refuse(source, type, "cannot be read as");
  }

  // Arrow refuses a cast to a decimal that cannot hold every value of the integer type. Going through
  // DECIMAL(20, 0) makes it check the actual values instead.
  const bool via_decimal = arrow::is_integer(source.id()) && type.kind == TypeKind::kDecimal;
  auto result = via_decimal ? arrow::compute::Cast(
                                  *Unwrap(arrow::compute::Cast(values, arrow::decimal128(20, 0))), target)
                            : arrow::compute::Cast(values, target);

  bool exact = result.ok();
  // Casts that involve floats or give dates can lose digits silently, so cast back and compare. Arrow checks
  // the other casts itself.
  if (exact && from == to &&
      (arrow::is_floating(source.id()) || type.is_floating() || type.kind == TypeKind::kDate)) {
    const auto back = arrow::compute::Cast(**result, values.type(), arrow::compute::CastOptions::Unsafe());
    exact = back.ok() && (*back)->Equals(values, arrow::EqualOptions().nans_equal(true));
  }
  if (!exact) Refuse(source, type, "has a value that would change if read as");
  return *result;
}

// Durations as integers in the column's unit. A column without a unit gets the stored numbers unchanged.
std::shared_ptr<arrow::Array> CountsOf(const arrow::Array& durations, const DataType& type) {
  if (type.flavor != DataType::Flavor::kDuration) return Unwrap(durations.View(arrow::int64()));
  const auto unit = arrow::duration(static_cast<arrow::TimeUnit::type>(type.precision / 3));
  const auto counts = arrow::compute::Cast(durations, unit);
  if (!counts.ok())
    Fail(ErrorCode::kCorrupt, "it holds {}, which has a value that would change if read as {}",
         durations.type()->ToString(), unit->ToString());
  return Unwrap((*counts)->View(arrow::int64()));
}

std::shared_ptr<arrow::Array> ConformChild(const arrow::Array& parent, int position, const Field& field,
                                           const FieldFinder& finder) {
  return Conform(arrow::MakeArray(parent.data()->child_data[position]), field.type, finder.Inside(field));
}

std::shared_ptr<arrow::Array> ConformRow(const arrow::Array& values, const DataType& type,
                                         const FieldFinder& finder) {
  std::vector<FileColumn> in_file;
  for (const auto& field : values.type()->fields()) {
    const std::string id = field->HasMetadata() ? field->metadata()->Get(kFieldIdKey).ValueOr("") : "";
    in_file.push_back({field->name(), ParseNumber<std::int32_t>(id).value_or(-1)});
  }
  arrow::ArrayDataVector children;
  for (const Field& field : type.children) {
    const int found = finder.Find(in_file, field);
    children.push_back((found >= 0 ? ConformChild(values, found, field, finder)
                                   : finder.Fill(field, values.offset() + values.length()))
                           ->data());
  }
  return WithChildren(values, type.ToArrow(), std::move(children));
}

std::shared_ptr<arrow::Array> ConformMap(const arrow::Array& values, const DataType& type,
                                         const FieldFinder& finder) {
  const auto entries = arrow::MakeArray(values.data()->child_data[0]);
  const auto part = [&](int i) { return ConformChild(*entries, i, type.children[i], finder)->data(); };
  const std::shared_ptr<arrow::DataType> target = type.ToArrow();
  return WithChildren(values, target,
                      {WithChildren(*entries, target->field(0)->type(), {part(0), part(1)})->data()});
}

}  // namespace

std::shared_ptr<arrow::Array> UuidsAsText(const arrow::Array& values) {
  const auto bytes =
      std::static_pointer_cast<arrow::BinaryArray>(Unwrap(arrow::compute::Cast(values, arrow::binary())));
  arrow::StringBuilder text;
  for (const std::optional<std::string_view> uuid : *bytes) {
    if (uuid && uuid->size() != 16) Fail(ErrorCode::kCorrupt, "it holds a UUID of {} bytes", uuid->size());
    Check(uuid ? text.Append(FormatUuid(*uuid)) : text.AppendNull());
  }
  return Unwrap(text.Finish());
}

std::shared_ptr<arrow::Array> WithChildren(const arrow::Array& parent, std::shared_ptr<arrow::DataType> type,
                                           arrow::ArrayDataVector children) {
  const std::shared_ptr<arrow::ArrayData> data = parent.data()->Copy();
  data->type = std::move(type);
  data->child_data = std::move(children);
  return arrow::MakeArray(data);
}

std::shared_ptr<arrow::Array> Conform(const std::shared_ptr<arrow::Array>& values, const DataType& type,
                                      const FieldFinder& finder) {
  const arrow::DataType& source = *values->type();
  // When matching by id, equal nested types are not enough: fields of the same names can have other ids.
  if (!(type.is_nested() && finder.by_id()) && source.Equals(*type.ToArrow())) return values;

  const auto again = [&](const std::shared_ptr<arrow::DataType>& plainer) {
    return Conform(Unwrap(arrow::compute::Cast(*values, plainer)), type, finder);
  };
  switch (source.id()) {
    case arrow::Type::NA:
      return RepeatValue(type, {}, values->length());
    case arrow::Type::EXTENSION: {
      const std::shared_ptr<arrow::Array> storage =
          static_cast<const arrow::ExtensionArray&>(*values).storage();
      const bool is_uuid = static_cast<const arrow::ExtensionType&>(source).extension_name() == "arrow.uuid";
      return is_uuid && type.is_text() ? UuidsAsText(*storage) : Conform(storage, type, finder);
    }
    case arrow::Type::DURATION:
      return Conform(CountsOf(*values, type), type, finder);
    case arrow::Type::INT32:
      // ORC files have a time's milliseconds.
      if (type.flavor != DataType::Flavor::kMicroseconds) break;
      return again(arrow::time32(arrow::TimeUnit::MILLI));
    case arrow::Type::DICTIONARY:
      return again(static_cast<const arrow::DictionaryType&>(source).value_type());
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return again(arrow::list(source.field(0)));
    default:
      break;
  }

  if (type.flavor == DataType::Flavor::kUuid && !arrow::is_string(source.id())) return UuidsAsText(*values);
  if (!type.is_nested()) return ConformScalars(*values, type);
  if (type.kind == TypeKind::kRow && source.id() == arrow::Type::STRUCT)
    return ConformRow(*values, type, finder);
  if (type.kind == TypeKind::kMap && source.id() == arrow::Type::MAP)
    return ConformMap(*values, type, finder);
  if (type.kind != TypeKind::kArray || source.id() != arrow::Type::LIST)
    Refuse(source, type, "cannot be read as");
  return WithChildren(*values, type.ToArrow(), {ConformChild(*values, 0, type.children[0], finder)->data()});
}

Value ConformBound(const std::shared_ptr<arrow::Array>& bound, const DataType& type) {
  if (FamilyOf(*bound->type()) != FamilyOf(*type.ToArrow())) return {};
  try {
    const Value value = ValueAt(*Conform(bound, type), 0);
    const auto* number = std::get_if<double>(&value);
    return number != nullptr && std::isnan(*number) ? Value() : value;
  } catch (const Error&) {
    return {};  // Reading the rows will report it.
  }
}

std::string FindUndeclaredField(const arrow::DataType& stored, const DataType& declared) {
  const arrow::DataType& parent = stored.id() == arrow::Type::MAP ? *stored.field(0)->type() : stored;
  const bool is_row = declared.kind == TypeKind::kRow;
  for (int i = 0; i < parent.num_fields() && declared.is_nested(); ++i) {
    std::string step = is_row ? "." + parent.field(i)->name() : "";
    const int found = is_row ? FindField(declared.children, parent.field(i)->name()) : i;
    if (found < 0 || found >= std::ssize(declared.children)) return step;
    if (const std::string rest = FindUndeclaredField(*parent.field(i)->type(), declared.children[found].type);
        !rest.empty())
      return step + rest;
  }
  return "";
}

ColumnMatch::ColumnMatch(std::shared_ptr<const ReadRequest> request, std::vector<FileColumn> file_columns)
    : request_(std::move(request)), finder_(request_->field_ids ? &*request_->field_ids : nullptr) {
  if (request_->on_columns) request_->on_columns(file_columns);
  if (finder_.by_id() && !request_->field_ids->name_mapping &&
      std::ranges::all_of(file_columns, [](const FileColumn& column) { return column.id < 0; })) {
    finder_.MatchNamesToo();
    for (int i = 0; i < std::ssize(file_columns) && request_->field_ids->numbers_by_position; ++i)
      file_columns[i].id = i + 1;
  }
  std::vector<std::string> names;
  // Old versions of Hive stored no names, only _col0, _col1, ...
  bool by_position = !finder_.by_id();
  for (const FileColumn& column : file_columns) {
    by_position = by_position && column.name == Format("_col{}", names.size());
    names.push_back(column.name);
  }
  for (int i = 0; i < std::ssize(request_->fields); ++i) {
    const int found = finder_.Find(file_columns, request_->fields[i]);
    column_of_field_.push_back(found < 0 && by_position && i < std::ssize(names) ? i : found);
  }
  if (request_->on_undeclared) {
    const std::set<int> declared(column_of_field_.begin(), column_of_field_.end());
    for (int column = 0; column < std::ssize(names); ++column) {
      // Skip the column in which pandas stores the row numbers of a filtered frame.
      if (!declared.contains(column) && !names[column].starts_with("__index_level_"))
        request_->on_undeclared(names[column]);
    }
  }

  if (!finder_.by_id() && std::ranges::all_of(column_of_field_, [](int column) { return column < 0; })) {
    Fail(ErrorCode::kCorrupt, "it has none of the table's columns, only {}", JoinSome(names));
  }

  std::vector<Field> projected;
  for (const int field : request_->projection) {
    projected.push_back(request_->fields[field]);
    if (ColumnOf(field) >= 0 && !std::ranges::contains(needed_, ColumnOf(field)))
      needed_.push_back(ColumnOf(field));
  }
  std::ranges::sort(needed_);
  schema_ = ToArrowSchema(projected);
}

void ColumnMatch::CheckRowCount(std::int64_t rows) const {
  if (request_->rows >= 0 && request_->rows != rows)
    Fail(ErrorCode::kCorrupt, "it has {}, but the table's manifest says {}", Counted(rows, "row"),
         *request_->rows);
}

Bounds ColumnMatch::BoundsOfMissing(int field) const {
  return Bounds::Exactly(finder_.Fill(request_->fields[field]));
}

const DataType* ColumnMatch::OnlyTypeOfColumn(int column) const {
  return std::ranges::count(column_of_field_, column) == 1 ? &TypeOfColumn(column) : nullptr;
}

const DataType& ColumnMatch::TypeOfColumn(int column) const {
  return TypeOf(static_cast<int>(std::ranges::find(column_of_field_, column) - column_of_field_.begin()));
}

std::shared_ptr<arrow::RecordBatch> ColumnMatch::Assemble(const arrow::ArrayVector& needed_columns,
                                                          std::int64_t rows,
                                                          const std::vector<bool>& ready) const {
  arrow::ArrayVector columns;
  for (const int field : request_->projection) {
    if (ColumnOf(field) < 0) {
      columns.push_back(finder_.Fill(request_->fields[field], rows));
      continue;
    }
    try {
      const auto position = std::ranges::lower_bound(needed_, ColumnOf(field)) - needed_.begin();
      if (request_->on_undeclared) {
        const std::string path = FindUndeclaredField(*needed_columns[position]->type(), TypeOf(field));
        if (!path.empty()) request_->on_undeclared(request_->fields[field].name + path);
      }
      std::shared_ptr<arrow::Array> values = needed_columns[position];
      if (ready.empty() || !ready[position])
        values = Conform(values, TypeOf(field), finder_.Inside(request_->fields[field]));
      columns.push_back(std::move(values));
      if (!HoldsOnlyUtf8(*columns.back()))
        Fail(ErrorCode::kCorrupt, "it holds text that is not UTF-8, which can be read only as BYTES");
    } catch (const Error& error) {
      Fail(error.code(), "in column '{}' {}", request_->fields[field].name, error.what());
    }
  }
  return BatchOf(schema_, rows, std::move(columns));
}

}  // namespace lochan

#include "format/parquet/engine_schemas.h"

#include <arrow/api.h>
#include <arrow/extension_type.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <set>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "format/leaves.h"
#include "format/parquet/writer_marks.h"
#include "format/stored_type.h"

namespace lochan {
namespace {

using nlohmann::json;
using Type = std::shared_ptr<arrow::DataType>;

const arrow::FieldVector& ChildrenOf(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
}

// The child of `recorded` that corresponds to child number `position` of `parent`, or null.
std::shared_ptr<arrow::Field> RecordedChild(const arrow::DataType& parent, std::size_t position,
                                            const arrow::DataType& recorded) {
  const arrow::FieldVector& children = ChildrenOf(recorded);
  if (parent.id() != arrow::Type::STRUCT)
    return recorded.id() != arrow::Type::STRUCT && children.size() == ChildrenOf(parent).size()
               ? children[position]
               : nullptr;
  const std::string& name = parent.fields()[position]->name();
  const auto found = std::ranges::find_if(
      children, [&](const auto& child) { return EqualsIgnoreCase(child->name(), name); });
  return found != children.end() ? *found : nullptr;
}

Type LeafAsRecorded(const Type& stored, const arrow::Field& recorded) {
  const Type& type = recorded.type();
  if (stored->id() == arrow::Type::TIMESTAMP && type->id() == arrow::Type::TIMESTAMP)
    return arrow::timestamp(static_cast<const arrow::TimestampType&>(*stored).unit(),
                            static_cast<const arrow::TimestampType&>(*type).timezone());
  if (type->id() == arrow::Type::EXTENSION)
    return static_cast<const arrow::ExtensionType&>(*type).storage_type()->Equals(*stored) ? type : stored;
  if (type->id() != arrow::Type::DICTIONARY || stored->id() != arrow::Type::STRING) return stored;
  // pandas picks an index type just wide enough for one file's categories, so use int32 instead. Polars
  // describes its dictionary in the field's metadata, so its type is kept.
  return recorded.HasMetadata() ? type : arrow::dictionary(arrow::int32(), stored);
}

// The values of a Polars Enum, if the field is one. The metadata has each as `<length>;<value>`.
std::optional<std::set<std::string, std::less<>>> EnumValues(const arrow::Field& field) {
  for (std::int64_t i = 0; field.HasMetadata() && i < field.metadata()->size(); ++i) {
    if (!field.metadata()->key(i).starts_with("_PL_ENUM_VALUES")) continue;
    std::set<std::string, std::less<>> values;
    for (std::string_view rest = field.metadata()->value(i); rest.contains(';');) {
      const std::size_t length = ParseNumber<std::size_t>(rest.substr(0, rest.find(';'))).value_or(0);
      rest.remove_prefix(rest.find(';') + 1);
      values.emplace(rest.substr(0, length));
      rest.remove_prefix(std::min(length, rest.size()));
    }
    return values;
  }
  return std::nullopt;
}

void CheckCategories(const arrow::Array& values, const arrow::Field& recorded, const std::string& path) {
  const auto allowed = EnumValues(recorded);
  if (!allowed && static_cast<const arrow::DictionaryType&>(*recorded.type()).ordered())
    RefuseForDialect(path, "has ordered categories in the table's files, whose order lochan cannot keep");
  if (!allowed || values.type_id() != arrow::Type::STRING) return;
  for (const std::optional<std::string_view> value : static_cast<const arrow::StringArray&>(values)) {
    if (value && !allowed->contains(*value))
      RefuseForDialect(path,
                       Format("has {}, which is not in the Enum of the table's files", Excerpt(*value)));
  }
}

std::shared_ptr<arrow::Field> WithPlainLists(const std::shared_ptr<arrow::Field>& field) {
  const arrow::DataType& type = *field->type();
  if (type.id() == arrow::Type::EXTENSION) {
    const Type& storage = static_cast<const arrow::ExtensionType&>(type).storage_type();
    return storage->num_fields() > 0 ? WithPlainLists(arrow::field(field->name(), storage, field->nullable()))
                                     : field;
  }
  arrow::FieldVector children = ChildrenOf(type);
  if (children.empty()) return field;
  std::ranges::transform(children, children.begin(), WithPlainLists);
  if (type.id() == arrow::Type::MAP)
    return field->WithType(std::make_shared<arrow::MapType>(children[0], children[1]));
  return field->WithType(type.id() == arrow::Type::STRUCT ? arrow::struct_(children)
                                                          : arrow::list(children[0]));
}

json SparkTypeOf(const DataType& type, const arrow::DataType& stored, const std::string& path,
                 const Dialect& dialect) {
  const auto child = [&](std::size_t i) {
    return SparkTypeOf(type.children[i].type, *ChildrenOf(stored)[i]->type(),
                       PathOfChild(path, type.kind, i, type.children[i].name), dialect);
  };
  if (type.kind == TypeKind::kArray)
    return {{"type", "array"}, {"elementType", child(0)}, {"containsNull", true}};
  if (type.kind == TypeKind::kMap)
    return {{"type", "map"}, {"keyType", child(0)}, {"valueType", child(1)}, {"valueContainsNull", true}};
  if (type.kind == TypeKind::kRow) {
    json fields = json::array();
    for (std::size_t i = 0; i < type.children.size(); ++i)
      fields.push_back({{"name", type.children[i].name},
                        {"type", child(i)},
                        {"nullable", true},
                        {"metadata", json::object()}});
    return {{"type", "struct"}, {"fields", fields}};
  }

  using enum TypeKind;
  static const std::map<TypeKind, std::string_view> kNames = {
      {kBoolean, "boolean"},       {kTinyInt, "byte"}, {kSmallInt, "short"}, {kInt, "integer"},
      {kBigInt, "long"},           {kFloat, "float"},  {kDouble, "double"},  {kVarChar, "string"},
      {kVarBinary, "binary"},      {kDate, "date"},    {kTime, "time(6)"},   {kTimestamp, "timestamp_ntz"},
      {kTimestampLtz, "timestamp"}};
  if (dialect.StoredAs(path) == "int96" || (type.is_timestamp() && type.stored_digits() == 9))
    return "timestamp";
  const DataType plain = stored.id() == arrow::Type::DURATION ? type : FromArrow(stored);
  if (plain.kind == kDecimal) return Format("decimal({},{})", plain.precision, plain.scale);
  return kNames.at(plain.kind);
}

}  // namespace

std::shared_ptr<arrow::Field> AsRecorded(const std::shared_ptr<arrow::Field>& stored,
                                         const std::shared_ptr<arrow::Field>& recorded) {
  if (!recorded) return stored;
  const arrow::DataType& own = *stored->type();
  arrow::FieldVector children = ChildrenOf(own);
  for (std::size_t i = 0; i < children.size(); ++i)
    children[i] = AsRecorded(children[i], RecordedChild(own, i, *recorded->type()));
  Type type;
  if (own.id() == arrow::Type::STRUCT) {
    type = arrow::struct_(children);
  } else if (own.id() == arrow::Type::MAP) {
    type = std::make_shared<arrow::MapType>(children[0], children[1]);
  } else if (own.id() != arrow::Type::LIST) {
    type = LeafAsRecorded(stored->type(), *recorded);
  } else if (recorded->type()->id() == arrow::Type::FIXED_SIZE_LIST) {
    type = arrow::fixed_size_list(
        children[0], static_cast<const arrow::FixedSizeListType&>(*recorded->type()).list_size());
  } else {
    type = arrow::list(children[0]);
  }
  return stored->WithType(type)->WithMetadata(recorded->metadata());
}

void CheckFitsArrowField(const arrow::Array& values, const arrow::Field& recorded, const std::string& path,
                         const Dialect& dialect) {
  const arrow::DataType& type = *recorded.type();
  if (type.id() == arrow::Type::DICTIONARY) CheckCategories(values, recorded, path);
  if (type.id() == arrow::Type::FIXED_SIZE_LIST && values.type_id() == arrow::Type::LIST) {
    const std::int32_t length = static_cast<const arrow::FixedSizeListType&>(type).list_size();
    if (values.null_count() > 0 && dialect.writer != Dialect::kPolars)
      RefuseForDialect(path,
                       "has a null, which pyarrow cannot read among the files' arrays of a fixed length");
    for (std::int64_t row = 0; row < values.length(); ++row) {
      if (values.IsValid(row) && static_cast<const arrow::ListArray&>(values).value_length(row) != length)
        RefuseForDialect(
            path,
            Format("has an array of another length than {}, which all have in the table's files", length));
    }
  }
  const arrow::ArrayData& parent =
      values.type_id() == arrow::Type::MAP ? *values.data()->child_data[0] : *values.data();
  for (std::size_t i = 0; i < parent.child_data.size(); ++i) {
    if (const std::shared_ptr<arrow::Field> child = RecordedChild(*values.type(), i, type))
      CheckFitsArrowField(*arrow::MakeArray(parent.child_data[i]), *child, path, dialect);
  }
}

void UsePlainLists(const parquet::FileMetaData& footer) {
  const std::optional<std::string> text = FindInFooter(footer, kArrowSchemaKey);
  if (!text) return;
  const parquet::SchemaDescriptor& leaves = *footer.schema();
  if (std::ranges::none_of(std::views::iota(0, leaves.num_columns()),
                           [&](int leaf) { return leaves.Column(leaf)->max_repetition_level() > 0; }))
    return;
  arrow::FieldVector fields = DecodeArrowSchema(*text);
  std::ranges::transform(fields, fields.begin(), WithPlainLists);
  // Arrow has no API to override the stored schema. The const cast is safe: only this footer uses the
  // entries.
  Check(std::const_pointer_cast<arrow::KeyValueMetadata>(footer.key_value_metadata())
            ->Set(kArrowSchemaKey, EncodeArrowSchema(arrow::Schema(fields))));
}

std::string SparkSchemaOf(const std::vector<Field>& fields, const arrow::FieldVector& stored,
                          const Dialect& dialect) {
  json described = json::array();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string path = PathOfColumn(fields[i].name);
    json field = dialect.spark_fields.contains(path)
                     ? dialect.spark_fields.at(path)
                     : json{{"type", SparkTypeOf(fields[i].type, *stored[i]->type(), path, dialect)},
                            {"metadata", json::object()}};
    field["name"] = fields[i].name;
    field["nullable"] = true;
    described.push_back(std::move(field));
  }
  return json{{"type", "struct"}, {"fields", described}}.dump();
}

}  // namespace lochan

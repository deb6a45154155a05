// What a Parquet footer says about the file's columns.

#include <arrow/api.h>
#include <parquet/arrow/schema.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/encoding/json.h"
#include "base/text.h"
#include "format/leaves.h"
#include "format/parquet/footer.h"
#include "format/parquet/parquet_format.h"
#include "format/parquet/writer_marks.h"
#include "format/stored_type.h"

namespace lochan {
namespace {

using nlohmann::json;
using parquet::arrow::SchemaField;

constexpr const char* kSparkCharKey = "__CHAR_VARCHAR_TYPE_STRING";

TypeKind KindOfNested(const arrow::DataType& type) {
  if (type.id() == arrow::Type::STRUCT) return TypeKind::kRow;
  if (type.id() == arrow::Type::MAP) return TypeKind::kMap;
  return TypeKind::kArray;
}

const arrow::DataType* WithoutExtension(const arrow::DataType* type) {
  return type->id() == arrow::Type::EXTENSION
             ? static_cast<const arrow::ExtensionType*>(type)->storage_type().get()
             : type;
}

// Whether a reader would get another type or meaning from Parquet's own schema.
bool SaysMoreThanParquet(const std::shared_ptr<arrow::Field>& field) {
  const arrow::DataType& type = *field->type();
  if (field->HasMetadata() && field->metadata()->size() > (field->metadata()->Contains(kFieldIdKey) ? 1 : 0))
    return true;
  if (type.id() == arrow::Type::TIMESTAMP) {
    const std::string& zone = static_cast<const arrow::TimestampType&>(type).timezone();
    return !zone.empty() && zone != "UTC";
  }
  using arrow::Type;
  return std::ranges::contains(
             std::array{Type::DURATION, Type::DICTIONARY, Type::FIXED_SIZE_LIST, Type::EXTENSION},
             type.id()) ||
         std::ranges::any_of(type.fields(), SaysMoreThanParquet);
}

// Reduces pandas' footer note to what pandas cannot infer: the index, and types such as `Int64` and
// `category`. Null if nothing is left.
json PandasNote(json note, const std::vector<Field>& fields) {
  const auto is_column = [&](const json& name) {
    return name.is_string() && FindField(fields, name.get<std::string>()) >= 0;
  };
  json index = json::array();
  std::ranges::copy_if(note.at("index_columns"), std::back_inserter(index), is_column);
  json columns = json::array();
  std::ranges::copy_if(note.at("columns"), std::back_inserter(columns), [&](const json& column) {
    const json name = column.value("field_name", json());
    const json dtype = column.value("numpy_type", json());
    return is_column(name) &&
           (std::ranges::contains(index, name) ||
            (dtype != column.value("pandas_type", json()) && dtype != "str" && dtype != "object"));
  });
  if (index.empty() && columns.empty() && note.value("attributes", json()).empty()) return {};
  note["index_columns"] = std::move(index);
  note["columns"] = std::move(columns);
  return note;
}

// GeoPandas' footer note without the bounding box and geometry types, which describe only one file's rows.
json GeoNote(json note) {
  for (json& column : note.at("columns")) {
    column.erase("bbox");
    column["geometry_types"] = json::array();
  }
  return note;
}

NameMapping IdsOf(const arrow::Field& field, std::string name) {
  const std::string id = field.HasMetadata() ? field.metadata()->Get(kFieldIdKey).ValueOr("") : "";
  NameMapping node{{std::move(name)}, ParseNumber<std::int32_t>(id).value_or(-1)};
  const arrow::DataType& type = *field.type();
  const bool is_map = type.id() == arrow::Type::MAP;
  for (const auto& child : (is_map ? *type.field(0)->type() : type).fields()) {
    const char* role = !is_map ? "element" : node.children.empty() ? "key" : "value";
    node.children.push_back(IdsOf(*child, type.id() == arrow::Type::STRUCT ? child->name() : role));
  }
  return node;
}

class FileSchema {
 public:
  explicit FileSchema(InputFile file) : footer_(ReadFooter(file)), marks_(*footer_) {
    parquet::ArrowReaderProperties properties;
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    properties.set_arrow_extensions_enabled(false);
    Check(parquet::arrow::SchemaManifest::Make(footer_->schema(), nullptr, properties, &manifest_));
    if (const std::optional<std::string> text = FindInFooter(*footer_, kArrowSchemaKey))
      arrow_fields_ = DecodeArrowSchema(*text);
    for (const auto& field : arrow_fields_) NoteArrowLeaves(*field->type(), PathOfColumn(field->name()));
    for (const json& field : JsonAt(kSparkSchemaKey).value("fields", json::array()))
      spark_fields_[PathOfColumn(field.at("name").get<std::string>())] = field;
  }

  std::int64_t rows() const { return footer_->num_rows(); }

  NameMapping FieldIds() const {
    NameMapping root;
    for (const SchemaField& column : manifest_.schema_fields)
      root.children.push_back(IdsOf(*column.field, column.field->name()));
    return root;
  }

  std::vector<Field> Columns() const {
    std::vector<Field> columns;
    for (const SchemaField& column : manifest_.schema_fields) {
      const std::string path = PathOfColumn(column.field->name());
      Field& field = columns.emplace_back(column.field->name(), TypeOf(column, path));
      if (IsVariant(column)) RefuseType(path, "VARIANT");
      if (!field.type.is_text() || !spark_fields_.contains(path)) continue;
      // A collation may follow the length.
      const std::string mark =
          spark_fields_.at(path).value("metadata", json::object()).value(kSparkCharKey, "");
      if (mark.contains(')')) field.type = ParseType(mark.substr(0, mark.find(')') + 1));
    }
    return columns;
  }

  Dialect DialectOf(std::vector<Field> fields, const std::vector<Field>& keys) const {
    Dialect dialect;
    if (marks_.is_spark()) dialect.writer = Dialect::kSpark;
    if (!marks_.hive_zone().empty()) {
      dialect.writer = Dialect::kHive;
      dialect.zone = marks_.hive_zone();
      dialect.is_julian = marks_.has_julian_int96();
    }

    fields.insert(fields.end(), keys.begin(), keys.end());
    for (const SchemaField& column : manifest_.schema_fields) {
      const int found = FindField(fields, column.field->name());
      if (found < 0) continue;
      const std::string path = PathOfColumn(column.field->name());
      AddSpellings(column, fields[found].type, path, dialect);
      if (IsVariant(column)) dialect.leaves[LeavesOf({fields[found]})[0].name] = {"variant", INT32_MAX};
      if (spark_fields_.contains(path) && IsWorthKeeping(spark_fields_.at(path), column, fields[found].type))
        dialect.spark_fields[path] = spark_fields_.at(path);
      if (FindField(keys, column.field->name()) < 0) continue;
      dialect.has_keys = true;
      // The file stores the key as a timestamp, which holds more than the directory's name does, such as a
      // day.
      if (column.field->type()->id() == arrow::Type::TIMESTAMP && !fields[found].type.is_timestamp())
        dialect.leaves[path] = {"a timestamp of its own", INT32_MAX};
    }

    std::ranges::copy_if(arrow_fields_, std::back_inserter(dialect.arrow_fields), [&](const auto& field) {
      return FindField(fields, field->name()) >= 0 && SaysMoreThanParquet(field);
    });
    if (!dialect.arrow_fields.empty() && footer_->created_by().starts_with("Polars"))
      dialect.writer = Dialect::kPolars;
    if (const json note = JsonAt("pandas"); !note.empty()) {
      if (json kept = PandasNote(note, fields); !kept.is_null()) dialect.notes["pandas"] = std::move(kept);
    }
    if (const json note = JsonAt("geo"); !note.empty()) dialect.notes["geo"] = GeoNote(note);
    return dialect;
  }

 private:
  [[noreturn]] static void RefuseType(const std::string& path, std::string_view type) {
    Fail(
        ErrorCode::kUnsupported,
        "its column '{}' has the type {}, which lochan lacks. List the other columns after the table's name.",
        path, type);
  }

  // Empty if the footer has no such object. Spark 1.1 wrote its schema in another notation.
  json JsonAt(std::string_view key) const {
    const std::optional<std::string> text = FindInFooter(*footer_, key);
    return text && text->starts_with('{') ? ParseJson(*text) : json::object();
  }

  void NoteArrowLeaves(const arrow::DataType& given, const std::string& path) {
    const arrow::DataType& type = *WithoutExtension(&given);
    if (type.num_fields() == 0) arrow_leaves_[path] = type.GetSharedPtr();
    const arrow::FieldVector& children =
        type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
    for (std::size_t i = 0; i < children.size(); ++i)
      NoteArrowLeaves(*children[i]->type(), PathOfChild(path, KindOfNested(type), i, children[i]->name()));
  }

  static const std::vector<SchemaField>& ChildrenOf(const SchemaField& node) {
    return node.field->type()->id() == arrow::Type::MAP ? node.children[0].children : node.children;
  }

  const parquet::ColumnDescriptor& LeafOf(const SchemaField& node) const {
    return *footer_->schema()->Column(node.column_index);
  }

  bool IsVariant(const SchemaField& column) const {
    const std::string path = PathOfColumn(column.field->name());
    const parquet::schema::GroupNode& root = *footer_->schema()->group_node();
    return root.field(static_cast<int>(&column - manifest_.schema_fields.data()))
               ->logical_type()
               ->is_variant() ||
           (spark_fields_.contains(path) && spark_fields_.at(path).at("type") == "variant");
  }

  // The Arrow type that the writer meant. Parquet has no durations, and INT96 has neither a unit nor a zone,
  // so those come from the footer's Arrow schema. Spark's INT96 values are always instants.
  std::shared_ptr<arrow::DataType> MeaningOf(const SchemaField& leaf, const std::string& path) const {
    const auto found = arrow_leaves_.find(path);
    const arrow::Type::type meant = found != arrow_leaves_.end() ? found->second->id() : arrow::Type::NA;
    if (LeafOf(leaf).physical_type() == parquet::Type::INT96) {
      if (meant == arrow::Type::TIMESTAMP) return found->second;
      if (marks_.is_spark()) return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    }
    return meant == arrow::Type::DURATION ? found->second : leaf.field->type();
  }

  DataType TypeOf(const SchemaField& node, const std::string& path) const {
    if (!node.is_leaf()) {
      DataType type{KindOfNested(*node.field->type())};
      for (const SchemaField& child : ChildrenOf(node)) {
        const std::size_t i = type.children.size();
        std::string name = child.field->name();
        if (type.kind == TypeKind::kArray) name = "element";
        if (type.kind == TypeKind::kMap) name = i == 0 ? "key" : "value";
        type.children.push_back({name, TypeOf(child, PathOfChild(path, type.kind, i, name))});
      }
      return type;
    }
    const parquet::LogicalType& logical = *LeafOf(node).logical_type();
    if (logical.is_interval()) RefuseType(path, "INTERVAL");
    if (logical.is_UUID() || logical.is_enum()) return {TypeKind::kVarChar};
    const std::shared_ptr<arrow::DataType> meant = MeaningOf(node, path);
    switch (meant->id()) {
      case arrow::Type::NA:
        return {TypeKind::kRow};
      case arrow::Type::DECIMAL256:
        RefuseType(path, meant->ToString());
      case arrow::Type::TIME64:
        return {.kind = TypeKind::kTime, .precision = 6, .flavor = DataType::Flavor::kMicroseconds};
      case arrow::Type::DURATION:
        return {.kind = TypeKind::kBigInt,
                .precision = 3 * static_cast<int>(static_cast<const arrow::DurationType&>(*meant).unit()),
                .flavor = DataType::Flavor::kDuration};
      default:
        return FromArrow(*meant);
    }
  }

  std::optional<Dialect::Stored> SpellingOfLeaf(const SchemaField& node, const DataType& declared,
                                                const std::string& path) const {
    constexpr int kAnnotated = 2000;
    const parquet::LogicalType& logical = *LeafOf(node).logical_type();
    if (LeafOf(node).physical_type() == parquet::Type::INT96)
      return declared.is_timestamp() ? std::optional(Dialect::Stored{"int96", kAnnotated}) : std::nullopt;
    for (const auto& [is_it, name] : {std::pair(logical.is_UUID(), "uuid"),
                                      {logical.is_enum(), "enum"},
                                      {logical.is_JSON(), "json"},
                                      {logical.is_BSON(), "bson"},
                                      {logical.is_interval(), "interval"},
                                      {logical.is_geometry(), "geometry"},
                                      {logical.is_geography(), "geography"}}) {
      if (is_it) return Dialect::Stored{name, kAnnotated};
    }
    const std::shared_ptr<arrow::DataType> meant = MeaningOf(node, path);
    if (meant->id() == arrow::Type::DECIMAL256) return Dialect::Stored{meant->ToString(), kAnnotated};
    // The null type ranks lowest, so that any file with a real type for the leaf wins.
    if (meant->id() == arrow::Type::NA) return Dialect::Stored{meant->ToString(), -1};
    std::optional<Dialect::Stored> stored = SpellingOf(*meant, declared);
    if (stored && logical.is_time() &&
        static_cast<const parquet::TimeLogicalType&>(logical).is_adjusted_to_utc())
      stored->name += kAdjustedTime;
    return stored;
  }

  void AddSpellings(const SchemaField& node, const DataType& declared, const std::string& path,
                    Dialect& dialect) const {
    if (node.is_leaf()) {
      if (!declared.is_nested())
        dialect.leaves[path] = SpellingOfLeaf(node, declared, path).value_or(Dialect::Stored());
      return;
    }
    const std::vector<SchemaField>& children = ChildrenOf(node);
    for (std::size_t i = 0; i < children.size() && declared.kind == KindOfNested(*node.field->type()); ++i) {
      const std::string& name = children[i].field->name();
      const int found =
          declared.kind == TypeKind::kRow ? FindField(declared.children, name) : static_cast<int>(i);
      if (found >= 0)
        AddSpellings(children[i], declared.children[found].type, PathOfChild(path, declared.kind, i, name),
                     dialect);
    }
  }

  // Whether new files should repeat this field of Spark's schema. Spark derives all but metadata, intervals
  // and user-defined types from Parquet's types. The field must also still match the table's declared type.
  bool IsWorthKeeping(const json& field, const SchemaField& column, const DataType& declared) const {
    const std::string type = field.at("type").dump();
    if (IsVariant(column) || (field.value("metadata", json::object()).empty() &&
                              !type.contains("\"interval ") && !type.contains("\"udt\"")))
      return false;
    const Field own{"", TypeOf(column, PathOfColumn(column.field->name()))};
    return std::ranges::equal(LeavesOf({own}), LeavesOf({{"", declared}}),
                              [](const Field& a, const Field& b) {
                                return a.name == b.name && (a.type.ToArrow()->Equals(*b.type.ToArrow()) ||
                                                            (a.type.is_timestamp() && b.type.is_timestamp()));
                              });
  }

  const std::shared_ptr<parquet::FileMetaData> footer_;
  const WriterMarks marks_;
  parquet::arrow::SchemaManifest manifest_;
  arrow::FieldVector arrow_fields_;
  std::map<std::string, std::shared_ptr<arrow::DataType>> arrow_leaves_;  // By path.
  std::map<std::string, json> spark_fields_;                              // By path.
};

}  // namespace

std::optional<std::vector<Field>> ParquetFormat::ReadColumns(const InputFile& file) const {
  return FileSchema(file).Columns();
}

std::vector<Field> ParquetFormat::ReadColumns(const InputFile& file, std::int64_t& rows) {
  const FileSchema schema(file);
  rows = schema.rows();
  return schema.Columns();
}

NameMapping ParquetFormat::ReadFieldIds(InputFile file) { return FileSchema(std::move(file)).FieldIds(); }

Dialect ParquetFormat::ReadDialect(const InputFile& file, const std::vector<Field>& fields,
                                   const std::vector<Field>& keys) const {
  return FileSchema(file).DialectOf(fields, keys);
}

std::string ParquetFormat::CreatorOf(InputFile file) { return ReadFooter(file)->created_by(); }

}  // namespace lochan

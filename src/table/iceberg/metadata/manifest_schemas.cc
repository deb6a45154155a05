#include "table/iceberg/metadata/manifest_schemas.h"

#include <nlohmann/json.hpp>

#include "base/format.h"
#include "base/text.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

// The fields of one Avro record, each with Iceberg's id.
class RecordSchema {
 public:
  RecordSchema& Required(int id, const std::string& name, json type) {
    fields_.push_back({{"name", name}, {"type", std::move(type)}, {"field-id", id}});
    return *this;
  }
  RecordSchema& Nullable(int id, const std::string& name, json type) {
    Required(id, name, json::array({"null", std::move(type)}));
    fields_.back()["default"] = nullptr;
    return *this;
  }
  // A map by column id. Its key and value have the ids from `key_id` on.
  RecordSchema& Metric(int id, const std::string& name, int key_id, const char* value_type) {
    const json pair = RecordSchema()
                          .Required(key_id, "key", "int")
                          .Required(key_id + 1, "value", value_type)
                          .Named(Format("k{}_v{}", key_id, key_id + 1));
    return Nullable(id, name, {{"type", "array"}, {"items", pair}, {"logicalType", "map"}});
  }
  // Its element has the next id.
  RecordSchema& List(int id, const std::string& name, json element) {
    return Nullable(id, name, {{"type", "array"}, {"items", std::move(element)}, {"element-id", id + 1}});
  }

  json Named(const std::string& name) const {
    return {{"type", "record"}, {"name", name}, {"fields", fields_}};
  }

 private:
  json fields_ = json::array();
};

// Readers go by the ids, so a name only has to be one that Avro allows.
std::string AvroNameOf(std::string_view name) {
  std::string allowed = name.empty() || IsDigit(name[0]) ? "_" : "";
  for (const char c : name)
    allowed += IsLetter(c) || IsDigit(c) || c == '_' ? std::string(1, c)
                                                     : Format("_x{:X}", static_cast<unsigned char>(c));
  return allowed;
}

json AvroTypeOf(const PartitionField& field) {
  const DataType& type = field.type;
  const auto logical = [](const char* base, const char* meaning) {
    return json{{"type", base}, {"logicalType", meaning}};
  };
  if (const std::size_t length = FixedLengthOf(type); length > 0) {
    json fixed = {{"type", "fixed"}, {"name", Format("fixed_{}", field.id)}, {"size", length}};
    if (type.is_text()) fixed["logicalType"] = "uuid";
    if (type.kind == TypeKind::kDecimal)
      fixed.update({{"logicalType", "decimal"}, {"precision", type.precision}, {"scale", type.scale}});
    return fixed;
  }
  if (type.is_timestamp()) {
    json timestamp = logical("long", type.stored_digits() == 9 ? "timestamp-nanos" : "timestamp-micros");
    timestamp["adjust-to-utc"] = type.kind == TypeKind::kTimestampLtz;
    return timestamp;
  }
  if (type.kind == TypeKind::kDate || field.transform.kind == Transform::Kind::kDay)
    return logical("int", "date");
  if (type.kind == TypeKind::kTime) return logical("long", "time-micros");
  if (type.kind == TypeKind::kBoolean) return "boolean";
  if (type.is_integer()) return type.kind == TypeKind::kBigInt ? "long" : "int";
  if (type.is_floating()) return type.kind == TypeKind::kFloat ? "float" : "double";
  return type.is_text() ? "string" : "bytes";
}

}  // namespace

std::size_t FixedLengthOf(const DataType& type) {
  if (type.flavor == DataType::Flavor::kUuid) return 16;
  if (type.kind == TypeKind::kBinary) return type.precision;
  return type.kind == TypeKind::kDecimal ? ToBigEndian(PowerOfTen(type.precision) - 1).size() : 0;
}

std::string SchemaOfManifest(int format_version, const PartitionSpec& spec) {
  RecordSchema partition;
  for (const PartitionField& field : spec.fields)
    partition.Nullable(field.id, AvroNameOf(field.name), AvroTypeOf(field));

  RecordSchema file;
  if (format_version >= 2) file.Required(134, "content", "int");
  file.Required(100, "file_path", "string")
      .Required(101, "file_format", "string")
      .Required(102, "partition", partition.Named("r102"));
  file.Required(103, "record_count", "long").Required(104, "file_size_in_bytes", "long");
  if (format_version == 1) file.Required(105, "block_size_in_bytes", "long");
  file.Metric(108, "column_sizes", 117, "long").Metric(109, "value_counts", 119, "long");
  file.Metric(110, "null_value_counts", 121, "long").Metric(137, "nan_value_counts", 138, "long");
  file.Metric(125, "lower_bounds", 126, "bytes").Metric(128, "upper_bounds", 129, "bytes");
  file.Nullable(131, "key_metadata", "bytes").List(132, "split_offsets", "long");
  if (format_version >= 2) file.List(135, "equality_ids", "int");
  file.Nullable(140, "sort_order_id", "int");
  if (format_version >= 3) file.Nullable(142, "first_row_id", "long");
  if (format_version >= 2) file.Nullable(143, "referenced_data_file", "string");
  if (format_version >= 3)
    file.Nullable(144, "content_offset", "long").Nullable(145, "content_size_in_bytes", "long");

  RecordSchema entry;
  entry.Required(0, "status", "int");
  if (format_version == 1) {
    entry.Required(1, "snapshot_id", "long");
  } else {
    entry.Nullable(1, "snapshot_id", "long")
        .Nullable(3, "sequence_number", "long")
        .Nullable(4, "file_sequence_number", "long");
  }
  return entry.Required(2, "data_file", file.Named("r2")).Named("manifest_entry").dump();
}

std::string SchemaOfManifestList(int format_version) {
  RecordSchema summary;
  summary.Required(509, "contains_null", "boolean").Nullable(518, "contains_nan", "boolean");
  summary.Nullable(510, "lower_bound", "bytes").Nullable(511, "upper_bound", "bytes");

  RecordSchema manifest;
  manifest.Required(500, "manifest_path", "string")
      .Required(501, "manifest_length", "long")
      .Required(502, "partition_spec_id", "int");
  if (format_version >= 2)
    manifest.Required(517, "content", "int")
        .Required(515, "sequence_number", "long")
        .Required(516, "min_sequence_number", "long");
  manifest.Required(503, "added_snapshot_id", "long");
  manifest.Required(504, "added_files_count", "int")
      .Required(505, "existing_files_count", "int")
      .Required(506, "deleted_files_count", "int");
  manifest.Required(512, "added_rows_count", "long")
      .Required(513, "existing_rows_count", "long")
      .Required(514, "deleted_rows_count", "long");
  manifest.List(507, "partitions", summary.Named("r508")).Nullable(519, "key_metadata", "bytes");
  if (format_version >= 3) manifest.Nullable(520, "first_row_id", "long");
  return manifest.Named("manifest_file").dump();
}

}  // namespace lochan::iceberg

#include "table/iceberg/metadata/manifest_writer.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "table/iceberg/metadata/manifest_schemas.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg {
namespace {

constexpr auto kManifestCodec = avro::Encoder::Compression::kDeflate;

void WriteFlag(avro::Encoder& out, bool flag) { out.Raw(std::string(1, flag ? '\1' : '\0')); }

void WritePartitionValue(avro::Encoder& out, const DataType& type, const Value& value) {
  if (!out.Present(!IsNull(value))) return;
  const bool is_number = std::holds_alternative<std::int64_t>(value);
  if (is_number && type.kind != TypeKind::kBoolean) return out.Long(std::get<std::int64_t>(value));
  std::string bytes = EncodeValue(type, value);
  const std::size_t length = FixedLengthOf(type);
  if (type.kind == TypeKind::kDecimal && bytes.size() < length)
    bytes.insert(0, length - bytes.size(), std::get<Int128>(value) < 0 ? '\xFF' : '\0');
  if (length > 0 && bytes.size() != length)
    Fail(ErrorCode::kInvalidArgument,
         "A partition's value does not fit its type, {}. Correct or filter out such rows.", type.ToString());
  if (length > 0 || is_number || type.is_floating()) {
    out.Raw(bytes);
  } else {
    out.Bytes(bytes);
  }
}

template <typename T>
void WriteMetric(avro::Encoder& out, const std::vector<Metrics>& columns,
                 std::optional<T> Metrics::* metric) {
  const auto count =
      std::ranges::count_if(columns, [&](const Metrics& column) { return (column.*metric).has_value(); });
  if (!out.Present(count > 0)) return;
  out.Long(count);
  for (const Metrics& column : columns) {
    const std::optional<T>& value = column.*metric;
    if (!value) continue;
    out.Long(column.id);
    if constexpr (std::is_same_v<T, std::string>) {
      out.Bytes(*value);
    } else {
      out.Long(*value);
    }
  }
  out.Long(0);
}

template <typename Number>
void WriteNumbers(avro::Encoder& out, const std::vector<Number>& numbers) {
  if (out.Present(!numbers.empty())) out.Items(numbers, [&](Number number) { out.Long(number); });
}

void WriteDataFile(avro::Encoder& out, int version, const PartitionSpec& spec, const Entry& entry) {
  constexpr std::int64_t kCustomaryBlockSize = 64 << 20;
  const FileDetails& details = entry.details;
  if (version >= 2)
    out.Long(!entry.holds_deletes                                             ? 0
             : entry.indexed.kind == DeleteIndex::DeleteFile::Kind::kEquality ? 2
                                                                              : 1);
  out.Bytes(entry.file().path);
  out.Bytes(Upper(details.format));
  for (std::size_t i = 0; i < spec.fields.size(); ++i)
    WritePartitionValue(out, spec.fields[i].type, entry.file().partition[i]);
  out.Long(details.rows);
  out.Long(details.size);
  if (version == 1) out.Long(kCustomaryBlockSize);
  for (const auto count : {&Metrics::size, &Metrics::values, &Metrics::nulls, &Metrics::nans})
    WriteMetric(out, details.metrics, count);
  for (const auto bound : {&Metrics::lower, &Metrics::upper}) WriteMetric(out, details.metrics, bound);
  out.Present(false);  // No key, since nothing is encrypted.
  WriteNumbers(out, details.split_offsets);
  if (version >= 2) WriteNumbers(out, details.equality_ids);
  out.NullableLong(details.sort_order_id);
  if (version >= 3) out.NullableLong(details.first_row_id);
  if (version >= 2) out.NullableBytes(entry.indexed.referenced_data_file);
  if (version < 3) return;
  out.NullableLong(details.offset);
  out.NullableLong(details.length);
}

// None if a range of UUIDs would be needed, since readers order those differently.
std::vector<Manifest::Summary> SummariesOf(const PartitionSpec& spec,
                                           const std::vector<ColumnStats>& partitions) {
  std::vector<Manifest::Summary> summaries;
  for (std::size_t i = 0; i < spec.fields.size(); ++i) {
    const DataType& type = spec.fields[i].type;
    const auto [lower, upper] = partitions[i].BoundsFor(type);
    if (type.flavor == DataType::Flavor::kUuid && lower != upper) return {};
    Manifest::Summary& summary = summaries.emplace_back(partitions[i].nulls() > 0, partitions[i].nans() > 0);
    if (IsNull(lower)) continue;
    summary.lower = EncodeValue(type, lower);
    summary.upper = EncodeValue(type, upper);
  }
  return summaries;
}

}  // namespace

ManifestWriter::OpenManifest ManifestWriter::Open(bool holds_deletes, std::int32_t spec_id) const {
  const PartitionSpec& spec = table_.Spec(spec_id);
  for (const PartitionField& field : spec.fields) {
    if (field.transform.kind == Transform::Kind::kUnknown)
      Fail(ErrorCode::kUnsupported,
           "lochan does not know the transform of the partition field '{}'. Use the engine that made it.",
           field.name);
  }
  std::map<std::string, std::string> header = {
      {"schema", SchemaIn(*table_.document, table_.current_schema_id).dump()},
      {"schema-id", std::to_string(table_.current_schema_id)},
      {"partition-spec", SpecIn(*table_.document, spec_id).dump()},
      {"partition-spec-id", std::to_string(spec_id)},
      {"format-version", std::to_string(table_.format_version)}};
  if (table_.format_version >= 2) header["content"] = holds_deletes ? "deletes" : "data";
  return {{.spec_id = spec_id,
           .holds_deletes = holds_deletes,
           .sequence_number = snapshot_.sequence_number,
           .min_sequence_number = snapshot_.sequence_number,
           .snapshot_id = snapshot_.id,
           .files = {0, 0, 0},
           .rows = {0, 0, 0}},
          avro::Encoder(SchemaOfManifest(table_.format_version, spec), kManifestCodec, header),
          std::vector<ColumnStats>(spec.fields.size())};
}

void ManifestWriter::Add(const Entry& entry) {
  const DeleteIndex::File& file = entry.file();
  const std::pair key(entry.holds_deletes, file.spec_id);
  if (!open_.contains(key)) open_.emplace(key, Open(entry.holds_deletes, file.spec_id));
  OpenManifest& open = open_.at(key);
  auto& [manifest, out, partitions] = open;

  const std::int64_t snapshot_id =
      entry.status == kExisting ? entry.snapshot_id.value_or(snapshot_.id) : snapshot_.id;
  const bool inherits = file.sequence_number == kInherited;
  out.Long(entry.status);
  if (table_.format_version == 1) {
    out.Long(snapshot_id);
  } else {
    out.NullableLong(snapshot_id);
    out.NullableLong(inherits ? std::nullopt : std::optional(file.sequence_number));
    out.NullableLong(entry.status == kAdded ? std::nullopt : entry.file_sequence_number);
  }
  WriteDataFile(out, table_.format_version, table_.Spec(file.spec_id), entry);
  out.EndRecord();

  manifest.files[entry.status] = manifest.files[entry.status].value_or(0) + 1;
  manifest.rows[entry.status] = manifest.rows[entry.status].value_or(0) + entry.details.rows;
  if (entry.status != kDeleted && !inherits)
    manifest.min_sequence_number = std::min(manifest.min_sequence_number, file.sequence_number);
  for (std::size_t i = 0; i < partitions.size(); ++i) partitions[i].Add(file.partition[i]);
  if (std::cmp_less(out.size(), target_size_)) return;
  Close(open);
  open_.erase(key);
}

void ManifestWriter::Close(OpenManifest& open) {
  std::string bytes = open.out.Take();
  Manifest& manifest = written_.emplace_back(std::move(open.manifest));
  manifest.length = std::ssize(bytes);
  manifest.partitions = SummariesOf(table_.Spec(manifest.spec_id.value_or(0)), open.partitions);
  manifest.path = store_(std::move(bytes));
}

std::vector<Manifest> ManifestWriter::Finish() {
  for (auto& [key, open] : std::exchange(open_, {})) Close(open);
  return std::exchange(written_, {});
}

std::string EncodeManifestList(int format_version, const Snapshot& snapshot, std::vector<Manifest> manifests,
                               std::int64_t& next_row_id) {
  std::map<std::string, std::string> header = {
      {"snapshot-id", std::to_string(snapshot.id)},
      {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
      {"format-version", std::to_string(format_version)}};
  if (format_version >= 2) header["sequence-number"] = std::to_string(snapshot.sequence_number);
  if (format_version >= 3) header["first-row-id"] = std::to_string(next_row_id);
  avro::Encoder out(SchemaOfManifestList(format_version), kManifestCodec, header);
  for (Manifest& manifest : manifests) {
    out.Bytes(manifest.path);
    out.Long(manifest.length);
    out.Long(manifest.spec_id.value());
    if (format_version >= 2) {
      out.Long(manifest.holds_deletes ? 1 : 0);
      out.Long(manifest.sequence_number);
      out.Long(manifest.min_sequence_number);
    }
    out.Long(manifest.snapshot_id.value());
    for (const auto* counts : {&manifest.files, &manifest.rows}) {
      for (const Status status : {kAdded, kExisting, kDeleted}) out.Long((*counts)[status].value());
    }
    // Readers take null for unknown, but an empty list for a spec without fields.
    if (out.Present(!manifest.partitions.empty())) {
      out.Items(manifest.partitions, [&](const Manifest::Summary& summary) {
        WriteFlag(out, summary.has_null);
        if (out.Present(summary.has_nan.has_value())) WriteFlag(out, *summary.has_nan);
        out.NullableBytes(summary.lower);
        out.NullableBytes(summary.upper);
      });
    }
    out.Present(false);
    if (format_version >= 3) {
      if (!manifest.holds_deletes && !manifest.first_row_id)
        manifest.first_row_id = std::exchange(
            next_row_id, next_row_id + manifest.rows[kAdded].value() + manifest.rows[kExisting].value());
      out.NullableLong(manifest.first_row_id);
    }
    out.EndRecord();
  }
  return out.Take();
}

}  // namespace lochan::iceberg

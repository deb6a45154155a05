#include "table/paimon/metadata/manifest.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace lochan::paimon {
namespace {

using avro::Decoder;
using avro::Encoder;

constexpr std::int64_t kManifestVersion = 2;
constexpr std::int64_t kIndexManifestVersion = 1;
constexpr std::string_view kStats =
    "ROW<_MIN_VALUES BYTES NOT NULL, _MAX_VALUES BYTES NOT NULL, _NULL_COUNTS ARRAY<BIGINT>> NOT NULL";

std::vector<Field> FieldsOf(std::string_view columns) {
  return ParseType(Format("ROW<_VERSION INT NOT NULL, {}>", columns)).children;
}

// One overload for each type that a record's field is read into.
void Read(Decoder& in, const avro::Type& type, std::optional<std::int64_t>& out) { out = in.Integer(type); }
void Read(Decoder& in, const avro::Type& type, std::optional<std::string>& out) { out = in.Bytes(type); }
void Read(Decoder& in, const avro::Type& type, std::string& out) { out = in.Bytes(type).value_or(""); }
template <std::integral Number>
void Read(Decoder& in, const avro::Type& type, Number& out) {
  out = static_cast<Number>(in.Integer(type).value_or(0));
}
void Read(Decoder& in, const avro::Type& type, Stats& out);
void Read(Decoder& in, const avro::Type& type, IndexFile::Vector& out);

template <typename T>
void Read(Decoder& in, const avro::Type& type, std::vector<T>& out) {
  in.Items(type, [&](const avro::Type& item) {
    if (item.is_empty) Decoder::Damaged();
    Read(in, item, out.emplace_back());
  });
}

void Read(Decoder& in, const avro::Type& type, std::optional<std::vector<std::string>>& out) {
  const avro::Type& branch = in.Branch(type);
  if (branch.kind != avro::Kind::kNull) Read(in, branch, out.emplace());
}

template <typename T>
struct Named {
  std::string_view name;
  T& target;
};

// Reads a record's fields into the targets of their names, and skips the others.
template <typename... T>
void ReadRecord(Decoder& in, const avro::Type& type, Named<T>... fields) {
  in.Fields(type, [&](const avro::Member& member) {
    const auto read_if_named = [&](const auto& field) {
      if (member.name != field.name) return false;
      Read(in, *member.type, field.target);
      return true;
    };
    if (!(read_if_named(fields) || ...)) in.Skip(*member.type);
  });
}

void Read(Decoder& in, const avro::Type& type, Stats& out) {
  ReadRecord(in, type, Named{"_MIN_VALUES", out.min}, Named{"_MAX_VALUES", out.max},
             Named{"_NULL_COUNTS", out.null_counts});
}

void Read(Decoder& in, const avro::Type& type, IndexFile::Vector& out) {
  ReadRecord(in, type, Named{"f0", out.data_file}, Named{"f1", out.offset}, Named{"f2", out.length},
             Named{"_CARDINALITY", out.rows});
}

// The record `_FILE` of an entry.
struct FilePart {
  Entry& entry;
};

void Read(Decoder& in, const avro::Type& type, FilePart& part) {
  Entry& out = part.entry;
  ReadRecord(in, type, Named{"_FILE_NAME", out.name}, Named{"_FILE_SIZE", out.size},
             Named{"_ROW_COUNT", out.rows}, Named{"_MIN_KEY", out.min_key}, Named{"_MAX_KEY", out.max_key},
             Named{"_KEY_STATS", out.key_stats}, Named{"_VALUE_STATS", out.value_stats},
             Named{"_MIN_SEQUENCE_NUMBER", out.min_sequence}, Named{"_MAX_SEQUENCE_NUMBER", out.max_sequence},
             Named{"_SCHEMA_ID", out.schema_id}, Named{"_LEVEL", out.level},
             Named{"_EXTRA_FILES", out.extra_files}, Named{"_CREATION_TIME", out.creation_millis},
             Named{"_DELETE_ROW_COUNT", out.delete_rows}, Named{"_EMBEDDED_FILE_INDEX", out.embedded_index},
             Named{"_FILE_SOURCE", out.source}, Named{"_VALUE_STATS_COLS", out.stats_columns},
             Named{"_EXTERNAL_PATH", out.external_path}, Named{"_FIRST_ROW_ID", out.first_row_id},
             Named{"_WRITE_COLS", out.written_columns});
}

// Expiry deletes files by these names, so a name must not lead out of its directory.
void CheckName(std::string_view name) {
  if (name.empty() || name.contains('/') || name.contains('\0') || name == "..")
    Fail(ErrorCode::kCorrupt, "it names the file {}", Excerpt(name));
}

template <typename T, typename ReadOne>
std::vector<T> DecodeAll(const avro::File& file, const ReadOne& read) {
  std::vector<T> records;
  file.ForEachRecord([&](Decoder& in) {
    std::int64_t version = 0;
    read(in, Named{"_VERSION", version}, records.emplace_back());
    if (version > kManifestVersion) {
      Fail(ErrorCode::kUnsupported,
           "it has format version {}, and this lochan reads up to {}. Upgrade lochan.", version,
           kManifestVersion);
    }
    CheckName(records.back().name);
  });
  return records;
}

void Write(const Stats& stats, Encoder& out) {
  out.Bytes(stats.min);
  out.Bytes(stats.max);
  out.Present(true);
  out.Items(stats.null_counts, [&](const std::optional<std::int64_t>& count) { out.NullableLong(count); });
}

void Write(const std::vector<std::string>& names, Encoder& out) {
  out.Items(names, [&](const std::string& name) { out.Bytes(name); });
}

}  // namespace

std::string Entry::Identity() const {
  return Format("{}/{}/{}/{}/{}/{}", name, level, bucket.number, external_path.value_or(""),
                Join(extra_files, "/"), bucket.partition) +
         embedded_index.value_or("");
}

Entry Entry::AsDelete() const {
  Entry result = *this;
  result.deletes = true;
  return result;
}

const std::vector<Field>& EntryFields() {
  static const std::vector<Field> fields = FieldsOf(Format(
      "_KIND TINYINT NOT NULL, _PARTITION BYTES NOT NULL, _BUCKET INT NOT NULL, _TOTAL_BUCKETS INT NOT NULL, "
      "_FILE ROW<_FILE_NAME STRING NOT NULL, _FILE_SIZE BIGINT NOT NULL, _ROW_COUNT BIGINT NOT NULL, "
      "_MIN_KEY BYTES NOT NULL, _MAX_KEY BYTES NOT NULL, _KEY_STATS {0}, _VALUE_STATS {0}, "
      "_MIN_SEQUENCE_NUMBER BIGINT NOT NULL, _MAX_SEQUENCE_NUMBER BIGINT NOT NULL, "
      "_SCHEMA_ID BIGINT NOT NULL, _LEVEL INT NOT NULL, _EXTRA_FILES ARRAY<STRING NOT NULL> NOT NULL, "
      "_CREATION_TIME TIMESTAMP(3), _DELETE_ROW_COUNT BIGINT, _EMBEDDED_FILE_INDEX BYTES, "
      "_FILE_SOURCE TINYINT, _VALUE_STATS_COLS ARRAY<STRING NOT NULL>, _EXTERNAL_PATH STRING, "
      "_FIRST_ROW_ID BIGINT, _WRITE_COLS ARRAY<STRING NOT NULL>> NOT NULL",
      kStats));
  return fields;
}

const std::vector<Field>& ManifestFields() {
  static const std::vector<Field> fields = FieldsOf(Format(
      "_FILE_NAME STRING NOT NULL, _FILE_SIZE BIGINT NOT NULL, _NUM_ADDED_FILES BIGINT NOT NULL, "
      "_NUM_DELETED_FILES BIGINT NOT NULL, _PARTITION_STATS {}, _SCHEMA_ID BIGINT NOT NULL, _MIN_BUCKET INT, "
      "_MAX_BUCKET INT, _MIN_LEVEL INT, _MAX_LEVEL INT, _MIN_ROW_ID BIGINT, _MAX_ROW_ID BIGINT",
      kStats));
  return fields;
}

const std::vector<Field>& IndexFileFields() {
  static const std::vector<Field> fields = FieldsOf(
      "_KIND TINYINT NOT NULL, _PARTITION BYTES NOT NULL, _BUCKET INT NOT NULL, _INDEX_TYPE STRING NOT NULL, "
      "_FILE_NAME STRING NOT NULL, _FILE_SIZE BIGINT NOT NULL, _ROW_COUNT BIGINT NOT NULL, "
      "_DELETIONS_VECTORS_RANGES ARRAY<ROW<f0 STRING NOT NULL, f1 INT NOT NULL, f2 INT NOT NULL, "
      "_CARDINALITY BIGINT>>, _EXTERNAL_PATH STRING");
  return fields;
}

std::vector<Entry> DecodeEntries(const avro::File& file) {
  return DecodeAll<Entry>(file, [&](Decoder& in, auto version, Entry& out) {
    FilePart part{out};
    ReadRecord(in, file.schema(), version, Named{"_KIND", out.deletes},
               Named{"_PARTITION", out.bucket.partition}, Named{"_BUCKET", out.bucket.number},
               Named{"_TOTAL_BUCKETS", out.total_buckets}, Named{"_FILE", part});
    std::ranges::for_each(out.extra_files, CheckName);
  });
}

std::vector<Manifest> DecodeManifests(const avro::File& file) {
  return DecodeAll<Manifest>(file, [&](Decoder& in, auto version, Manifest& out) {
    ReadRecord(in, file.schema(), version, Named{"_FILE_NAME", out.name}, Named{"_FILE_SIZE", out.size},
               Named{"_NUM_ADDED_FILES", out.added_files}, Named{"_NUM_DELETED_FILES", out.deleted_files},
               Named{"_PARTITION_STATS", out.partitions}, Named{"_SCHEMA_ID", out.schema_id},
               Named{"_MIN_BUCKET", out.min_bucket}, Named{"_MAX_BUCKET", out.max_bucket},
               Named{"_MIN_LEVEL", out.min_level}, Named{"_MAX_LEVEL", out.max_level},
               Named{"_MIN_ROW_ID", out.min_row_id}, Named{"_MAX_ROW_ID", out.max_row_id});
  });
}

std::vector<IndexFile> DecodeIndexFiles(const avro::File& file) {
  return DecodeAll<IndexFile>(file, [&](Decoder& in, auto version, IndexFile& out) {
    ReadRecord(in, file.schema(), version, Named{"_KIND", out.deletes},
               Named{"_PARTITION", out.bucket.partition}, Named{"_BUCKET", out.bucket.number},
               Named{"_FILE_NAME", out.name}, Named{"_FILE_SIZE", out.size}, Named{"_INDEX_TYPE", out.type},
               Named{"_ROW_COUNT", out.count}, Named{"_DELETIONS_VECTORS_RANGES", out.vectors},
               Named{"_EXTERNAL_PATH", out.external_path});
  });
}

void Encode(const Entry& entry, Encoder& out) {
  out.Long(kManifestVersion);
  out.Long(entry.deletes ? 1 : 0);
  out.Bytes(entry.bucket.partition);
  out.Long(entry.bucket.number);
  out.Long(entry.total_buckets);
  out.Bytes(entry.name);
  out.Long(entry.size);
  out.Long(entry.rows);
  out.Bytes(entry.min_key);
  out.Bytes(entry.max_key);
  Write(entry.key_stats, out);
  Write(entry.value_stats, out);
  out.Long(entry.min_sequence);
  out.Long(entry.max_sequence);
  out.Long(entry.schema_id);
  out.Long(entry.level);
  Write(entry.extra_files, out);
  out.NullableLong(entry.creation_millis);
  out.NullableLong(entry.delete_rows);
  out.NullableBytes(entry.embedded_index);
  out.NullableLong(entry.source);
  if (out.Present(entry.stats_columns.has_value())) Write(*entry.stats_columns, out);
  out.NullableBytes(entry.external_path);
  out.NullableLong(entry.first_row_id);
  if (out.Present(entry.written_columns.has_value())) Write(*entry.written_columns, out);
  out.EndRecord();
}

void Encode(const IndexFile& file, Encoder& out) {
  out.Long(kIndexManifestVersion);
  out.Long(0);
  out.Bytes(file.bucket.partition);
  out.Long(file.bucket.number);
  out.Bytes(file.type);
  out.Bytes(file.name);
  out.Long(file.size);
  out.Long(file.count);
  if (out.Present(file.type == IndexFile::kVectors)) {
    out.Items(file.vectors, [&](const IndexFile::Vector& vector) {
      out.Present(true);
      out.Bytes(vector.data_file);
      out.Long(vector.offset);
      out.Long(vector.length);
      out.NullableLong(vector.rows);
    });
  }
  out.NullableBytes(file.external_path);
  out.EndRecord();
}

void Encode(const Manifest& manifest, Encoder& out) {
  out.Long(kManifestVersion);
  out.Bytes(manifest.name);
  out.Long(manifest.size);
  out.Long(manifest.added_files);
  out.Long(manifest.deleted_files);
  Write(manifest.partitions, out);
  out.Long(manifest.schema_id);
  for (const auto& bound : {manifest.min_bucket, manifest.max_bucket, manifest.min_level, manifest.max_level,
                            manifest.min_row_id, manifest.max_row_id})
    out.NullableLong(bound);
  out.EndRecord();
}

}  // namespace lochan::paimon

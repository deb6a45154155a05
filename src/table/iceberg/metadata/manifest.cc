#include "table/iceberg/metadata/manifest.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "table/iceberg/metadata/types.h"

namespace lochan::iceberg {
namespace {

using avro::Decoder;
using avro::Member;

// The specification's field ids, which every writer records in its Avro schemas.
enum FieldId : std::int16_t {
  kStatus = 0,
  kSnapshotId = 1,
  kFileSequenceNumber = 4,
  kColumnSizes = 108,
  kSplitOffsets = 132,
  kSortOrderId = 140,
  kFirstRowId = 142,
  kManifestLength = 501,
  kAddedSnapshotId = 503,
  kDeletedFiles = 506,
  kAddedRows = 512,
  kExistingRows = 513,
  kDeletedRows = 514,
  kMinSequenceNumber = 516,
  kManifestFirstRowId = 520,
  kDataFile = 2,
  kSequenceNumber = 3,
  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kValueCounts = 109,
  kNullCounts = 110,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kKeyMetadata = 131,
  kContent = 134,
  kEqualityIds = 135,
  kNanCounts = 137,
  kReferencedDataFile = 143,
  kContentOffset = 144,
  kContentSize = 145,
  kManifestPath = 500,
  kSpecId = 502,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kSummaries = 507,
  kContainsNull = 509,
  kLowerBound = 510,
  kUpperBound = 511,
  kManifestSequenceNumber = 515,
  kManifestContent = 517,
  kContainsNan = 518,
  kManifestKeyMetadata = 519,
};

std::optional<std::string> Text(Decoder& in, const Member& field) {
  return in.Bytes(*field.type).transform([](std::string_view bytes) { return std::string(bytes); });
}

void RefuseEncryption(Decoder& in, const Member& field) {
  if (!in.Bytes(*field.type).value_or("").empty())
    Fail(ErrorCode::kUnsupported, "it names encrypted files, which lochan does not support.");
}

Value Decoded(const DataType& type, const std::optional<std::string>& bytes) {
  // Java orders UUIDs as signed numbers, and other writers order them as bytes, so UUID bounds cannot be
  // trusted.
  if (type.flavor == DataType::Flavor::kUuid) return {};
  Value value = bytes ? DecodeValue(type, *bytes) : Value();
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && std::isnan(*real) ? Value() : value;
}

// Whether `value` holds the alternative that values of `type` use.
bool IsHeldAs(const DataType& type, const Value& value) {
  if (type.is_floating()) return std::holds_alternative<double>(value);
  if (type.kind == TypeKind::kDecimal) return std::holds_alternative<Int128>(value);
  if (type.is_text() || type.is_bytes()) return std::holds_alternative<std::string>(value);
  return std::holds_alternative<std::int64_t>(value);
}

Manifest::Summary ReadSummary(Decoder& in, const avro::Type& type) {
  Manifest::Summary summary;
  in.Fields(type, [&](const Member& field) {
    switch (field.id) {
      case kContainsNull:
        summary.has_null = in.Integer(*field.type) != 0;
        break;
      case kContainsNan:
        if (const std::optional<std::int64_t> flag = in.Integer(*field.type)) summary.has_nan = *flag != 0;
        break;
      case kLowerBound:
        summary.lower = Text(in, field);
        break;
      case kUpperBound:
        summary.upper = Text(in, field);
        break;
      default:
        in.Skip(*field.type);
    }
  });
  return summary;
}

class EntryReader {
 public:
  EntryReader(const Manifest& manifest, std::int32_t spec_id, const PartitionSpec& spec,
              const std::vector<std::int32_t>* metric_ids)
      : manifest_(manifest),
        spec_id_(spec_id),
        spec_(spec),
        metric_ids_(metric_ids),
        next_row_id_(manifest.first_row_id) {}

  // Nothing for an entry that is marked deleted, unless it reads the whole manifest.
  std::optional<Entry> Read(Decoder& in, const avro::Type& type) {
    Entry entry{.holds_deletes = manifest_.holds_deletes};
    std::optional<std::int64_t> status;
    std::optional<std::int64_t> sequence;
    in.Fields(type, [&](const Member& field) {
      switch (field.id) {
        case kStatus:
          status = in.Integer(*field.type);
          break;
        case kSequenceNumber:
          sequence = in.Integer(*field.type);
          break;
        case kSnapshotId:
          entry.snapshot_id = in.Integer(*field.type);
          break;
        case kFileSequenceNumber:
          entry.file_sequence_number = in.Integer(*field.type);
          break;
        case kDataFile:
          in.Fields(*field.type, [&](const Member& part) { ReadFilePart(in, part, entry); });
          break;
        default:
          in.Skip(*field.type);
      }
    });
    if (status == kDeleted && !is_whole()) return std::nullopt;
    if (!status || *status < 0 || *status > kDeleted || entry.indexed.file.path.empty() ||
        entry.indexed.file.partition.size() != spec_.fields.size()) {
      Fail(ErrorCode::kCorrupt, "an entry lacks its status, its file or its partition");
    }
    // Everything that format version 1 wrote is at sequence number 0.
    if (!sequence && status == kExisting && manifest_.sequence_number != 0) {
      Fail(ErrorCode::kCorrupt, "the entry of {} lacks its sequence number", entry.indexed.file.path);
    }
    entry.indexed.file.sequence_number = sequence.value_or(manifest_.sequence_number);
    entry.indexed.file.spec_id = spec_id_;
    entry.status = static_cast<Status>(*status);
    if (!entry.snapshot_id) entry.snapshot_id = manifest_.snapshot_id;
    if (!entry.file_sequence_number && (status == kAdded || manifest_.sequence_number == 0))
      entry.file_sequence_number = manifest_.sequence_number;
    if (next_row_id_ && !entry.details.first_row_id && status != kDeleted && !manifest_.holds_deletes) {
      entry.details.first_row_id = next_row_id_;
      if (__builtin_add_overflow(*next_row_id_, entry.details.rows, &*next_row_id_)) Decoder::Damaged();
    }
    if (manifest_.holds_deletes) Classify(entry);
    return entry;
  }

 private:
  bool is_whole() const { return metric_ids_ == nullptr; }

  void ReadFilePart(Decoder& in, const Member& field, Entry& entry) const {
    FileDetails& details = entry.details;
    const auto count = [](Decoder& from, const Member& value) { return from.Integer(*value.type); };
    switch (field.id) {
      case kContent: {
        const std::int64_t content = in.Integer(*field.type).value_or(0);
        if (content < 0 || content > 2 || (content != 0) != manifest_.holds_deletes)
          Fail(ErrorCode::kCorrupt, "it has an entry of the wrong content, {}", content);
        entry.indexed.kind = content == 2 ? DeleteIndex::DeleteFile::Kind::kEquality
                                          : DeleteIndex::DeleteFile::Kind::kPositions;
        break;
      }
      case kFilePath:
        entry.indexed.file.path = in.Bytes(*field.type).value_or("");
        break;
      case kFileFormat:
        details.format = Lower(in.Bytes(*field.type).value_or(""));
        break;
      case kPartition:
        ReadPartition(in, *field.type, entry.indexed.file.partition);
        break;
      case kRecordCount:
        details.rows = in.Integer(*field.type).value_or(0);
        break;
      case kFileSize:
        details.size = in.Integer(*field.type).value_or(0);
        break;
      case kColumnSizes:
        return is_whole() ? ReadMetric(in, field, details, &Metrics::size, count) : in.Skip(*field.type);
      case kSplitOffsets:
        if (!is_whole()) return in.Skip(*field.type);
        return in.Items(*field.type, [&](const avro::Type& offset) {
          if (offset.is_empty) Decoder::Damaged();
          details.split_offsets.push_back(in.Integer(offset).value_or(0));
        });
      case kSortOrderId:
        details.sort_order_id = in.Integer(*field.type);
        break;
      case kFirstRowId:
        details.first_row_id = in.Integer(*field.type);
        break;
      case kValueCounts:
        return ReadMetric(in, field, details, &Metrics::values, count);
      case kNullCounts:
        return ReadMetric(in, field, details, &Metrics::nulls, count);
      case kNanCounts:
        return ReadMetric(in, field, details, &Metrics::nans, count);
      case kLowerBounds:
        return ReadMetric(in, field, details, &Metrics::lower, Text);
      case kUpperBounds:
        return ReadMetric(in, field, details, &Metrics::upper, Text);
      case kKeyMetadata:
        return RefuseEncryption(in, field);
      case kEqualityIds:
        return in.Items(*field.type, [&](const avro::Type& id) {
          if (id.is_empty) Decoder::Damaged();
          details.equality_ids.push_back(static_cast<std::int32_t>(in.Integer(id).value_or(-1)));
        });
      case kReferencedDataFile:
        entry.indexed.referenced_data_file = Text(in, field);
        break;
      case kContentOffset:
        details.offset = in.Integer(*field.type);
        break;
      case kContentSize:
        details.length = in.Integer(*field.type);
        break;
      default:
        in.Skip(*field.type);
    }
  }

  // Reads one metric: a map by column id, stored as an array of pairs.
  template <typename T, typename ReadValue>
  void ReadMetric(Decoder& in, const Member& field, FileDetails& details, T Metrics::* metric,
                  const ReadValue& read) const {
    const bool keeps_all = manifest_.holds_deletes || is_whole();
    if (!keeps_all && metric_ids_->empty()) return in.Skip(*field.type);
    in.Items(*field.type, [&](const avro::Type& pair) {
      if (pair.kind != avro::Kind::kRecord || pair.members.size() != 2 || pair.is_empty) Decoder::Damaged();
      const auto id = static_cast<std::int32_t>(in.Integer(*pair.members[0].type).value_or(-1));
      if (!keeps_all && !std::ranges::binary_search(*metric_ids_, id)) return in.Skip(*pair.members[1].type);
      auto found = std::ranges::lower_bound(details.metrics, id, {}, &Metrics::id);
      if (found == details.metrics.end() || found->id != id) found = details.metrics.insert(found, {id});
      (*found).*metric = read(in, pair.members[1]);
    });
  }

  void ReadPartition(Decoder& in, const avro::Type& type, std::vector<Value>& values) const {
    values.assign(spec_.fields.size(), {});
    std::size_t next = 0;
    in.Fields(type, [&](const Member& field) {
      // Fields are matched by id, or else by position: format version 1 let writers choose any ids.
      std::size_t position =
          std::ranges::find(spec_.fields, field.id, &PartitionField::id) - spec_.fields.begin();
      if (position == values.size()) position = next;
      ++next;
      if (position >= values.size()) return in.Skip(*field.type);
      const avro::Type& branch = in.Branch(*field.type);
      if (branch.kind == avro::Kind::kNull) return;
      const DataType& wanted = spec_.fields[position].type;
      if (branch.kind == avro::Kind::kFloat || branch.kind == avro::Kind::kDouble) {
        values[position] = in.Real(branch).value();
      } else if (branch.kind == avro::Kind::kString) {
        values[position] = std::string(in.Bytes(branch).value());
      } else if (branch.kind == avro::Kind::kBytes || branch.kind == avro::Kind::kFixed) {
        values[position] = DecodeValue(wanted, in.Bytes(branch).value());
      } else {
        values[position] = in.Integer(branch).value();
      }
      if (!IsHeldAs(wanted, values[position]) &&
          spec_.fields[position].transform.kind != Transform::Kind::kUnknown) {
        Fail(ErrorCode::kCorrupt, "its partition field {} is not of type {}", Excerpt(field.name),
             wanted.ToString());
      }
    });
  }

  // Completes a delete file's entry: finds its kind and path bounds, and drops the metrics that are not
  // needed.
  void Classify(Entry& entry) const {
    DeleteIndex::DeleteFile& file = entry.indexed;
    FileDetails& details = entry.details;
    file.unpartitioned = spec_.is_unpartitioned();
    if (file.kind == DeleteIndex::DeleteFile::Kind::kEquality) {
      if (details.equality_ids.empty())
        Fail(ErrorCode::kCorrupt, "the equality delete file {} names no columns", file.file.path);
      std::ranges::sort(details.equality_ids);
      std::erase_if(details.metrics, [&](const Metrics& metrics) {
        return !is_whole() && !std::ranges::binary_search(details.equality_ids, metrics.id);
      });
      return;
    }
    if (details.format == "puffin") file.kind = DeleteIndex::DeleteFile::Kind::kVector;
    if (file.kind == DeleteIndex::DeleteFile::Kind::kVector && (!details.offset || !details.length))
      Fail(ErrorCode::kCorrupt, "a deletion vector in {} lacks its offset", file.file.path);
    if (const auto paths = std::ranges::find(details.metrics, kFilePathId, &Metrics::id);
        paths != details.metrics.end()) {
      file.min_path = is_whole() ? paths->lower : std::move(paths->lower);
      file.max_path = is_whole() ? paths->upper : std::move(paths->upper);
    }
    if (!is_whole()) details.metrics = {};
  }

  const Manifest& manifest_;
  std::int32_t spec_id_;
  const PartitionSpec& spec_;
  const std::vector<std::int32_t>* metric_ids_;  // Null to read the whole manifest.
  std::optional<std::int64_t> next_row_id_;      // What the next data file without a first row id inherits.
};

void ReadEntries(const avro::File& file, const Manifest& manifest, const Metadata& table,
                 const std::vector<std::int32_t>* metric_ids, const std::function<void(Entry&)>& take) {
  const std::int32_t spec_id =
      manifest.spec_id.value_or(ParseNumber<std::int32_t>(file.metadata("partition-spec-id")).value_or(0));
  EntryReader reader(manifest, spec_id, table.Spec(spec_id), metric_ids);
  std::int64_t live = 0;
  file.ForEachRecord([&](Decoder& in) {
    std::optional<Entry> entry = reader.Read(in, file.schema());
    if (!entry) return;
    if (entry->status != kDeleted) ++live;
    take(*entry);
  });
  // An Avro file that is cut between two blocks is still well formed.
  if (manifest.live_files > live)
    Fail(ErrorCode::kCorrupt, "it has {} live files, but its list says {}", live, *manifest.live_files);
}

// The number in a manifest list that the field with this id gives. Null for any other field.
std::optional<std::int64_t>* CountIn(Manifest& manifest, std::int32_t id) {
  switch (id) {
    case kAddedFiles:
      return &manifest.files[kAdded];
    case kExistingFiles:
      return &manifest.files[kExisting];
    case kDeletedFiles:
      return &manifest.files[kDeleted];
    case kAddedRows:
      return &manifest.rows[kAdded];
    case kExistingRows:
      return &manifest.rows[kExisting];
    case kDeletedRows:
      return &manifest.rows[kDeleted];
    case kAddedSnapshotId:
      return &manifest.snapshot_id;
    case kManifestFirstRowId:
      return &manifest.first_row_id;
    default:
      return nullptr;
  }
}

}  // namespace

Bounds Manifest::BoundsOf(const PartitionSpec& spec, int position) const {
  if (partitions.size() != spec.fields.size()) return {};
  const Summary& summary = partitions[position];
  const DataType& type = spec.fields[position].type;
  return {Decoded(type, summary.lower), Decoded(type, summary.upper), summary.has_null, true,
          type.is_floating() && summary.has_nan.value_or(true)};
}

Bounds FileDetails::BoundsOf(const Field& field) const {
  const auto found = std::ranges::find(metrics, field.id, &Metrics::id);
  if (found == metrics.end() || field.type.is_nested()) return {};
  return {Decoded(field.type, found->lower), Decoded(field.type, found->upper), found->nulls != 0,
          !found->values || found->values != found->nulls, field.type.is_floating() && found->nans != 0};
}

std::vector<Manifest> ReadManifestList(const avro::File& list) {
  std::vector<Manifest> manifests;
  list.ForEachRecord([&](Decoder& in) {
    Manifest& manifest = manifests.emplace_back();
    in.Fields(list.schema(), [&](const Member& field) {
      switch (field.id) {
        case kManifestPath:
          manifest.path = in.Bytes(*field.type).value_or("");
          break;
        case kSpecId:
          manifest.spec_id = static_cast<std::int32_t>(in.Integer(*field.type).value_or(0));
          break;
        case kManifestContent:
          manifest.holds_deletes = in.Integer(*field.type).value_or(0) != 0;
          break;
        case kManifestSequenceNumber:
          manifest.sequence_number = in.Integer(*field.type).value_or(0);
          break;
        case kManifestLength:
          manifest.length = in.Integer(*field.type).value_or(-1);
          break;
        case kMinSequenceNumber:
          manifest.min_sequence_number = in.Integer(*field.type).value_or(0);
          break;
        case kManifestKeyMetadata:
          return RefuseEncryption(in, field);
        case kSummaries:
          return in.Items(*field.type, [&](const avro::Type& item) {
            if (item.is_empty || manifest.partitions.size() > 4096) Decoder::Damaged();
            manifest.partitions.push_back(ReadSummary(in, item));
          });
        default:
          if (std::optional<std::int64_t>* count = CountIn(manifest, field.id)) {
            *count = in.Integer(*field.type);
          } else {
            in.Skip(*field.type);
          }
      }
    });
    const auto& [existing, added, deleted] = manifest.files;
    if (manifest.path.empty())
      Fail(ErrorCode::kCorrupt, "it is not a manifest list, or its fields have no ids");
    const auto plausible = [](std::optional<std::int64_t> count) { return count >= 0 && count <= INT32_MAX; };
    if (plausible(added) && plausible(existing)) manifest.live_files = *added + *existing;
  });
  return manifests;
}

void ReadManifest(const avro::File& file, const Manifest& manifest, const Metadata& table,
                  const std::vector<std::int32_t>& metric_ids, const std::function<void(Entry&)>& take) {
  ReadEntries(file, manifest, table, &metric_ids, take);
}

void ReadWholeManifest(const avro::File& file, const Manifest& manifest, const Metadata& table,
                       const std::function<void(Entry&)>& take) {
  ReadEntries(file, manifest, table, nullptr, take);
}

std::vector<Field> LineageColumns() {
  return {{"_row_id", {TypeKind::kBigInt}, "", kRowIdId},
          {"_last_updated_sequence_number", {TypeKind::kBigInt}, "", kLastUpdateId}};
}

const std::string* OnlyDataFileOf(const DeleteIndex::DeleteFile& file) {
  if (file.kind == DeleteIndex::DeleteFile::Kind::kEquality) return nullptr;
  if (file.referenced_data_file) return &*file.referenced_data_file;
  const bool has_one_path = file.kind == DeleteIndex::DeleteFile::Kind::kPositions && file.min_path &&
                            file.min_path == file.max_path;
  return has_one_path ? &*file.min_path : nullptr;
}

std::string IdentityOfDeletes(const DeleteIndex::DeleteFile& file, const FileDetails& details) {
  return Format("{}@{}", file.file.path, details.offset.value_or(0));
}

}  // namespace lochan::iceberg

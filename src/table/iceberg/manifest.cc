#include "table/iceberg/manifest.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "table/iceberg/types.h"

namespace lochan::iceberg {
namespace {

using avro::Decoder;
using avro::Member;

// The specification's field ids, which every writer records in its Avro schemas.
enum FieldId : std::int16_t {
  kStatus = 0,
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

constexpr std::int64_t kAdded = 1;
constexpr std::int64_t kDeleted = 2;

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
        summary.has_nan = in.Integer(*field.type) != 0;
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
              const std::vector<std::int32_t>& metric_ids)
      : manifest_(manifest), spec_id_(spec_id), spec_(spec), metric_ids_(metric_ids) {}

  // Nothing for an entry that is marked deleted.
  std::optional<Entry> Read(Decoder& in, const avro::Type& type) const {
    Entry entry;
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
        case kDataFile:
          in.Fields(*field.type, [&](const Member& part) { ReadFilePart(in, part, entry); });
          break;
        default:
          in.Skip(*field.type);
      }
    });
    if (status == kDeleted) return std::nullopt;
    if (!status || *status < 0 || *status > kDeleted || entry.indexed.file.path.empty() ||
        entry.indexed.file.partition.size() != spec_.fields.size()) {
      Fail(ErrorCode::kCorrupt, "an entry lacks its status, its file or its partition");
    }
    // Everything that format version 1 wrote is at sequence number 0.
    if (!sequence && status != kAdded && manifest_.sequence_number != 0) {
      Fail(ErrorCode::kCorrupt, "the entry of {} lacks its sequence number", entry.indexed.file.path);
    }
    entry.indexed.file.sequence_number = sequence.value_or(manifest_.sequence_number);
    entry.indexed.file.spec_id = spec_id_;
    if (manifest_.holds_deletes) Classify(entry);
    return entry;
  }

 private:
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
    if (!manifest_.holds_deletes && metric_ids_.empty()) return in.Skip(*field.type);
    in.Items(*field.type, [&](const avro::Type& pair) {
      if (pair.kind != avro::Kind::kRecord || pair.members.size() != 2 || pair.is_empty) Decoder::Damaged();
      const auto id = static_cast<std::int32_t>(in.Integer(*pair.members[0].type).value_or(-1));
      if (!manifest_.holds_deletes && !std::ranges::binary_search(metric_ids_, id))
        return in.Skip(*pair.members[1].type);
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
        return !std::ranges::binary_search(details.equality_ids, metrics.id);
      });
      return;
    }
    if (details.format == "puffin") file.kind = DeleteIndex::DeleteFile::Kind::kVector;
    if (file.kind == DeleteIndex::DeleteFile::Kind::kVector && (!details.offset || !details.length))
      Fail(ErrorCode::kCorrupt, "a deletion vector in {} lacks its offset", file.file.path);
    if (const auto paths = std::ranges::find(details.metrics, kFilePathId, &Metrics::id);
        paths != details.metrics.end()) {
      file.min_path = std::move(paths->lower);
      file.max_path = std::move(paths->upper);
    }
    details.metrics = {};
  }

  const Manifest& manifest_;
  std::int32_t spec_id_;
  const PartitionSpec& spec_;
  const std::vector<std::int32_t>& metric_ids_;
};

}  // namespace

Bounds Manifest::BoundsOf(const PartitionSpec& spec, int position) const {
  if (partitions.size() != spec.fields.size()) return {};
  const Summary& summary = partitions[position];
  const DataType& type = spec.fields[position].type;
  return {Decoded(type, summary.lower), Decoded(type, summary.upper), summary.has_null, true,
          type.is_floating() && summary.has_nan};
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
    std::optional<std::int64_t> added;
    std::optional<std::int64_t> existing;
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
        case kAddedFiles:
          added = in.Integer(*field.type);
          break;
        case kExistingFiles:
          existing = in.Integer(*field.type);
          break;
        case kManifestKeyMetadata:
          return RefuseEncryption(in, field);
        case kSummaries:
          return in.Items(*field.type, [&](const avro::Type& item) {
            if (item.is_empty || manifest.partitions.size() > 4096) Decoder::Damaged();
            manifest.partitions.push_back(ReadSummary(in, item));
          });
        default:
          in.Skip(*field.type);
      }
    });
    if (manifest.path.empty())
      Fail(ErrorCode::kCorrupt, "it is not a manifest list, or its fields have no ids");
    const auto plausible = [](std::optional<std::int64_t> count) { return count >= 0 && count <= INT32_MAX; };
    if (plausible(added) && plausible(existing)) manifest.live_files = *added + *existing;
  });
  return manifests;
}

void ReadManifest(const avro::File& file, const Manifest& manifest, const Metadata& table,
                  const std::vector<std::int32_t>& metric_ids, const std::function<void(Entry&)>& take) {
  const std::int32_t spec_id =
      manifest.spec_id.value_or(ParseNumber<std::int32_t>(file.metadata("partition-spec-id")).value_or(0));
  const EntryReader reader(manifest, spec_id, table.Spec(spec_id), metric_ids);
  std::int64_t live = 0;
  file.ForEachRecord([&](Decoder& in) {
    std::optional<Entry> entry = reader.Read(in, file.schema());
    if (!entry) return;
    ++live;
    take(*entry);
  });
  // An Avro file that is cut between two blocks is still well formed.
  if (manifest.live_files > live)
    Fail(ErrorCode::kCorrupt, "it has {} live files, but its list says {}", live, *manifest.live_files);
}

}  // namespace lochan::iceberg

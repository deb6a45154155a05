#include "table/iceberg/write/snapshot_summary.h"

#include "base/format.h"
#include "table/iceberg/metadata/partition_key.h"

namespace lochan::iceberg {

// Iceberg's keys say `deleted` of data files and their records, and `removed` of all else.
void SnapshotSummary::Count(const Entry& entry, std::string_view of_data, std::string_view of_others) {
  using enum DeleteIndex::DeleteFile::Kind;
  const auto add = [&](std::string_view verb, std::string_view what, std::int64_t count) {
    counts_[Format("{}-{}", verb, what)] += count;
  };
  partitions_.insert(PartitionKey(entry.file()));
  add(of_others, "files-size", entry.details.length.value_or(entry.details.size));
  if (!entry.holds_deletes) {
    add(of_data, "data-files", 1);
    add(of_data, "records", entry.details.rows);
    return;
  }
  const DeleteIndex::DeleteFile::Kind kind = entry.indexed.kind;
  add(of_others, "delete-files", 1);
  add(of_others,
      kind == kVector     ? "dvs"
      : kind == kEquality ? "equality-delete-files"
                          : "position-delete-files",
      1);
  add(of_others, kind == kEquality ? "equality-deletes" : "position-deletes", entry.details.rows);
}

nlohmann::json SnapshotSummary::ToJson(SnapshotUpdate::Purpose purpose, const Snapshot* parent) const {
  using enum SnapshotUpdate::Purpose;
  nlohmann::json summary = {{"operation", "replace"},
                            {"engine-name", "lochan"},
                            {"changed-partition-count", std::to_string(partitions_.size())}};
  if (purpose == kAppend) summary["operation"] = "append";
  if (purpose == kChange) summary["operation"] = CountOf("added-data-files") > 0 ? "overwrite" : "delete";
  for (const auto& [key, count] : counts_) summary[key] = std::to_string(count);
  for (const std::string what :
       {"records", "data-files", "files-size", "delete-files", "position-deletes", "equality-deletes"}) {
    const std::optional<std::int64_t> before = parent != nullptr ? parent->Count("total-" + what) : 0;
    if (!before || *before < 0 || *before > INT64_MAX / 2) continue;
    const std::int64_t total =
        *before + CountOf("added-" + what) - CountOf("deleted-" + what) - CountOf("removed-" + what);
    if (total >= 0) summary["total-" + what] = std::to_string(total);
  }
  return summary;
}

}  // namespace lochan::iceberg

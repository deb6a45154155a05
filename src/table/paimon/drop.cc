#include "table/paimon/drop.h"

#include "base/encoding/json.h"
#include "base/text.h"
#include "storage/path.h"
#include "table/files/listing_rule.h"
#include "table/job/job.h"
#include "table/paimon/metadata/history.h"

namespace lochan::paimon {
namespace {

bool StartsWithOneOf(std::string_view name, std::string_view starts) {
  return std::ranges::any_of(Split(starts, ' '),
                             [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

// Names that start with a dot count as the table's too: writers use them for unfinished files.
FileFate FateOf(std::string_view relative) {
  const std::vector<std::string_view> parts = Split(relative, '/');
  const std::string_view name = parts.back();
  const std::string_view directory = parts.size() > 1 ? parts[parts.size() - 2] : "";
  if (directory.starts_with("bucket-")) {
    const bool is_data =
        StartsWithOneOf(name, "data- changelog- index- .") ||
        std::ranges::contains(Split("parquet orc avro index blob", ' '), Split(name, '.').back());
    return is_data ? FileFate::kData : FileFate::kKept;
  }
  const bool is_at_root = parts.size() == 2 || (parts.size() == 4 && parts[0] == "branch");
  if (is_at_root && StartsWithOneOf(name, "manifest- index- stat- .") &&
      std::ranges::contains(Split("manifest index statistics", ' '), directory))
    return FileFate::kData;
  const bool is_numbered =
      is_at_root &&
      std::ranges::contains(Split("snapshot schema tag consumer changelog service", ' '), directory) &&
      (name.starts_with(directory) || StartsWithOneOf(name, "LATEST EARLIEST ."));
  return is_numbered || GoesWithData(relative) || relative.contains("/_lochan/commit-ids/")
             ? FileFate::kReusable
             : FileFate::kKept;
}

// Other engines do not claim the directory, so one may have made its own table here meanwhile. Only the files
// of `creator` are deleted.
TableKind::FateByPath FatesAfterFailedCreation(const TableHandle& directory, const TableDefinition& table,
                                               const std::string& creator) {
  const auto is_own = [creator](std::string_view name) { return FindJobMark(name) == MarkOfJob(creator); };
  const History history(directory.storage(), table.location, "", directory.context());
  const std::optional<Snapshot> first = history.Find(1);
  const bool has_own_snapshot = first && is_own(first->delta.name);
  const bool is_in_use = history.storage().Stat(history.SnapshotPath(2)) || (first && !has_own_snapshot);
  if (is_in_use && has_own_snapshot) return nullptr;
  const bool has_own_schema = !is_in_use && history.NewestSchemaId() == 0 &&
                              history.Schema(0).schema.ToJson() == table.schema.ToJson();
  return [=](const std::string& path) {
    const std::string_view parent = FileNameOf(ParentOf(path));
    if ((parent == "snapshot" && has_own_snapshot) || (parent == "schema" && has_own_schema))
      return FileFate::kReusable;
    const bool is_of_job = parent == "claims" || parent == "jobs" || parent == "revoked";
    return is_own(FileNameOf(path)) && !is_of_job ? FileFate::kData : FileFate::kKept;
  };
}

}  // namespace lochan::paimon

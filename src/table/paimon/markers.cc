#include "table/paimon/markers.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/task_window.h"
#include "storage/bulk.h"

namespace lochan::paimon {
namespace {

std::string MarkerPath(const PaimonTable& table, const Partition& partition) {
  return JoinPath(table.layout().PartitionPath(partition), kMarkerName);
}

// Another tool's marker may be empty.
std::int64_t CreationTime(const std::optional<std::string>& marker, std::int64_t now) {
  try {
    return marker ? ParseJson(*marker).at("creationTime").get<std::int64_t>() : now;
  } catch (const std::exception&) {
    return now;
  }
}

}  // namespace

std::int64_t PaimonTable::MarkDone(const std::vector<Partition>& partitions, bool dry_run) const {
  const auto mark = [&](std::size_t i) {
    const std::string path = MarkerPath(*this, partitions[i]);
    const std::int64_t now = NowMillis();
    const nlohmann::json marker = {{"creationTime", CreationTime(storage()->ReadAll(path), now)},
                                   {"modificationTime", now}};
    storage()->Write(path, marker.dump(2));
  };
  if (!dry_run)
    ForEach(context().Insistent(), MetadataWidth(location()), partitions.size(), mark, "marking partitions");
  return std::ssize(partitions);
}

void DeleteMarkers(const PaimonTable& table, const std::vector<Partition>& partitions) {
  std::vector<std::string> paths;
  for (const Partition& partition : partitions) paths.push_back(MarkerPath(table, partition));
  DeleteFiles(*table.storage(), paths, table.context(), MetadataWidth(table.location()));
}

WritableTable::DoneTimes PaimonTable::FindDone(const std::vector<Partition>& partitions) const {
  std::vector<std::optional<FileInfo>> markers(partitions.size());
  ForEach(context(), MetadataWidth(location()), partitions.size(),
          [&](std::size_t i) { markers[i] = storage()->Stat(MarkerPath(*this, partitions[i])); });
  DoneTimes done;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    if (markers[i]) done[partitions[i]] = markers[i]->modified_millis;
  }
  return done;
}

}  // namespace lochan::paimon

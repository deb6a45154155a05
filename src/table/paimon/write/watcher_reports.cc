#include "table/paimon/write/watcher_reports.h"

#include "base/errors.h"

namespace lochan::paimon {
namespace {

bool IsWatched(const PaimonTable& table) {
  return table.services().catalog.watcher && table.history().branch().empty() && table.names().depth() > 0;
}

void ReportPartitions(const PaimonTable& table, std::string_view what,
                      const std::function<std::vector<RegisteredPartition>()>& find) {
  if (!IsWatched(table) || !table.options().Flag(option::kManagedPartitions)) return;
  try {
    if (const std::vector<RegisteredPartition> written = find(); !written.empty())
      table.services().catalog.watcher->Changed(table.definition(), written, {});
  } catch (const Error& error) {
    table.context().Warn(Format("{} The {} stands, and the next write to those partitions registers them.",
                                error.what(), what));
  }
}

}  // namespace

void ReportWritten(const PaimonTable& table, const SnapshotChange& change) {
  if (table.services().create) return;
  ReportPartitions(table, "commit", [&] {
    std::vector<RegisteredPartition> written;
    for (const PartitionDelta& delta : change.deltas()) {
      if (delta.files >= 0) written.push_back({delta.name});
    }
    return written;
  });
}

void ReportFirstPartitions(const PaimonTable& table) {
  ReportPartitions(table, "table", [&] {
    std::vector<RegisteredPartition> written;
    for (const Partition& partition : table.Partitions({{}}))
      written.push_back({table.layout().PartitionName(partition)});
    return written;
  });
}

void ReportDropped(const PaimonTable& table, const std::vector<Partition>& dropped) {
  if (!IsWatched(table)) return;
  try {
    std::vector<std::string> names;
    for (const Partition& values : dropped) names.push_back(table.names().Path(values));
    table.services().catalog.watcher->Changed(table.definition(), {}, names);
  } catch (const Error& error) {
    table.context().Warn(
        Format("The rows are gone, but the catalog still lists their partitions. {}", error.what()));
  }
}

}  // namespace lochan::paimon

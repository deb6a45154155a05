#include <algorithm>

#include "table/directory/commit/commit.h"
#include "table/directory/write/replace_checks.h"
#include "table/directory/write/write.h"
#include "table/packed.h"
#include "table/write/marker_rule.h"

namespace lochan {

LOCHAN_PACKABLE(WrittenFile, it.staged, it.rows)
LOCHAN_PACKABLE(StagedPartition, it.directory.values, it.directory.name, it.directory.path,
                it.directory.custom_location, it.files)

void DirectoryTable::CheckWrite(const WriteMode& mode) const {
  if (mode.kind != WriteMode::Kind::kAppend) StartCheckForOtherFormats(*this).get();
  if (mode.kind == WriteMode::Kind::kRewrite) RefuseLenientReading(*this);
  WritesKeepMarkers(*this);
  for (const auto& watcher : watchers()) watcher->CheckWritable(definition());
}

std::string DirectoryTable::LayoutOfFiles() const { return ShapeOf(schema()); }

std::string DirectoryTable::StagePart(const std::string& job, const WriteMode& /*mode*/,
                                      std::int32_t /*task*/, RowSource& rows) const {
  return Pack(Stage(*this, rows, job).partitions);
}

WriteSummary DirectoryTable::CommitParts(const std::string& job, const WriteMode& mode,
                                         const std::vector<std::string>& parts) const {
  StagedWrite write{std::make_unique<Job>(*this), job};
  std::map<std::string, std::size_t> by_path;
  for (const std::string& part : parts) {
    for (StagedPartition& staged : Unpack<std::vector<StagedPartition>>(part)) {
      const auto [found, is_new] = by_path.emplace(staged.directory.path, write.partitions.size());
      if (is_new) write.partitions.push_back({std::move(staged.directory)});
      std::ranges::move(staged.files, std::back_inserter(write.partitions[found->second].files));
    }
  }
  return CommitWithoutDiscarding(*this, mode, write);
}

bool DirectoryTable::Revoke(const std::string& job) const {
  Job own(*this);
  const CommitLog log(*this);
  RevokeJobs(log, own, {job});
  const LogState state = log.List();
  return std::ranges::none_of(state.Unfinished(),
                              [&](const LogEntry* entry) { return log.Remainder(*entry).staged_by == job; });
}

std::vector<std::string> DirectoryTable::StagingPlaces() const {
  std::vector<std::string> places = {location()};
  for (const PartitionDirectory& directory : RegisteredPartitions(*this, {})) {
    if (directory.custom_location) places.push_back(directory.path);
  }
  for (std::string& place : places) place = StagingPlaceOf(place);
  return places;
}

}  // namespace lochan

#include <algorithm>

#include "table/directory/commit/commit.h"
#include "table/directory/history/expiry.h"
#include "table/directory/write/replace_checks.h"
#include "table/directory/write/write.h"
#include "table/packed.h"
#include "table/write/marker_rule.h"

namespace lochan {

LOCHAN_PACKABLE(WrittenFile, it.staged, it.rows)
LOCHAN_PACKABLE(StagedPartition, it.directory.values, it.directory.name, it.directory.path,
                it.directory.custom_location, it.files)

LOCHAN_PACKABLE(FileKeeper::Progress, it.copies, it.directories)

namespace {
using StagedTask = std::pair<std::vector<StagedPartition>, FileKeeper::Progress>;
}  // namespace

void DirectoryTable::CheckWrite(const WriteMode& mode) const {
  if (mode.kind != WriteMode::Kind::kAppend) StartCheckForOtherFormats(*this).get();
  if (mode.kind == WriteMode::Kind::kRewrite) RefuseLenientReading(*this);
  WritesKeepMarkers(*this);
  for (const auto& watcher : watchers()) watcher->CheckWritable(definition());
}

std::string DirectoryTable::LayoutOfFiles() const { return ShapeOf(schema()); }

std::string DirectoryTable::StagePart(const std::string& job, const WriteMode& mode, std::int32_t /*task*/,
                                      RowSource& rows) const {
  StagedWrite write = Stage(*this, mode, &rows, job);
  return Pack(StagedTask(std::move(write.partitions), write.keeper->progress()));
}

WriteSummary DirectoryTable::CommitParts(const std::string& job, const WriteMode& mode,
                                         const std::vector<std::string>& parts) const {
  StagedWrite write(*this, NewJobId(), job);
  std::map<std::string, std::size_t> by_path;
  for (const std::string& part : parts) {
    auto [partitions, kept] = Unpack<StagedTask>(part);
    write.keeper->Assume(std::move(kept));
    for (StagedPartition& staged : partitions) {
      const auto [found, is_new] = by_path.emplace(staged.directory.path, write.partitions.size());
      if (is_new) write.partitions.push_back({std::move(staged.directory)});
      std::ranges::move(staged.files, std::back_inserter(write.partitions[found->second].files));
    }
  }
  std::vector<PartitionDirectory> written;
  for (const StagedPartition& partition : write.partitions) written.push_back(partition.directory);
  ExpectReplaced(mode, std::move(written), *write.keeper);
  return CommitWithoutDiscarding(*this, mode, write);
}

bool DirectoryTable::Revoke(const std::string& job) const {
  Job own(*this);
  const CommitLog log(*this);
  RevokeJobs(log, own, {job});
  DeleteCopiesOfUnpublishedJobs(*this, {job});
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

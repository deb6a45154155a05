#include "table/directory/write/stage.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "table/directory/commit/finish.h"
#include "table/directory/read/read_view.h"
#include "table/write/fanout_writer.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

bool HasOneSpelling(const PartitionNames& names, const Partition& values) {
  for (std::size_t level = 0; level < values.size(); ++level) {
    const PartitionNames::Spellings spellings = names.SpellingsOf(level, values[level]);
    if (spellings.exact.size() != 1 || !spellings.prefixes.empty()) return false;
  }
  return true;
}

FanoutWriter::Settings SettingsOf(const DirectoryTable& table) {
  Options options = table.options();
  options.Set(option::kDialect.key, table.dialect().ToText());
  std::vector<int> stored = table.data_columns();
  if (table.dialect().has_keys) {
    stored.resize(table.schema().fields.size());
    std::ranges::iota(stored, 0);
  }
  return {FileRules::From(FileFormat::From(options), FieldsAt(table.schema(), stored), options),
          table.key_columns(), stored, table.WriteMemory(), table.Width(option::kStageThreads)};
}

// Adds the partitions to `write`, and says how to stage each one's files: data-<uuid>-<n>.<format>.
std::vector<RollingWriter::NewFile> AddPartitions(const DirectoryTable& table,
                                                  const std::vector<Partition>& partitions,
                                                  const WriteMode& mode, StagedWrite& write) {
  std::vector<RollingWriter::NewFile> result;
  write.job->AwaitFirstHeartbeat();
  const std::string prefix = table.options().Text(option::kFilePrefix);
  const std::uint64_t first = std::stoull(write.job->id().substr(24), nullptr, 16);
  std::vector<PartitionDirectory> placed = PlacePartitions(table, partitions);
  if (mode.kind == WriteMode::Kind::kDynamicOverwrite) ExpectReplaced(mode, placed, *write.keeper);
  for (PartitionDirectory& directory : placed) {
    const std::string stem = Format("{}/{}{}-{:012x}", directory.path, prefix, MarkOfJob(write.job->id()),
                                    (first + write.partitions.size()) & 0xFFFF'FFFF'FFFF);
    result.emplace_back([&table, stem,
                         hidden = StagingDirectory(table, directory.path, directory.custom_location,
                                                   write.staged_by)](std::size_t index) {
      return table.storage()->Stage(Format("{}-{}{}", stem, index, table.format()->suffix()), hidden);
    });
    write.partitions.push_back({std::move(directory)});
  }
  return result;
}

}  // namespace

std::vector<PartitionDirectory> PlacePartitions(const DirectoryTable& table,
                                                const std::vector<Partition>& partitions) {
  std::map<Partition, PartitionDirectory, PartitionLess> existing;
  const auto note = [&](std::vector<PartitionDirectory> directories) {
    for (PartitionDirectory& directory : directories) {
      directory.files.clear();
      existing.emplace(directory.values, directory);
    }
  };
  note(RegisteredPartitions(table, PartitionSelector::Under(partitions)));
  std::vector<Partition> unsure;
  std::ranges::copy_if(partitions, std::back_inserter(unsure), [&](const Partition& values) {
    return !existing.contains(values) && !HasOneSpelling(table.names(), values);
  });
  note(DiscoverPartitions(table, PartitionSelector::Under(unsure)));

  std::vector<PartitionDirectory> result;
  result.reserve(partitions.size());
  for (const Partition& values : partitions) {
    const auto found = existing.find(values);
    result.push_back(found != existing.end() ? found->second : NewPartitionDirectory(table, values));
  }
  return result;
}

StagedWrite::StagedWrite(const DirectoryTable& table, std::string job_id, const std::string& shared_job)
    : job(std::make_unique<Job>(table, std::move(job_id))),
      staged_by(shared_job.empty() ? job->id() : shared_job),
      keeper(std::make_unique<FileKeeper>(table, *job, staged_by)) {}

void ExpectReplaced(const WriteMode& mode, std::vector<PartitionDirectory> written, FileKeeper& keeper) {
  if (mode.kind == WriteMode::Kind::kDynamicOverwrite) keeper.Expect(std::move(written));
  if (mode.kind == WriteMode::Kind::kOverwrite || mode.kind == WriteMode::Kind::kTruncate)
    keeper.Expect(std::vector<PartitionPattern>(1, mode.values));
}

StagedWrite Stage(const DirectoryTable& table, const WriteMode& mode, RowSource* rows,
                  const std::string& shared_job) {
  const bool shared = !shared_job.empty();
  const Stopwatch stopwatch;
  const double cpu_before = CpuSeconds();
  StagedWrite write(table, shared ? NewIdWithMarkOf(shared_job) : table.NewJobId(), shared_job);
  if (shared) write.keeper->ShareWithOtherWorkers();
  if (HasReadOwnTable(table)) write.keeper->KeepUntilClosed();
  ExpectReplaced(mode, {}, *write.keeper);
  if (rows == nullptr) return write;

  // A rewrite learns of the files that it removes as it reads them.
  std::size_t expected = 0;
  const auto expect_removed = [&] {
    for (; mode.removed_files != nullptr && expected < mode.removed_files->size(); ++expected)
      write.keeper->Expect(std::vector<FileInfo>{(*mode.removed_files)[expected].file});
  };
  FanoutWriter writer(
      SettingsOf(table),
      [&](const std::vector<Partition>& added) { return AddPartitions(table, added, mode, write); },
      table.context());
  const auto collect = [&] {
    std::size_t partition = 0;
    for (std::vector<WrittenFile>& files : writer.files())
      write.partitions[partition++].files = std::move(files);
  };
  try {
    ForEachCheckedBatch(table, WriteMode::Kind::kAppend, *rows,
                        [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
                          // The new rows may be made of the old ones, and then cannot be made again.
                          if (mode.kind == WriteMode::Kind::kRewrite) write.keeper->KeepUntilClosed();
                          expect_removed();
                          writer.Write(*batch);
                        });
    expect_removed();
    writer.Finish();
    write.keeper->Await();
  } catch (const std::exception&) {
    Error error = NotPublished(table, CurrentError());
    writer.Stop();
    collect();
    if (const std::optional<Error> failure = Discard(table, write)) error.Attach(*failure);
    throw Error(error);
  }
  collect();
  write.seconds = stopwatch.seconds();
  write.cpu_seconds = CpuSeconds() - cpu_before;
  return write;
}

std::optional<Error> Discard(const DirectoryTable& table, const StagedWrite& write) {
  std::vector<const StagedFile*> files;
  for (const StagedPartition& partition : write.partitions) {
    for (const WrittenFile& file : partition.files) files.push_back(&file.staged);
  }
  try {
    DiscardStaged(table, files);
    // In a shared write, the copies are also those of other workers.
    if (write.staged_by == write.job->id()) write.keeper->Discard();
    if (write.staged_by == write.job->id())
      table.storage()->RemoveDirectory(StagingDirectory(table, "", false, write.job->id()),
                                       Storage::Removal::kIfEmpty);
    return std::nullopt;
  } catch (const Error& error) {
    write.job->KeepHeartbeat();
    return error;
  }
}

}  // namespace lochan

#include "table/iceberg/write/write.h"

#include <arrow/api.h>
#include <algorithm>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "options/option_list.h"
#include "schema/constraints.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/iceberg/metadata/updates.h"
#include "table/iceberg/read/packed_files.h"
#include "table/iceberg/write/delete_writer.h"
#include "table/iceberg/write/receipts.h"
#include "table/iceberg/write/row_removal.h"
#include "table/scan/plan_rows.h"
#include "table/write/shared_write.h"
#include "table/write/write_steps.h"

namespace lochan::iceberg {
namespace {

using Mode = WriteMode::Kind;
using StagedPart = std::pair<std::vector<Entry>, std::vector<StagedFile>>;

DataWriter::Lineage LineageOfCopies(const IcebergTable& table) {
  return table.has_lineage() ? DataWriter::Lineage::kCarried : DataWriter::Lineage::kNew;
}

void AddFiles(std::vector<Entry> files, SnapshotUpdate& update) {
  std::ranges::move(files, std::back_inserter(update.added));
}

// What follows the staging of an append's or an overwrite's own rows.
void StageMode(const IcebergTable& table, JobFiles& output, const WriteMode& mode, SnapshotUpdate& update) {
  if (mode.kind == Mode::kAppend) return;
  PartitionSelection selection = mode.kind == Mode::kDynamicOverwrite
                                     ? PartitionSelection::PartitionsOf(table, update.added)
                                     : PartitionSelection::Matching(table, {mode.values});
  if (mode.must_cover && table.is_partitioned()) {
    const PartitionSelection written = PartitionSelection::PartitionsOf(table, update.added);
    update.check = [&table, selection, written, check = std::move(update.check)](const LocatedTable& head) {
      const ManifestReader reader(*table.storage(), head, table.context());
      std::set<std::string> cleared;
      for (const Task& task : PlanFiles(reader, reader.List(head.metadata().HeadOf(table.ref())),
                                        table.schema().fields, selection.filter())
                                  .tasks) {
        using Share = PartitionSelection::Share;
        if (selection.ShareOf(head.metadata(), task.file) != Share::kNone &&
            written.ShareOf(head.metadata(), task.file) != Share::kAll)
          cleared.insert(head.metadata().Spec(task.file.spec_id).Display(task.file.partition));
      }
      RefuseToClear({cleared.begin(), cleared.end()});
      return !check || check(head);
    };
  }
  StageOverwrite(table, output, std::move(selection), update);
}

// A DELETE, an UPDATE or a MERGE. The writer is made at the first row, since a delete file needs none, and so
// works on a table whose rows lochan cannot store.
void StageChange(const IcebergTable& table, JobFiles& output, const WriteMode& mode, RowSource& rows,
                 SnapshotUpdate& update) {
  const bool merges_on_read = MergesOnRead(table);
  std::optional<DataWriter> lazy;
  const auto writer = [&]() -> DataWriter& {
    return lazy ? *lazy : lazy.emplace(table, output, LineageOfCopies(table));
  };
  UpdatedRows updated(table);
  std::shared_ptr<arrow::Array> replaced;
  const std::unique_ptr<RowSource> plain = RowsFrom([&]() -> std::shared_ptr<arrow::RecordBatch> {
    const std::shared_ptr<arrow::RecordBatch> batch = rows.Next();
    if (!batch) return nullptr;
    replaced = batch->columns().back();
    return Unwrap(batch->RemoveColumn(batch->num_columns() - 1));
  });
  ForEachCheckedBatch(table, mode.kind, *plain, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    if (table.has_lineage()) {
      updated.Write(*batch, replaced, writer());
    } else {
      writer().Write(*batch);
    }
  });

  RowRemoval removal = RowRemoval::Of(table, *mode.removed_rows);
  if (lazy) updated.Finish(*mode.removed_rows, removal, *lazy);
  std::optional<std::int64_t> removed_rows = mode.counts->updated;
  for (const Task& task : removal.whole.tasks) {
    update.removed.push_back(task.file);
    AddCount(removed_rows, task.deletes.empty() ? std::optional(task.rows) : std::nullopt);
  }
  if (mode.counts->deleted) removed_rows = mode.counts->removed();
  if (merges_on_read) {
    WriteDeletes(table, output, std::move(removal.files), std::move(removal.rows), update);
  } else if (!removal.files.tasks.empty()) {
    std::move(removal).CopyOtherRows(table, writer(), update);
  }
  if (lazy) AddFiles(lazy->Finish(), update);

  if (!update.removed.empty() || !update.deleted_from.empty())
    update.purpose = SnapshotUpdate::Purpose::kChange;
  update.notes[summary_key::kRowsAdded] = std::to_string(mode.counts->added());
  if (removed_rows) update.notes[summary_key::kRowsRemoved] = std::to_string(*removed_rows);
}

void CountAdded(const IcebergTable& table, const std::vector<Entry>& files, WriteSummary& summary) {
  std::map<std::int32_t, PartitionSet> partitions;
  for (const Entry& file : files) {
    if (!file.holds_deletes) summary.rows += file.details.rows;
    summary.bytes += file.details.length.value_or(file.details.size);
    ++summary.files;
    partitions[file.file().spec_id].insert(file.file().partition);
  }
  for (const auto& [spec, all] : partitions) {
    for (const Partition& values : all) {
      if (std::string name = table.metadata().Spec(spec).Display(values); !name.empty())
        summary.partitions.push_back(std::move(name));
    }
  }
}

}  // namespace

WriteSummary StageAndCommit(Committer& committer, SnapshotUpdate update, const Stage& stage) {
  const IcebergTable& table = committer.table();
  JobFiles output(table, committer.job(), "", "");
  const auto discard = [&] { output.DeleteAllBut([](std::string_view /*name*/) { return false; }); };
  std::vector<WriteSummary::Phase> phases;
  WriteSummary summary;
  try {
    Timed(phases, "stage", [&] { stage(output, update); });
    summary = CommitSnapshot(committer, update);
  } catch (const std::exception&) {
    const Error error = CurrentError();
    if (error.code() == ErrorCode::kCommitUnknown) throw;
    discard();
    throw NotPublished(table, error);
  }
  if (summary.landed_before) {
    // An attempt that is still in doubt may yet land, so then only a sweep may delete the files.
    if (!committer.has_attempt_in_doubt()) discard();
    return {table.name(), true};
  }
  summary.phases.insert(summary.phases.begin(), phases.begin(), phases.end());
  CountAdded(table, update.added, summary);
  return summary;
}

void StageOverwrite(const IcebergTable& table, JobFiles& output, PartitionSelection selection,
                    SnapshotUpdate& update) {
  update.purpose = SnapshotUpdate::Purpose::kChange;
  RowRemoval removal = RowRemoval::Of(table, update.replaced.emplace(std::move(selection)), update);
  if (removal.files.tasks.empty()) return;
  std::int64_t new_rows = 0;
  for (const Entry& file : update.added) new_rows += file.details.rows;
  update.notes[summary_key::kRowsAdded] = std::to_string(new_rows);
  DataWriter writer(table, output, LineageOfCopies(table));
  std::move(removal).CopyOtherRows(table, writer, update);
  AddFiles(writer.Finish(), update);
}

std::vector<Entry> WriteNewRows(const IcebergTable& table, JobFiles& output, RowSource& rows) {
  DataWriter writer(table, output, DataWriter::Lineage::kNew);
  ForEachCheckedBatch(table, Mode::kAppend, rows,
                      [&](const std::shared_ptr<arrow::RecordBatch>& batch) { writer.Write(*batch); });
  return writer.Finish();
}

void CheckRowsIn(const IcebergTable& table, PlannedFiles files) {
  if (files.tasks.empty()) return;
  std::vector<int> columns = ColumnsToCopy(table);
  columns.resize(table.schema().fields.size());
  ForEachCheckedBatch(table, WriteMode::Kind::kAppend, *ReadFiles(table, std::move(files), columns),
                      [](const auto& /*rows*/) {});
}

std::vector<Entry> CopyRows(const IcebergTable& table, JobFiles& output, PlannedFiles files,
                            const RowOrder& order) {
  if (files.tasks.empty()) return {};
  DataWriter writer(table, output, LineageOfCopies(table), order);
  writer.WriteAll(*ReadFiles(table, std::move(files), ColumnsToCopy(table)));
  return writer.Finish();
}

WriteSummary IcebergTable::Write(const WriteMode& mode, RowSource* rows) const {
  Committer committer(*this);
  // Another job may be an interrupted run of this same append.
  const bool may_repeat = mode.kind == Mode::kAppend && commit_id().empty() && !services().create;
  std::future<std::vector<std::string>> jobs =
      may_repeat ? std::async(LaunchFor(location()), [this] { return ListJobs(*this); }) : decltype(jobs)();
  return StageAndCommit(committer, {}, [&](JobFiles& output, SnapshotUpdate& update) {
    if (mode.kind == Mode::kRewrite) return StageChange(*this, output, mode, *rows, update);
    if (rows != nullptr) update.added = WriteNewRows(*this, output, *rows);
    StageMode(*this, output, mode, update);
    if (!may_repeat) return;
    std::vector<std::string> others = jobs.get();
    std::erase(others, committer.job().id());
    update.check = [this, &update, others](const LocatedTable& head) {
      return !RepeatsInterruptedAppend(*this, head, others, update.added);
    };
  });
}

std::optional<std::int64_t> IcebergTable::DropPartitions(
    const std::vector<PartitionPattern>& patterns) const {
  Committer committer(*this);
  const auto stage = [&](JobFiles& output, SnapshotUpdate& update) {
    StageOverwrite(*this, output, PartitionSelection::Matching(*this, patterns), update);
  };
  return StageAndCommit(committer, {}, stage).version;
}

void IcebergTable::CheckWrite(const WriteMode& /*mode*/) const {
  CheckWritable();
  CheckCanStoreRows(*this);
}

std::string IcebergTable::LayoutOfFiles() const {
  return Format("{} {} {} {}", metadata().uuid, ShapeOf(schema()), metadata().default_spec_id,
                Pack(ConstraintsOf(schema())));
}

std::string IcebergTable::StagePart(const std::string& job, const WriteMode& /*mode*/, std::int32_t /*task*/,
                                    RowSource& rows) const {
  Job own(*this, NewIdWithMarkOf(job));
  JobFiles output(*this, own, job, "");
  try {
    std::vector<Entry> files = WriteNewRows(*this, output, rows);
    return Pack(StagedPart{std::move(files), output.staged()});
  } catch (const std::exception&) {
    output.DiscardStaged(NotPublished(*this, CurrentError()));
  }
}

// The workers' files are never deleted after a failure, since another run may be committing them.
WriteSummary IcebergTable::CommitParts(const std::string& job, const WriteMode& mode,
                                       const std::vector<std::string>& parts) const {
  Committer committer(*this, job);
  return StageAndCommit(committer, {}, [&](JobFiles& output, SnapshotUpdate& update) {
    std::vector<StagedFile> staged;
    for (const std::string& part : parts) {
      auto [entries, files] = Unpack<StagedPart>(part);
      AddFiles(std::move(entries), update);
      std::ranges::move(files, std::back_inserter(staged));
    }
    ForEach(
        context(), Width(option::kPublishThreads), staged.size(),
        [&](std::size_t i) { storage()->Publish(staged[i]); }, "publishing files");
    update.check = [this, &job](const LocatedTable& /*head*/) {
      RequireOpen(*this, job);
      return true;
    };
    StageMode(*this, output, mode, update);
  });
}

std::vector<std::string> IcebergTable::StagingPlaces() const {
  std::vector<std::string> places = {StagingPlaceOf(location())};
  const std::string data = DataDirectoryOf(*this);
  if (!IsWithin(data, location()) && !AbilitiesOf(data).stages_in_files) places.push_back(data);
  return places;
}

}  // namespace lochan::iceberg

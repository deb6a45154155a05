#include "table/write/shared_write.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "options/catalog_options.h"
#include "storage/bulk.h"
#include "table/abilities.h"
#include "table/job/job.h"
#include "table/write/receipts.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

// An older write may not commit: it may have been revoked, and revocations are deleted after a week.
constexpr std::chrono::milliseconds kLongestWrite = std::chrono::days(6);

bool IsOpen(const WritableTable& table, const std::string& job) {
  return table.storage()->Stat(HeartbeatPath(table, job)).has_value();
}

// A write that changed nothing makes no commit, so this receipt shows that it has landed.
std::string EmptyWriteReceipt(const WritableTable& table, const std::string& job) {
  return ReceiptPath(table.location(), job);
}

bool HasLanded(const WritableTable& table, const std::string& job) {
  std::future<bool> idle = std::async(
      std::launch::async, [&] { return table.storage()->Stat(EmptyWriteReceipt(table, job)).has_value(); });
  return table.HasLanded() || idle.get();
}

// As HasLanded(), for a committer. An earlier attempt may have published the write, so a failure to find out
// is kCommitUnknown.
bool HasLandedBefore(const WritableTable& table, const std::string& job) {
  try {
    return HasLanded(table, job);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kAlreadyExists) throw;
    throw Reworded(error, ErrorCode::kCommitUnknown,
                   Format("{}\nIt is unknown whether an earlier try of this commit is published. Commit it "
                          "again when the cause has passed.",
                          error.what()));
  }
}

Error Ended(const WritableTable& table) {
  return {
      ErrorCode::kConflict,
      Format("This write to {} has been aborted, or `lochan recover` took it for dead. Run the job again.",
             table.name())};
}

// The heartbeats go last, so that a sweep finds what a crash here leaves.
void DiscardAll(const WritableTable& table, const std::string& job) {
  Storage& storage = *table.storage();
  const Context context = table.context().IgnoringFirstCancel();
  std::future<std::vector<std::string>> jobs =
      std::async(std::launch::async, [&] { return ListJobs(table); });
  for (const std::string& place : SharedWritesOf(table).StagingPlaces()) {
    std::vector<StagedFile> files = storage.ListStaged(place);
    std::erase_if(
        files, [&](const StagedFile& file) { return FindJobMark(FileNameOf(file.path)) != MarkOfJob(job); });
    ForEach(context, table.Width(option::kStageThreads), files.size(),
            [&](std::size_t i) { storage.Discard(files[i]); });
    storage.RemoveDirectory(StagingDirectoryIn(place, job), Storage::Removal::kIfEmpty);
  }
  std::vector<std::string> heartbeats;
  for (const std::string& id : jobs.get()) {
    if (MarkOfJob(id) == MarkOfJob(job)) heartbeats.push_back(HeartbeatPath(table, id));
  }
  DeleteFiles(storage, heartbeats, context, table.Width(option::kCleanupThreads));
}

std::vector<std::string> FilesOf(const WritableTable& table, const std::string& job,
                                 std::vector<SharedWrite::Part>& parts) {
  std::ranges::sort(parts, {}, &SharedWrite::Part::task);
  if (const auto twice = std::ranges::adjacent_find(parts, {}, &SharedWrite::Part::task);
      twice != parts.end()) {
    Fail(ErrorCode::kInvalidArgument,
         "The files of task {} are given twice. Commit one attempt of each task.", twice->task);
  }
  std::vector<std::string> files;
  for (SharedWrite::Part& part : parts) {
    if (part.job != job) {
      Fail(ErrorCode::kInvalidArgument, "The files of task {} were staged for another write. Leave them out.",
           part.task);
    }
    if (!part.files) throw Ended(table);
    files.push_back(std::move(*part.files));
  }
  return files;
}

}  // namespace

void RequireOpen(const WritableTable& table, const std::string& job) {
  if (!IsOpen(table, job)) throw Ended(table);
}

void SharedWrite::Begin(const WritableTable& table) {
  SharedWritesOf(table).CheckWrite(mode);
  begun_millis = NowMillis();
  if (table.commit_id().starts_with(job) || !table.HasLanded())
    StartSharedJob(table, job, std::chrono::milliseconds(table.options().Number(option::kSharedWriteLease)));
}

SharedWrite::Part SharedWrite::Stage(const WritableTable& table, std::int32_t task, RowSource& rows) const {
  Part part{job, task};
  if (IsOpen(table, job)) {
    part.files = SharedWritesOf(table).StagePart(job, mode, task, rows);
    if (IsOpen(table, job)) return part;
    // The write ended while this task ran. Its clean-up may have missed the files just staged, so clean up
    // again.
    part.files.reset();
    DiscardAll(table, job);
  }
  if (!HasLanded(table, job)) throw Ended(table);
  return part;
}

WriteSummary SharedWrite::Commit(const WritableTable& table, std::vector<Part> parts,
                                 const std::function<void()>& check) const {
  WriteSummary summary{table.name(), true};
  std::future<bool> open = std::async(std::launch::async, [&] { return IsOpen(table, job); });
  const bool landed = HasLandedBefore(table, job);
  try {
    if (!landed) {
      check();
      if (!open.get() || NowMillis() - begun_millis > kLongestWrite.count()) throw Ended(table);
      summary = SharedWritesOf(table).CommitParts(job, mode, FilesOf(table, job, parts));
    }
  } catch (const Error& error) {
    // Another committer, which its engine took for dead, may have published the write first.
    if (error.code() == ErrorCode::kCommitUnknown) throw;
    if (error.code() == ErrorCode::kCancelled || !HasLandedBefore(table, job))
      throw NotPublished(table, error);
  }
  try {
    if (!summary.landed_before && summary.files == 0)
      table.storage()->Write(EmptyWriteReceipt(table, job), "");
    if (summary.landed_before) {
      Abort(table);
    } else {
      DiscardAll(table, job);
    }
  } catch (const Error& error) {
    table.context().Warn(
        Format("{}\nThe rows are published. `lochan recover {}` removes what failed tasks staged.",
               error.what(), table.name()));
  }
  return summary;
}

void SharedWrite::Abort(const WritableTable& table) const {
  if (!IsOpen(table, job) || SharedWritesOf(table).Revoke(job)) DiscardAll(table, job);
}

}  // namespace lochan

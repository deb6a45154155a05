#include "table/directory/commit.h"

#include <set>

#include "base/clock.h"
#include "base/errors.h"
#include "base/option_list.h"
#include "base/task_window.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "table/directory/markers.h"
#include "table/directory/unpublished_list.h"

namespace lochan {
namespace {

// Old files go before new ones come, so that no engine ever sees both. Between the steps are barriers:
// each has ended, on every thread, before the next begins.
class DirectoryCommit {
 public:
  DirectoryCommit(const DirectoryTable& table, const WriteMode& mode, StagedWrite write)
      : table_(table), mode_(mode), write_(std::move(write)), context_(table.context()) {
    if (mode.kind != WriteMode::Kind::kTruncate) summary_.phases.push_back({"stage", write_.seconds});
  }

  WriteSummary Run() && {
    try {
      markers_ = table_.WritesKeepMarkers();
      Step("list", &DirectoryCommit::List);
      if (markers_) Step("unmark", &DirectoryCommit::Unmark);
      Decide();  // The point of no return, if there is anything to delete.
      if (!old_files_.empty()) Step("clean up", &DirectoryCommit::CleanUp);
      if (!write_.partitions.empty()) Step("publish", &DirectoryCommit::Publish);
      if (table_.registry() != nullptr) Step("register", &DirectoryCommit::Register);
    } catch (const std::exception&) {
      throw decided_ ? KeepStagedFiles(CurrentError()) : RollBack(CurrentError());
    }
    if (markers_ && !write_.partitions.empty()) Step("mark", &DirectoryCommit::Mark);
    RemoveStagingDirectories(table_, write_);
    return Summarize();
  }

 private:
  struct Publication {
    const StagedFile* file;
    bool follows_previous;  ///< It waits for the one before it.
    bool started = false;
    bool done = false;
  };

  void Step(std::string name, void (DirectoryCommit::*step)()) {
    const Stopwatch stopwatch;
    (this->*step)();
    summary_.phases.push_back({std::move(name), stopwatch.seconds()});
  }

  void List() {
    const bool in_order = table_.options().Flag(option::kPublishInOrder);
    if (const std::optional<Partition> named = StaticPartition(table_, mode_);
        named && write_.partitions.empty()) {
      write_.partitions.push_back({PlacePartitions(table_, {*named})[0]});
    }
    std::vector<Partition> written;
    std::vector<Partition> unregistered;
    for (const StagedPartition& partition : write_.partitions) {
      written.push_back(partition.directory.values);
      if (!partition.directory.registered) unregistered.push_back(partition.directory.values);
      for (const WrittenFile& file : partition.files) {
        publications_.push_back({&file.staged, in_order && &file != partition.files.data()});
      }
    }
    replaced_ = ListReplaced(table_, mode_, written);
    for (const PartitionDirectory& directory : replaced_) {
      for (const FileInfo& file : directory.files) old_files_.push_back(file.path);
    }
    if (mode_.kind != WriteMode::Kind::kAppend || (!markers_ && table_.registry() == nullptr)) return;
    // An append must know of a marker under another spelling, and of the files that come with a directory it
    // registers.
    appended_to_ = DiscoverPartitions(table_, PartitionSelector::Under(markers_ ? written : unregistered));
    for (const PartitionDirectory& directory : appended_to_) {
      if (!directory.files.empty()) had_files_.insert(directory.name);
    }
  }

  // A marker is deleted whether or not the listing showed it, since one may have come since.
  void Unmark() {
    std::vector<const PartitionDirectory*> changing = WrittenDirectories();
    for (const PartitionDirectory& directory : replaced_) changing.push_back(&directory);
    for (const PartitionDirectory& directory : appended_to_) changing.push_back(&directory);
    DeleteMarkers(table_, changing, context_);
    unmarked_ = !changing.empty();
  }

  // The write is published, and stays so. To report it as failed would have a scheduler append it again.
  void Mark() {
    try {
      summary_.marked_partitions = WriteMarkers(table_, WrittenDirectories(), context_.Insistent());
    } catch (const Error& error) {
      context_.Warn(
          std::format("{}\nThe rows are published, so do not write them again. Mark the partitions with CALL "
                      "sys.mark_partition_done, or their consumers will go on waiting.",
                      error.what()));
    }
  }

  std::vector<const PartitionDirectory*> WrittenDirectories() const {
    std::vector<const PartitionDirectory*> directories;
    for (const StagedPartition& partition : write_.partitions) directories.push_back(&partition.directory);
    return directories;
  }

  void Decide() {
    context_.ThrowIfCancelled();
    if (old_files_.empty()) return;
    // A directory that cannot be made should be found out while the old files are still there.
    for (const StagedPartition& partition : write_.partitions)
      table_.storage()->MakeDirectory(partition.directory.path);
    decided_ = true;
    context_ = context_.Insistent();
  }

  void CleanUp() {
    DeleteFiles(*table_.storage(), old_files_, context_, table_.Width(option::kCleanupThreads));
  }

  void Publish() {
    TaskWindow window(context_, table_.Width(option::kPublishThreads));
    for (std::size_t i = 0; i < publications_.size(); ++i) {
      if (!publications_[i].follows_previous) AddPublication(window, i);
    }
    window.Wait();
    for (const StagedPartition& partition : write_.partitions) {
      if (partition.files.empty()) table_.storage()->MakeDirectory(partition.directory.path);
    }
  }

  void AddPublication(TaskWindow& window, std::size_t index) {
    window.Add(index, [this, &window, index] {
      publications_[index].started = true;
      table_.storage()->Publish(*publications_[index].file);
      publications_[index].done = true;
      context_.Progress("publishing files", ++published_, std::ssize(publications_));
      if (index + 1 < publications_.size() && publications_[index + 1].follows_previous)
        AddPublication(window, index + 1);
    });
  }

  void Register() {
    const PartitionStatistics empty{0, 0, 0, start_millis_};
    std::map<std::string, PartitionStatistics> statistics;
    for (const PartitionDirectory& directory : replaced_) {
      if (directory.registered || !directory.files.empty()) statistics[directory.name] = empty;
    }
    for (const StagedPartition& partition : write_.partitions) {
      PartitionStatistics& total = statistics[partition.directory.name] = empty;
      for (const WrittenFile& file : partition.files) total.Add({file.rows, file.staged.size, 1});
      if (!partition.directory.registered && had_files_.contains(partition.directory.name)) total.Add({});
    }
    std::vector<RegisteredPartition> partitions;
    partitions.reserve(statistics.size());
    for (const auto& [name, total] : statistics) partitions.push_back({.name = name, .statistics = total});
    using enum PartitionRegistry::Statistics;
    table_.registry()->Register(partitions, mode_.kind == WriteMode::Kind::kAppend ? kAdd : kReplace);
  }

  // Nothing was deleted, so taking back the new files restores the table. They are discarded first, so that
  // a publication still on its way to the store cannot land after its file was deleted.
  Error RollBack(const Error& cause) {
    Error error = NotPublished(table_, cause);
    if (unmarked_)
      error.Attach(
          {cause.code(),
           "The partitions' markers were deleted, and stay so until a write or sys.mark_partition_done."});
    Discard(table_, write_, error);
    std::vector<std::string> visible;
    for (const Publication& publication : publications_) {
      if (publication.started) visible.push_back(publication.file->path);
    }
    try {
      DeleteFiles(*table_.storage(), visible, context_.Insistent(), table_.Width(option::kCleanupThreads));
    } catch (const Error& failure) {
      error.Attach(failure);
      return error.Reworded(ErrorCode::kCommitUnknown,
                            std::format("{}\nThe write to {} is partly visible and could not be taken back. "
                                        "No old rows were deleted. Before "
                                        "appending again, delete its files, whose names contain {}.",
                                        cause.what(), table_.name(), write_.job.substr(0, 23)));
    }
    return error;
  }

  Error KeepStagedFiles(const Error& cause) {
    std::vector<StagedFile> waiting;
    for (const Publication& publication : publications_) {
      if (!publication.done) waiting.push_back(*publication.file);
    }
    return cause.Reworded(
        ErrorCode::kCommitUnknown,
        std::format(
            "{}\nThe commit to {} stopped part of the way: old files may be gone, and {} of {} are "
            "published. {}"
            "Run the statement again to complete it, unless its query reads the partitions that it replaces.",
            cause.what(), table_.name(), published_.load(), Counted(std::ssize(publications_), "new file"),
            waiting.empty() ? "" : RecordUnpublished(table_, write_.job, waiting) + "\n"));
  }

  WriteSummary Summarize() {
    summary_.table = table_.name();
    summary_.deleted_files = std::ssize(old_files_);
    for (const StagedPartition& partition : write_.partitions) {
      if (!partition.directory.values.empty())
        summary_.partitions.push_back(table_.names().Display(partition.directory.values));
      for (const WrittenFile& file : partition.files) {
        summary_.rows += file.rows;
        summary_.bytes += file.staged.size;
        ++summary_.files;
      }
    }
    return std::move(summary_);
  }

  const DirectoryTable& table_;
  const WriteMode& mode_;
  StagedWrite write_;
  Context context_;
  const std::int64_t start_millis_ = NowMillis();
  std::vector<PartitionDirectory> replaced_;
  std::vector<std::string> old_files_;
  std::vector<PartitionDirectory> appended_to_;
  std::set<std::string> had_files_;
  bool markers_ = false;
  bool unmarked_ = false;
  std::vector<Publication> publications_;
  std::atomic<std::int64_t> published_ = 0;
  bool decided_ = false;
  WriteSummary summary_;
};

}  // namespace

WriteSummary Commit(const DirectoryTable& table, const WriteMode& mode, StagedWrite write) {
  return DirectoryCommit(table, mode, std::move(write)).Run();
}

WriteSummary DirectoryTable::Write(const WriteMode& mode, RowSource* rows) const {
  return Commit(*this, mode, rows != nullptr ? Stage(*this, *rows) : StagedWrite());
}

}  // namespace lochan

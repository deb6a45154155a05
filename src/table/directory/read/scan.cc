#include <arrow/api.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/read/read_view.h"
#include "table/job/job.h"
#include "table/packed.h"
#include "table/scan/keyed_projection.h"

namespace lochan {
namespace {

// Other tools' files come first, by path. lochan's writes follow, oldest first, each with its files in the
// order of their numbers.
void SortAsWritten(std::vector<FileInfo>& files) {
  if (files.size() < 2) return;
  std::map<std::string, std::int64_t, std::less<>> started;  // By the mark of the job.
  for (const FileInfo& file : files) {
    const std::string_view mark = FindJobMark(FileNameOf(file.path));
    std::int64_t& time = started.try_emplace(std::string(mark), file.modified_millis).first->second;
    time = mark.empty() ? INT64_MIN : std::min(time, file.modified_millis);
  }
  std::ranges::stable_sort(files, {}, [&](const FileInfo& file) {
    const std::string_view name = FileNameOf(file.path);
    const std::string_view mark = FindJobMark(name);
    // The names of one task's files differ only in the number at their end, so a longer one comes later.
    const std::string_view stem = mark.empty() ? "" : name.substr(0, name.rfind('-'));
    return std::tuple(started.find(mark)->second, stem, mark.empty() ? 0 : name.size());
  });
}

// Whether the catalog counts files that the listing lacks. The counts prove nothing once another tool has
// written to the directory.
bool LacksCountedFiles(const PartitionDirectory& directory) {
  const std::optional<PartitionStatistics>& counted = directory.registered;
  if (!counted) return false;
  if (directory.files.empty())
    return counted->record_count.value_or(counted->file_size_in_bytes.value_or(0)) > 0;
  return counted->file_count > std::ssize(directory.files) &&
         std::ranges::none_of(directory.files, [](const FileInfo& file) {
           return FindJobMark(FileNameOf(file.path)).empty();
         });
}

[[noreturn]] void FailMissing(const DirectoryTable& table, const PartitionDirectory& directory) {
  Fail(ErrorCode::kCorrupt,
       "The catalog counts rows in {1} of {0} whose files are not in {2}. Restore them; or, if they are "
       "meant to be gone, drop the partition or run ANALYZE TABLE {0} COMPUTE STATISTICS.",
       table.name(), table.Describe(directory.values), directory.path);
}

using SavedFile = std::pair<Partition, FileInfo>;

class DirectoryPlan final : public ScanPlan {
 public:
  DirectoryPlan(const DirectoryTable& table, Filter filter, std::vector<PartitionDirectory> directories)
      : table_(table), filter_(std::move(filter)), directories_(std::move(directories)) {
    for (const PartitionDirectory& directory : directories_) {
      for (const FileInfo& file : directory.files) tasks_.push_back({&directory.values, &file});
    }
  }

  std::size_t file_count() const override { return tasks_.size(); }
  const FileInfo& file(std::size_t index) const override { return *tasks_[index].file; }

  Partition partition_of(std::size_t index) const override { return *tasks_[index].values; }

  std::optional<std::size_t> partition_count() const override {
    if (table_.key_columns().empty()) return std::nullopt;
    std::set<Partition, PartitionLess> distinct;
    for (const PartitionDirectory& directory : directories_) distinct.insert(directory.values);
    return distinct.size();
  }

  std::optional<std::int64_t> estimated_rows() const override {
    PartitionStatistics total{0};
    for (const PartitionDirectory& directory : directories_) {
      // A stored count is not used if the listing is empty or the catalog counts no files: the listing then
      // knows better.
      const bool usable =
          directory.registered && !directory.files.empty() && directory.registered->file_count != 0;
      total.Add(usable ? *directory.registered : directory.Measure());
    }
    return total.record_count;
  }

  std::optional<std::string> Save(std::size_t begin, std::size_t end) const override {
    std::vector<SavedFile> files;
    for (std::size_t i = begin; i < end; ++i) files.emplace_back(*tasks_[i].values, *tasks_[i].file);
    return Pack(files);
  }

  Opener Project(std::vector<int> columns) const override {
    const KeyedProjection projection(table_.schema().fields, table_.key_columns(), columns, filter_);
    const auto request = std::make_shared<ReadRequest>(projection.Request());
    request->shifted_orc_instants = table_.options().Flag(option::kShiftedOrcInstants);
    request->warn = [this](const std::string& message) { table_.context().Warn(message); };
    return [this, request, projection](std::size_t index) -> std::unique_ptr<FileReader> {
      const Task& task = tasks_[index];
      if (task.file->size == 0) Fail(ErrorCode::kCorrupt, "it is empty, though lochan wrote rows to it");
      return projection.Read(*task.values, [&](const BoundsTest& test) {
        return table_.format()->OpenReader({table_.storage(), *task.file}, RequestFor(*task.file, request),
                                           test);
      });
    };
  }

 private:
  struct Task {
    const Partition* values;
    const FileInfo* file;
  };

  // A statement that writes the table notes which files have undeclared columns, so that it can refuse to
  // delete them.
  std::shared_ptr<const ReadRequest> RequestFor(const FileInfo& file,
                                                std::shared_ptr<const ReadRequest> shared) const {
    if (!table_.is_writer()) return shared;
    const auto request = std::make_shared<ReadRequest>(*shared);
    request->on_undeclared = [this, &file](const std::string& column) {
      if (FindField(table_.names().keys(), column) >= 0) return;
      const std::scoped_lock lock(table_.pin().mutex);
      table_.pin().undeclared.emplace(file.path, column);
    };
    return request;
  }

  const DirectoryTable& table_;
  Filter filter_;
  std::vector<PartitionDirectory> directories_;
  std::vector<Task> tasks_;
};

}  // namespace

std::unique_ptr<ScanPlan> DirectoryTable::Plan(const ScanFilter& filter) const {
  const PartitionSelector selector = PartitionSelector::Matching(filter, key_columns());
  // Missing files are looked for before later appends are taken out of the listing, since the catalog may
  // already count those appends' files.
  std::vector<PartitionDirectory> missing;
  std::vector<PartitionDirectory> directories = ListPinned(
      *this, [&](const DirectoryChange& change) { return selector.may_contain(change.values); },
      Purpose::kRows,
      [&] {
        std::vector<PartitionDirectory> listed = ListPartitions(*this, selector);
        missing.clear();
        std::ranges::copy_if(listed, std::back_inserter(missing), LacksCountedFiles);
        return listed;
      });
  if (!missing.empty()) FailMissing(*this, missing[0]);
  NoteRead(*this, directories, [this, filter] {
    return ListPartitions(*this, PartitionSelector::Matching(filter, key_columns()));
  });
  for (PartitionDirectory& directory : directories) SortAsWritten(directory.files);
  return std::make_unique<DirectoryPlan>(*this, filter.filter, std::move(directories));
}

std::unique_ptr<ScanPlan> DirectoryTable::Restore(std::string_view saved, const Filter& filter) const {
  std::vector<PartitionDirectory> directories;
  for (auto& [values, file] : Unpack<std::vector<SavedFile>>(saved))
    directories.push_back({.values = std::move(values), .files = {std::move(file)}});
  return std::make_unique<DirectoryPlan>(*this, filter, std::move(directories));
}

}  // namespace lochan

#include "table/directory/read/scan.h"

#include <arrow/api.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/history/following_storage.h"
#include "table/directory/read/read_view.h"
#include "table/job/job.h"
#include "table/packed.h"
#include "table/scan/keyed_projection.h"

namespace lochan {

LOCHAN_PACKABLE(KeptPlace, it.commit, it.path)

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

namespace {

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

using SavedFile = std::tuple<Partition, FileInfo, std::optional<KeptPlace>>;
using SavedPlan = std::pair<std::int64_t, std::vector<SavedFile>>;

class DirectoryPlan final : public ScanPlan {
 public:
  DirectoryPlan(const DirectoryTable& table, Filter filter, VersionFiles files)
      : table_(table),
        filter_(std::move(filter)),
        directories_(std::move(files.directories)),
        kept_(std::move(files.kept)),
        version_(files.version),
        storage_(FollowRemovedFiles(table, version_, kept_)) {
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

  std::unique_ptr<ScanPlan> Narrowed(const Filter& filter) const override {
    const ScanFilter narrower{filter};
    const PartitionSelector selector = PartitionSelector::Matching(narrower, table_.key_columns());
    VersionFiles files{.kept = kept_, .version = version_};
    for (const PartitionDirectory& directory : directories_) {
      if (selector.may_contain(directory.values)) files.directories.push_back(directory);
    }
    return std::make_unique<DirectoryPlan>(table_, filter, std::move(files));
  }

  std::optional<std::string> Save(std::size_t begin, std::size_t end) const override {
    std::vector<SavedFile> files;
    for (std::size_t i = begin; i < end; ++i) {
      const auto place = kept_.find(IdentityOf(*tasks_[i].file));
      files.emplace_back(*tasks_[i].values, *tasks_[i].file,
                         place != kept_.end() ? std::optional(place->second) : std::nullopt);
    }
    return Pack(SavedPlan(version_, std::move(files)));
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
        return table_.format()->OpenReader({storage_, *task.file}, RequestFor(*task.file, request), test);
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
  KeptPlaces kept_;
  std::int64_t version_;
  std::shared_ptr<Storage> storage_;
  std::vector<Task> tasks_;
};

}  // namespace

VersionFiles ListVersion(const DirectoryTable& table, const PartitionSelector& selector) {
  // Missing files are looked for before later appends are taken out of the listing, since the catalog may
  // already count those appends' files.
  std::vector<PartitionDirectory> missing;
  std::vector<PartitionDirectory> directories = ListPinned(
      table, [&](const DirectoryChange& change) { return selector.may_contain(change.values); },
      Purpose::kRows,
      [&] {
        std::vector<PartitionDirectory> listed = ListPartitions(table, selector);
        missing.clear();
        std::ranges::copy_if(listed, std::back_inserter(missing), LacksCountedFiles);
        return listed;
      });
  if (!missing.empty()) FailMissing(table, missing[0]);
  for (PartitionDirectory& directory : directories) SortAsWritten(directory.files);
  return {.directories = std::move(directories), .version = PinVersion(table)};
}

std::unique_ptr<ScanPlan> PlanFiles(const DirectoryTable& table, Filter filter, VersionFiles files) {
  return std::make_unique<DirectoryPlan>(table, std::move(filter), std::move(files));
}

std::unique_ptr<ScanPlan> DirectoryTable::Plan(const ScanFilter& filter) const {
  VersionFiles files = ListVersion(*this, PartitionSelector::Matching(filter, key_columns()));
  if (filter.is_validated) {
    NoteRead(*this, files.directories, [this, filter] {
      return ListPartitions(*this, PartitionSelector::Matching(filter, key_columns()));
    });
  }
  return PlanFiles(*this, filter.filter, std::move(files));
}

std::unique_ptr<ScanPlan> DirectoryTable::Restore(std::string_view saved, const Filter& filter) const {
  auto [version, saved_files] = Unpack<SavedPlan>(saved);
  VersionFiles files{.version = version};
  for (auto& [values, file, place] : saved_files) {
    if (place) files.kept.emplace(IdentityOf(file), std::move(*place));
    files.directories.push_back({.values = std::move(values), .files = {std::move(file)}});
  }
  return PlanFiles(*this, filter, std::move(files));
}

}  // namespace lochan

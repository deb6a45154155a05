#include "table/snapshot/job_files.h"

#include <utility>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/option_list.h"
#include "storage/bulk.h"
#include "storage/path.h"
#include "storage/stores.h"

namespace lochan {
namespace {

// A small file is buffered and written in one request. A larger file is staged, and published as soon as it
// is complete.
class DirectOutput final : public StagedOutput {
 public:
  DirectOutput(Storage& storage, std::string path, const Job& job)
      : storage_(storage), path_(std::move(path)), job_(job) {}

  void Write(std::string_view bytes) override {
    constexpr std::size_t kMostHeld = 4 << 20;
    if (!staged_ && held_.size() + bytes.size() > kMostHeld) {
      job_.AwaitFirstHeartbeat();
      staged_ = storage_.Stage(path_, std::string(ParentOf(path_)));
      staged_->Write(std::exchange(held_, {}));
    }
    if (staged_) {
      staged_->Write(bytes);
    } else {
      held_ += bytes;
    }
  }

  StagedFile Finish() override {
    if (!staged_) {
      job_.AwaitFirstHeartbeat();
      storage_.Write(path_, held_);
      return {path_, std::ssize(held_)};
    }
    StagedFile file = staged_->Finish();
    try {
      storage_.Publish(file);
    } catch (const Error&) {
      storage_.Discard(file);
      throw;
    }
    return file;
  }

 private:
  Storage& storage_;
  std::string path_;
  const Job& job_;
  std::string held_;
  std::unique_ptr<StagedOutput> staged_;
};

// Passes the file to a callback once it is staged.
class NotedOutput final : public StagedOutput {
 public:
  NotedOutput(std::unique_ptr<StagedOutput> output, std::function<void(const StagedFile&)> note)
      : output_(std::move(output)), note_(std::move(note)) {}

  void Write(std::string_view bytes) override { output_->Write(bytes); }
  StagedFile Finish() override {
    StagedFile file = output_->Finish();
    note_(file);
    return file;
  }

 private:
  std::unique_ptr<StagedOutput> output_;
  std::function<void(const StagedFile&)> note_;
};

}  // namespace

JobFiles::JobFiles(const TableHandle& table, Job& job, const std::string& shared_job, std::string_view prefix)
    : table_(table),
      job_(job),
      stem_(std::string(prefix) + NewIdWithMarkOf(job.id())),
      hidden_(shared_job.empty() ? "" : StagingDirectoryIn(StagingPlaceOf(table.location()), shared_job)) {}

std::string JobFiles::NewPath(std::string_view directory, std::string_view suffix) {
  const std::scoped_lock lock(mutex_);
  return paths_.emplace_back(Format("{}/{}-{}{}", directory, stem_, paths_.size(), suffix));
}

std::unique_ptr<StagedOutput> JobFiles::Open(std::string_view directory, std::string_view suffix) {
  const std::string path = NewPath(directory, suffix);
  if (hidden_.empty()) return std::make_unique<DirectOutput>(*table_.storage(), path, job_);
  return std::make_unique<NotedOutput>(table_.storage()->Stage(path, hidden_),
                                       [this](const StagedFile& file) {
                                         const std::scoped_lock noting(mutex_);
                                         staged_.push_back(file);
                                       });
}

void JobFiles::DiscardStaged(Error failure) const {
  try {
    ForEach(table_.context().IgnoringFirstCancel(), table_.Width(option::kStageThreads), staged_.size(),
            [&](std::size_t i) { table_.storage()->Discard(staged_[i]); });
  } catch (const Error& other) {
    failure.Attach(other);
  }
  throw Error(std::move(failure));
}

void JobFiles::DeleteAllBut(const std::function<bool(std::string_view name)>& is_kept) {
  std::vector<std::string> unused = paths_;
  std::erase_if(unused, [&](const std::string& path) { return is_kept(FileNameOf(path)); });
  if (!DeleteUnused(table_, unused)) job_.KeepHeartbeat();
}

bool DeleteUnused(const TableHandle& table, const std::vector<std::string>& paths) {
  try {
    DeleteFiles(*table.storage(), paths, table.context().IgnoringFirstCancel(),
                RequestWidth(table.location()));
    return true;
  } catch (const Error& error) {
    table.context().Warn(
        Format("{} Up to {} that no snapshot names will take up space until `lochan recover`.", error.what(),
               Counted(std::ssize(paths), "file")));
    return false;
  }
}

}  // namespace lochan

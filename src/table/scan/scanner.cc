#include "table/scan/scanner.h"

#include <arrow/record_batch.h>

#include "base/errors.h"
#include "storage/stores.h"

namespace lochan {
namespace {

class NamedSource final : public RowSource {
 public:
  NamedSource(std::unique_ptr<RowSource> rows, std::string path)
      : rows_(std::move(rows)), path_(std::move(path)) {}

  void AllowCompact() override { rows_->AllowCompact(); }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    try {
      return rows_->Next();
    } catch (const std::exception&) {
      throw ReadError(path_);
    }
  }

 private:
  std::unique_ptr<RowSource> rows_;
  std::string path_;
};

std::size_t WidthFor(const ScanPlan& plan) {
  const bool remote = plan.file_count() > 0 && AbilitiesOf(plan.file(0).path).is_remote;
  return remote ? std::max(64, CoreCount()) : CoreCount();
}

// A task that a cancellation dropped leaves its promise broken.
template <typename T>
T Await(std::future<T>& result, const Context& context, TaskWindow& tasks) {
  try {
    return result.get();
  } catch (const std::future_error&) {
    context.ThrowIfCancelled();
    tasks.Wait();
    throw;
  }
}

}  // namespace

Scanner::Scanner(const ScanPlan& plan, std::vector<int> columns, const Context& context,
                 std::int64_t read_ahead)
    : plan_(plan),
      open_(plan.Project(std::move(columns))),
      context_(context),
      read_ahead_(read_ahead),
      width_(WidthFor(plan)),
      tasks_(context, width_) {}

template <typename Work>
auto Scanner::Start(std::size_t file, Work work) {
  std::packaged_task<decltype(work())()> task([this, file, work = std::move(work)] {
    try {
      return work();
    } catch (const std::exception&) {
      throw ReadError(plan_.file(file).path);
    }
  });
  auto result = task.get_future();
  tasks_.Add(file, std::move(task));
  return result;
}

// Called with the mutex held. It waits for a file to open only when there is nothing else to hand out.
void Scanner::FetchAhead() {
  while (true) {
    for (; next_file_ < plan_.file_count() && opening_.size() < 2 * width_; ++next_file_) {
      opening_.push_back(Start(next_file_, [this, file = next_file_] { return open_(file); }));
    }
    if (next_piece_ < current_sizes_.size()) {
      const std::int64_t bytes = current_sizes_[next_piece_];
      if (!loading_.empty() && (loading_.size() >= 2 * width_ || loading_bytes_ + bytes > read_ahead_))
        return;
      const std::size_t file = files_taken_ - 1;
      loading_.push_back(
          {Start(file, [reader = current_, piece = next_piece_++] { return reader->Load(piece); }), file,
           bytes});
      loading_bytes_ += bytes;
      continue;
    }
    if (opening_.empty()) return;
    if (!loading_.empty() && opening_.front().wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return;
    auto opened = std::move(opening_.front());
    opening_.pop_front();
    ++files_taken_;
    current_ = Await(opened, context_, tasks_);
    current_sizes_ = current_->PieceSizes();
    next_piece_ = 0;
    context_.Progress("reading files", static_cast<std::int64_t>(files_taken_),
                      static_cast<std::int64_t>(plan_.file_count()));
  }
}

std::optional<Scanner::Piece> Scanner::Next() {
  context_.ThrowIfCancelled();
  std::unique_lock lock(mutex_);
  FetchAhead();
  if (loading_.empty()) return std::nullopt;
  Loading next = std::move(loading_.front());
  loading_.pop_front();
  loading_bytes_ -= next.bytes;
  const std::size_t sequence = sequence_++;
  lock.unlock();
  return Piece{sequence,
               std::make_unique<NamedSource>(Await(next.rows, context_, tasks_), plan_.file(next.file).path)};
}

}  // namespace lochan

#pragma once

#include <deque>
#include <future>
#include <mutex>

#include "base/tasks/task_window.h"
#include "table/table.h"

namespace lochan {

/// Hands the pieces of a plan's files, in order, to any number of decoding threads. It opens files and
/// fetches pieces ahead of them, so that they do not wait for the store.
class Scanner {
 public:
  /// `plan` must outlive the scanner. `read_ahead` bounds the bytes fetched but not yet handed out.
  Scanner(const ScanPlan& plan, std::vector<int> columns, const Context& context, std::int64_t read_ahead);

  struct Piece {
    std::size_t sequence = 0;  ///< Rises in the order of the rows.
    std::unique_ptr<RowSource> rows;
  };

  /// Nothing once every piece has been handed out. Thread-safe. Errors name their file.
  std::optional<Piece> Next();

 private:
  struct Loading {
    std::future<std::unique_ptr<RowSource>> rows;
    std::size_t file;
    std::int64_t bytes;
  };

  template <typename Work>
  auto Start(std::size_t file, Work work);
  void FetchAhead();

  const ScanPlan& plan_;
  const ScanPlan::Opener open_;
  const Context context_;
  const std::int64_t read_ahead_;
  const std::size_t width_;

  std::mutex mutex_;
  std::size_t next_file_ = 0;
  std::deque<std::future<std::unique_ptr<FileReader>>> opening_;
  std::size_t files_taken_ = 0;
  std::shared_ptr<const FileReader> current_;
  std::vector<std::int64_t> current_sizes_;
  std::size_t next_piece_ = 0;
  std::deque<Loading> loading_;
  std::int64_t loading_bytes_ = 0;
  std::size_t sequence_ = 0;
  TaskWindow tasks_;
};

}  // namespace lochan

#pragma once

#include <deque>
#include <future>

#include "base/tasks/memory_gate.h"
#include "base/tasks/task_window.h"
#include "table/write/partition_splitter.h"
#include "table/write/rolling_writer.h"
#include "table/write/spill_file.h"

namespace lochan {

/// Stages rows that come in any order as few files per partition, within a memory limit. Each partition's
/// rows keep their order. Use it from one thread.
///
/// Rows gather in a buffer. When it is full it is drained in the background while another fills: partitions
/// with enough rows stream into open files, of which there are few, and the others' rows spill to disk.
class FanoutWriter {
 public:
  struct Settings {
    FileRules files;
    std::vector<int> key_columns;   ///< Positions in the incoming rows.
    std::vector<int> data_columns;  ///< Those that become `files.fields`.
    std::int64_t memory_limit = 0;
    std::size_t width = 1;  ///< How many files are staged at once.
  };

  /// Called with new partitions, many at a time, before their first file is opened. Returns for each how to
  /// stage its files.
  using Placer = std::function<std::vector<RollingWriter::NewFile>(const std::vector<Partition>&)>;

  FanoutWriter(Settings settings, Placer place, const Context& context);

  void Write(const arrow::RecordBatch& rows);
  void Finish();

  /// Ends the background work after a failure, and discards the files that are still open.
  void Stop();

  /// After Finish() or Stop(): the staged files of each partition, in the order the placer was told of them.
  /// They are the caller's to publish or discard.
  std::vector<std::vector<WrittenFile>> files() const;

 private:
  struct Slice {
    RowRange rows;  // Its run's view is filled in the background.
    std::int64_t bytes;
  };

  struct Output {
    // Used by the calling thread.
    std::vector<Slice> buffered;
    std::int64_t buffered_bytes = 0;
    bool has_open_file = false;
    // Used by a drain's task, and by the calling thread between drains.
    std::vector<ByteRange> spilled;
    std::int64_t spilled_bytes = 0;
    std::unique_ptr<RollingWriter> writer;
  };

  enum class Action : std::uint8_t { kStream, kFinish };

  void SealRun();
  void AwaitRun();
  void Buffer(std::uint32_t partition, Slice slice);
  void PlaceNewPartitions();
  void Drain();
  void Start(std::size_t partition, Action action);
  void Spill(Output& output, std::vector<Slice> slices, SpillFile::Batch& batch);
  void Flush(Output& output, std::vector<Slice> slices, Action action);

  const Settings settings_;
  const Placer place_;
  const Context context_;
  const std::int64_t buffer_limit_;
  const std::int64_t group_limit_;
  const std::int64_t encoder_bytes_;
  const std::size_t max_open_files_;

  PartitionSplitter splitter_;
  arrow::RecordBatchVector arrived_;
  std::vector<std::uint32_t> arrived_partitions_;
  std::int64_t arrived_bytes_ = 0;
  std::int64_t buffered_bytes_ = 0;
  std::deque<Output> outputs_;
  std::size_t placed_ = 0;
  SpillFile spill_;
  MemoryGate gate_;
  bool finishing_ = false;
  std::atomic<std::int64_t> finished_ = 0;
  // One thread fills all runs, because the allocator reuses freed memory only within a thread's arena.
  Executor run_filler_{1};
  std::future<void> run_filled_;
  // Declared last, so that their tasks end before the members that the tasks use are destroyed.
  FileStager stager_;
  std::optional<TaskWindow> tasks_;
};

}  // namespace lochan

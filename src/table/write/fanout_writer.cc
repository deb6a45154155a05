#include "table/write/fanout_writer.h"

#include <arrow/api.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <numeric>

#include "base/arrow_status.h"
#include "base/process.h"
#include "table/write/scatter.h"

namespace lochan {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
// An open file holds a part of an upload, or an ORC stripe.
constexpr std::int64_t kOpenFileBytes = 8 * kMiB;
constexpr std::int64_t kEncoderBytesPerColumn = 128 << 10;

// Whether the batch keeps little more memory alive than its rows take. Of another library's buffers, which
// are read-only, that cannot be told.
bool FillsItsBuffers(const std::shared_ptr<arrow::RecordBatch>& batch) {
  const auto is_own = [](const std::shared_ptr<arrow::ArrayData>& column) {
    return column->buffers.back() && column->buffers.back()->is_mutable();
  };
  return std::ranges::all_of(batch->column_data(), is_own) &&
         arrow::util::TotalBufferSize(*batch) * 7 / 8 <= Unwrap(arrow::util::ReferencedBufferSize(*batch));
}

}  // namespace

// The limit is shared out: 3/16 to each of two buffers, 6/16 to encoding, and 4/16 to open files. Full files
// that are on their way to the store take up to 1/16 more.
FanoutWriter::FanoutWriter(Settings settings, Placer place, const Context& context)
    : settings_(std::move(settings)),
      place_(std::move(place)),
      context_(context),
      buffer_limit_(settings_.memory_limit / 16 * 3),
      // Arrow's offsets are 32 bits wide.
      group_limit_(std::min({settings_.files.format->block_size(), settings_.memory_limit / 16, 512 * kMiB})),
      encoder_bytes_(settings_.files.format->EncoderMemory(settings_.files.fields)),
      max_open_files_(
          std::clamp<std::int64_t>(settings_.memory_limit / 4 / (kOpenFileBytes + encoder_bytes_), 1, 128)),
      splitter_(settings_.key_columns),
      spill_(ToArrowSchema(settings_.files.fields)),
      gate_(std::max(settings_.memory_limit / 16 * 6, 16 * kMiB)),
      stager_(settings_.width, settings_.memory_limit / 16),
      tasks_(std::in_place, context, settings_.width) {}

void FanoutWriter::Write(const arrow::RecordBatch& rows) {
  if (rows.num_rows() == 0) return;
  splitter_.Assign(rows, arrived_partitions_);
  arrow::ArrayVector columns;
  for (const int column : settings_.data_columns) columns.push_back(rows.column(column));
  arrived_.push_back(arrow::RecordBatch::Make(spill_.schema(), rows.num_rows(), std::move(columns)));
  arrived_bytes_ += Unwrap(arrow::util::ReferencedBufferSize(*arrived_.back()));
  constexpr std::size_t kMaxRunRows = 1 << 20;
  if (arrived_bytes_ >= std::min(buffer_limit_ / 8, 8 * kMiB) || arrived_partitions_.size() >= kMaxRunRows)
    SealRun();
  if (buffered_bytes_ >= buffer_limit_) Drain();
}

// Copies the rows that have arrived into one run, ordered by partition, of which each partition gets a slice.
void FanoutWriter::SealRun() {
  if (arrived_.empty()) return;
  std::vector<std::uint32_t> partitions = std::exchange(arrived_partitions_, {});
  const std::int64_t bytes = std::exchange(arrived_bytes_, 0);
  outputs_.resize(splitter_.partitions().size());

  // Large batches of one partition are used as they are. Small ones would keep too much around them alive.
  if (std::ranges::adjacent_find(partitions, std::not_equal_to()) == partitions.end() &&
      bytes / std::ssize(arrived_) >= kMiB / 2 && std::ranges::all_of(arrived_, FillsItsBuffers)) {
    for (const std::shared_ptr<arrow::RecordBatch>& batch : std::exchange(arrived_, {}))
      Buffer(partitions[0], {AllRowsOf(batch), bytes * batch->num_rows() / std::ssize(partitions)});
    return;
  }

  std::vector<std::uint32_t> starts(outputs_.size() + 1);
  for (const std::uint32_t partition : partitions) ++starts[partition + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const auto run = std::make_shared<RowsView>();
  for (std::uint32_t partition = 0; partition < outputs_.size(); ++partition) {
    const std::int64_t rows = starts[partition + 1] - starts[partition];
    if (rows > 0) Buffer(partition, {{run, starts[partition], rows}, bytes * rows / std::ssize(partitions)});
  }
  auto fill = [run, batches = std::exchange(arrived_, {}), places = std::move(partitions),
               starts = std::move(starts)] mutable {
    for (std::uint32_t& place : places) place = starts[place]++;
    *run = *AllRowsOf(Scatter(std::exchange(batches, {}), places)).view;
  };
  AwaitRun();
  if (finishing_) return fill();
  std::packaged_task<void()> task(std::move(fill));
  run_filled_ = task.get_future();
  run_filler_.Submit(std::move(task));
}

void FanoutWriter::AwaitRun() {
  if (run_filled_.valid()) run_filled_.get();
}

void FanoutWriter::Buffer(std::uint32_t partition, Slice slice) {
  buffered_bytes_ += slice.bytes + 2 * std::int64_t{sizeof(Slice)};
  outputs_[partition].buffered_bytes += slice.bytes;
  outputs_[partition].buffered.push_back(std::move(slice));
}

void FanoutWriter::PlaceNewPartitions() {
  if (placed_ == outputs_.size()) return;
  const std::vector<Partition>& all = splitter_.partitions();
  for (RollingWriter::NewFile& new_file :
       place_({all.begin() + static_cast<std::ptrdiff_t>(placed_), all.end()})) {
    outputs_[placed_++].writer =
        std::make_unique<RollingWriter>(settings_.files, std::move(new_file), &stager_);
  }
}

// Empties the buffer in the background. A partition with enough rows streams into an open file if it can get
// one, and the others spill.
void FanoutWriter::Drain() {
  AwaitRun();
  tasks_->Wait();
  // Open files are limited. One whose rows have stopped coming, as in sorted input, is finished when another
  // partition needs a file.
  std::vector<std::size_t> idle;
  std::size_t open_files = 0;
  for (std::size_t partition = 0; partition < outputs_.size(); ++partition) {
    if (!outputs_[partition].has_open_file) continue;
    ++open_files;
    if (outputs_[partition].buffered.empty()) idle.push_back(partition);
  }

  std::vector<std::pair<Output*, std::vector<Slice>>> spills;
  std::int64_t spill_bytes = 0;
  const auto start_spills = [&](std::size_t order) {
    spill_bytes = 0;
    tasks_->Add(order, [this, some = std::exchange(spills, {})] mutable {
      SpillFile::Batch batch(spill_);
      for (auto& [output, slices] : some) Spill(*output, std::move(slices), batch);
      batch.Flush();
    });
  };
  for (std::size_t partition = 0; partition < outputs_.size(); ++partition) {
    Output& output = outputs_[partition];
    if (output.buffered.empty()) continue;
    const bool large = output.buffered_bytes + output.spilled_bytes >= group_limit_ / 4;
    if (large && !output.has_open_file && (open_files < max_open_files_ || !idle.empty())) {
      if (open_files < max_open_files_) {
        ++open_files;
      } else {
        Start(idle.back(), Action::kFinish);
        idle.pop_back();
      }
      PlaceNewPartitions();
      output.has_open_file = true;
    }
    if (large && output.has_open_file) {
      Start(partition, Action::kStream);
      continue;
    }
    // Starting a task takes longer than spilling a few rows, so one task spills many partitions.
    spill_bytes += std::exchange(output.buffered_bytes, 0);
    spills.emplace_back(&output, std::exchange(output.buffered, {}));
    if (spill_bytes >= buffer_limit_ / 8) start_spills(partition);
  }
  if (!spills.empty()) start_spills(outputs_.size());
  buffered_bytes_ = 0;
}

void FanoutWriter::Start(std::size_t partition, Action action) {
  Output& output = outputs_[partition];
  output.buffered_bytes = 0;
  if (action == Action::kFinish) output.has_open_file = false;
  tasks_->Add(partition, [this, &output, slices = std::exchange(output.buffered, {}), action] mutable {
    Flush(output, std::move(slices), action);
  });
}

// Runs in a task.
void FanoutWriter::Spill(Output& output, std::vector<Slice> slices, SpillFile::Batch& batch) {
  std::int64_t bytes = 0;
  for (const Slice& slice : slices) bytes += slice.bytes;
  const MemoryGate::Pass pass(gate_, 2 * std::min(bytes, group_limit_) + 2 * kMiB);
  Grouper groups(group_limit_, [&](const std::vector<RowRange>& group, std::int64_t size) {
    context_.ThrowIfCancelled();
    batch.Put(group, size, output.spilled);
    output.spilled_bytes += size;
  });
  for (Slice& slice : slices) groups.Add(std::exchange(slice.rows, {}), slice.bytes);
  groups.Flush();
}

// Runs in a task. Writes the partition's spilled rows and then the slices to its file.
void FanoutWriter::Flush(Output& output, std::vector<Slice> slices, Action action) {
  std::int64_t bytes = std::exchange(output.spilled_bytes, 0);
  for (const Slice& slice : slices) bytes += slice.bytes;
  const std::int64_t upload_bytes = std::min(bytes, 2 * kOpenFileBytes);
  MemoryGate::Pass pass(
      gate_, 2 * std::min(bytes, group_limit_) + upload_bytes +
                 std::max(encoder_bytes_, kEncoderBytesPerColumn * std::ssize(settings_.data_columns)));

  Grouper groups(group_limit_, [&](std::vector<RowRange> group, std::int64_t size) {
    context_.ThrowIfCancelled();
    const std::shared_ptr<arrow::RecordBatch> rows = Gather(group);
    group.clear();
    output.writer->Write(rows, size);
  });
  for (const ByteRange range : std::exchange(output.spilled, {})) groups.Add(spill_.Get(range), range.length);
  for (Slice& slice : slices) groups.Add(std::exchange(slice.rows, {}), slice.bytes);
  groups.Flush();
  if (action != Action::kFinish) return;

  output.writer->Seal();
  if (encoder_bytes_ > 2 * kOpenFileBytes) ReturnFreedMemory();
  pass.ShrinkTo(upload_bytes);
  output.writer->Finish();
  if (finishing_) context_.Progress("staging partitions", ++finished_, static_cast<std::int64_t>(placed_));
}

void FanoutWriter::Finish() {
  tasks_->Wait();
  finishing_ = true;
  SealRun();
  AwaitRun();
  PlaceNewPartitions();
  for (std::size_t partition = 0; partition < outputs_.size(); ++partition) Start(partition, Action::kFinish);
  tasks_->Wait();
  stager_.Wait();
  spill_.Close(*context_.executor);
}

void FanoutWriter::Stop() {
  tasks_.reset();
  stager_.Drain();
  for (std::size_t partition = 0; partition < placed_; ++partition)
    outputs_[partition].writer->DiscardOpenFile();
}

std::vector<std::vector<WrittenFile>> FanoutWriter::files() const {
  std::vector<std::vector<WrittenFile>> files;
  files.reserve(placed_);
  for (std::size_t partition = 0; partition < placed_; ++partition)
    files.push_back(outputs_[partition].writer->files());
  return files;
}

}  // namespace lochan

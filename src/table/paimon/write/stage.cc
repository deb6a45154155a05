#include "table/paimon/write/stage.h"

#include <arrow/api.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "base/arrow_status.h"
#include "base/process.h"
#include "base/tasks/task_window.h"
#include "table/paimon/metadata/binary_row.h"
#include "table/paimon/read/merge_engine.h"
#include "table/scan/row_key.h"
#include "table/write/fanout_writer.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

// The next sequence number of each bucket. Numbering continues after the bucket's existing rows, unless the
// write replaces them. Each task of a shared write starts above the tasks before it, so that its rows win.
class Sequences {
 public:
  Sequences(const PaimonTable& table, WriteMode::Kind kind, std::optional<std::int32_t> task = {})
      : table_(table),
        offset_(task.value_or(0) % kMostTasks * kNumbersOfTask),
        continues_(table.layout().buckets > 0 &&
                   (kind == WriteMode::Kind::kAppend || kind == WriteMode::Kind::kDelete)) {}

  // Finds the first number of each new bucket. `buckets` must start with the buckets of the previous call.
  void Cover(const std::vector<Bucket>& buckets) {
    std::vector<Entry> added;
    std::map<Bucket, std::size_t> numbers;
    for (std::size_t i = next_.size(); continues_ && i < buckets.size(); ++i) {
      added.push_back({.bucket = buckets[i]});
      numbers[buckets[i]] = i;
    }
    next_.resize(buckets.size());
    if (added.empty()) return;
    for (const Entry* file : table_.Files(table_.Current(), PatternsOf(table_.layout(), added))) {
      if (file->total_buckets != table_.layout().buckets) {
        Fail(
            ErrorCode::kUnsupported,
            "{} was written with {} buckets, but 'bucket' is now {}. Rewrite it with INSERT OVERWRITE first.",
            table_.Describe(table_.layout().PartitionOf(file->bucket)), file->total_buckets,
            table_.layout().buckets);
      }
      if (const auto found = numbers.find(file->bucket); found != numbers.end())
        next_[found->second] = std::max(next_[found->second], file->max_sequence + 1);
    }
  }

  std::int64_t operator[](std::size_t bucket) const { return next_[bucket]; }

  std::int64_t Take(std::size_t bucket) { return offset_ + next_[bucket]++; }

 private:
  // With more tasks, or more rows of one task in a bucket, numbers collide and the commit has to renumber
  // files.
  static constexpr std::int64_t kMostTasks = 1 << 17;
  static constexpr std::int64_t kNumbersOfTask = 1 << 24;

  const PaimonTable& table_;
  std::int64_t offset_;
  bool continues_;
  std::vector<std::int64_t> next_;
};

template <typename Array, typename Number>
std::shared_ptr<arrow::Array> ToArray(std::vector<Number> numbers) {
  const auto count = std::ssize(numbers);
  return std::make_shared<Array>(count, arrow::Buffer::FromVector(std::move(numbers)));
}

// For a table without a primary key. The fan-out writer gets each row's bucket number as its only partition
// key.
std::vector<Entry> StageAppends(const PaimonTable& table, WriteMode::Kind kind, RowSource& rows,
                                DataFiles& files) {
  BucketAssigner assigner(table);
  const std::vector<int> columns = AllColumns(table.schema());
  const int count = static_cast<int>(columns.size());
  std::vector<std::size_t> placed;
  const auto place = [&](const std::vector<Partition>& numbers) {
    std::vector<RollingWriter::NewFile> makers;
    for (const Partition& number : numbers) {
      placed.push_back(std::get<std::int64_t>(number[0]));
      makers.push_back(files.In(assigner.buckets()[placed.back()]));
    }
    return makers;
  };
  FanoutWriter writer(
      {files.rules(), {count}, columns, table.WriteMemory(), table.Width(option::kStageThreads)}, place,
      table.context());
  ForEachCheckedBatch(table, kind, rows, [&](const std::shared_ptr<arrow::RecordBatch>& batch) {
    writer.Write(*Unwrap(batch->AddColumn(count, "", ToArray<arrow::Int32Array>(assigner.Assign(*batch)))));
  });
  writer.Finish();

  Sequences sequences(table, kind);
  sequences.Cover(assigner.buckets());
  std::vector<Entry> entries;
  auto number = placed.begin();
  for (const std::vector<WrittenFile>& written : writer.files()) {
    std::ranges::move(files.Describe(assigner.buckets()[*number], written, sequences[*number]),
                      std::back_inserter(entries));
    ++number;
  }
  return entries;
}

// Gathers rows until memory is full, then writes each bucket's as one sorted run.
class SortingWriter {
 public:
  SortingWriter(const PaimonTable& table, WriteMode::Kind kind, DataFiles& files,
                std::optional<std::int32_t> task)
      : table_(table),
        files_(files),
        assigner_(table),
        sequences_(table, kind, task),
        engine_(table.schema(), table.layout(), AllColumns(table.schema())),
        row_kind_(kind == WriteMode::Kind::kDelete ? kDeleteRow : kInsertRow),
        // The rows are held twice while they are concatenated, and Arrow's offsets are only 32 bits wide.
        limit_(std::min(table.WriteMemory() / 5 * 2, 1024 * option::kMiB)) {}

  void Write(const std::shared_ptr<arrow::RecordBatch>& rows) {
    constexpr std::int64_t kBookkeeping = 32;
    std::ranges::copy(assigner_.Assign(*rows), std::back_inserter(numbers_));
    held_.push_back(rows);
    bytes_ += Unwrap(arrow::util::ReferencedBufferSize(*rows)) + kBookkeeping * rows->num_rows();
    if (bytes_ < limit_) return;
    Flush();
    ReturnFreedMemory();
  }

  std::vector<Entry> Finish() && {
    Flush();
    return std::move(entries_);
  }

 private:
  void Flush() {
    if (numbers_.empty()) return;
    sequences_.Cover(assigner_.buckets());
    const std::shared_ptr<arrow::RecordBatch> rows = TakeNumberedRows();
    SortKeys keys(engine_.KeysOf(*rows));
    std::vector<std::vector<SortKeys::Item>> buckets(assigner_.buckets().size());
    for (const SortKeys::Item& item : keys.TakeItems()) buckets[numbers_[item.row]].push_back(item);
    const std::int64_t row_bytes = std::max<std::int64_t>(1, std::exchange(bytes_, 0) / rows->num_rows());
    numbers_ = {};

    std::vector<std::vector<Entry>> written(buckets.size());
    // Encoders take memory too, so only small buckets are written many at a time.
    const bool small = rows->num_rows() * row_bytes / std::ssize(buckets) < option::kMiB;
    ForEach(table_.context(), small ? table_.Width(option::kStageThreads) : CoreCount(), buckets.size(),
            [&](std::size_t i) {
              written[i] = WriteRun(assigner_.buckets()[i], *rows, keys, buckets[i], row_bytes);
            });
    for (std::vector<Entry>& run : written) std::ranges::move(run, std::back_inserter(entries_));
  }

  // The held rows as one batch, with a sequence number and a row kind added to each.
  std::shared_ptr<arrow::RecordBatch> TakeNumberedRows() {
    arrow::ArrayVector columns = Unwrap(arrow::ConcatenateRecordBatches(std::exchange(held_, {})))->columns();
    for (int i = 0; row_kind_ == kDeleteRow && i < std::ssize(columns); ++i) {
      if (engine_.IsClearedByDelete(i))
        columns[i] = RepeatValue(table_.schema().fields[i].type, {}, columns[i]->length());
    }
    std::vector<std::int64_t> sequence_numbers;
    sequence_numbers.reserve(numbers_.size());
    for (const std::int32_t bucket : numbers_) sequence_numbers.push_back(sequences_.Take(bucket));
    columns.push_back(ToArray<arrow::Int64Array>(std::move(sequence_numbers)));
    columns.push_back(ToArray<arrow::Int8Array>(std::vector(numbers_.size(), row_kind_)));
    return arrow::RecordBatch::Make(ToArrowSchema(engine_.input_fields()), std::ssize(numbers_),
                                    std::move(columns));
  }

  // Sorts one bucket's rows, merges those with equal keys, and writes them. No key is split between batches.
  std::vector<Entry> WriteRun(const Bucket& bucket, const arrow::RecordBatch& rows, const SortKeys& keys,
                              std::span<SortKeys::Item> items, std::int64_t row_bytes) const {
    if (items.empty()) return {};
    const auto less = [&](const SortKeys::Item& a, const SortKeys::Item& b) { return keys.Less(a, b); };
    if (!std::ranges::is_sorted(items, less)) std::ranges::stable_sort(items, less);
    RollingWriter writer(files_.rules(), files_.In(bucket));
    const std::int64_t group_bytes = std::min(files_.rules().format->block_size(), limit_ / 4);
    while (!items.empty()) {
      table_.context().ThrowIfCancelled();
      std::size_t count = std::min<std::size_t>(items.size(), group_bytes / row_bytes + 1);
      while (count < items.size() && keys.Equal(items[count - 1], items[count])) ++count;
      const auto merged = engine_.Merge(rows, keys, items.first(count), MergeEngine::Use::kHigherLevel);
      writer.Write(files_.WithKeys(*merged), merged->num_rows() * row_bytes);
      items = items.subspan(count);
    }
    writer.Finish();
    return files_.Describe(bucket, writer.files());
  }

  const PaimonTable& table_;
  DataFiles& files_;
  BucketAssigner assigner_;
  Sequences sequences_;
  const MergeEngine engine_;
  const std::int8_t row_kind_;
  const std::int64_t limit_;
  arrow::RecordBatchVector held_;
  std::vector<std::int32_t> numbers_;  // Each held row's bucket.
  std::int64_t bytes_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace

std::vector<std::int32_t> BucketAssigner::Assign(const arrow::RecordBatch& rows) {
  const Layout& layout = table_.layout();
  std::vector<Value> values;
  const auto encode = [&](const std::vector<int>& columns, const std::vector<Field>& fields,
                          std::int64_t row) {
    values.clear();
    for (const int column : columns) values.push_back(ValueAt(*rows.columns()[column], row));
    return EncodeRow(fields, values);
  };
  const RowKeys partitions(Unwrap(rows.SelectColumns(table_.key_columns()))->columns());

  std::vector<std::int32_t> numbers;
  std::string key;
  std::string previous;
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    const std::int32_t bucket =
        layout.buckets > 1
            ? BucketOf(encode(layout.bucket_columns, layout.bucket_fields, row), layout.buckets)
            : 0;
    partitions.Get(row, key);
    key.append(reinterpret_cast<const char*>(&bucket), sizeof(bucket));
    if (key == previous) {
      numbers.push_back(numbers.back());
      continue;
    }
    const auto [found, is_new] = numbers_.try_emplace(key, buckets_.size());
    if (is_new) buckets_.push_back({encode(table_.key_columns(), layout.partition_fields, row), bucket});
    numbers.push_back(found->second);
    previous.swap(key);
  }
  return numbers;
}

std::vector<Entry> Stage(const PaimonTable& table, WriteMode::Kind kind, RowSource& rows, DataFiles& files,
                         std::optional<std::int32_t> task) {
  if (!table.layout().has_key()) return StageAppends(table, kind, rows, files);
  SortingWriter writer(table, kind, files, task);
  ForEachCheckedBatch(table, kind, rows,
                      [&](const std::shared_ptr<arrow::RecordBatch>& batch) { writer.Write(batch); });
  return std::move(writer).Finish();
}

}  // namespace lochan::paimon

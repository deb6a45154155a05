#include "table/paimon/write/stage.h"

#include <arrow/api.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/arrow_status.h"
#include "base/process.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/rows.h"
#include "table/paimon/read/merge_engine.h"
#include "table/paimon/write/cross_partition.h"
#include "table/write/fanout_writer.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

bool Adds(WriteMode::Kind kind) {
  return kind == WriteMode::Kind::kAppend || kind == WriteMode::Kind::kDelete;
}

// The next sequence number of each bucket. Numbering continues after the bucket's existing rows, unless the
// write replaces them. Each task of a shared write starts above the tasks before it, so that its rows win.
class Sequences {
 public:
  Sequences(const PaimonTable& table, WriteMode::Kind kind, std::optional<std::int32_t> task = {})
      : table_(table),
        offset_(task.value_or(0) % kMostTasks * kNumbersOfTask),
        continues_(table.layout().bucket_mode != BucketMode::kNone && Adds(kind)) {}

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
      if (table_.layout().buckets > 0 && file->total_buckets != table_.layout().buckets) {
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

std::vector<std::int8_t> KindsInColumn(const PaimonTable& table, const arrow::RecordBatch& rows) {
  const std::string name = table.options().Text(option::kRowKindColumn);
  const arrow::Array& column =
      *rows.column(ColumnsNamed(table.schema(), name, option::kRowKindColumn.key)[0]);
  const bool takes_retractions =
      MergeEngine::HonoursDeletes(table.options()) || table.options().Flag(option::kIgnoreDelete);
  std::vector<std::int8_t> kinds;
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    const Value value = ValueAt(column, row);
    const std::string text = IsNull(value) ? "NULL" : Upper(std::get<std::string>(value));
    kinds.push_back(static_cast<std::int8_t>(std::ranges::find(kRowKindNames, text) - kRowKindNames.begin()));
    if (kinds.back() > kDeleteRow || (Retracts(kinds.back()) && !takes_retractions)) {
      Fail(ErrorCode::kInvalidArgument,
           "Column '{}' holds {}, but as the '{}' of this table it takes only {}. Correct the row.", name,
           Excerpt(text), option::kRowKindColumn.key, takes_retractions ? "+I, -U, +U and -D" : "+I and +U");
    }
  }
  return kinds;
}

// Gathers rows until memory is full, then writes each bucket's as one sorted run.
class SortingWriter {
 public:
  SortingWriter(const PaimonTable& table, const StageRequest& request, DataFiles& files)
      : table_(table),
        files_(files),
        adds_(Adds(request.kind)),
        hashes_(table.layout().bucket_mode == BucketMode::kDynamic
                    ? std::make_shared<HashIndex>(table, files, !adds_)
                    : nullptr),
        assigner_(table, hashes_.get()),
        sequences_(table, request.kind, request.task),
        engine_(table.schema(), table.layout(), AllColumns(table.schema())),
        // The rows are held twice while they are concatenated, and Arrow's offsets are only 32 bits wide.
        limit_(std::min(table.WriteMemory() / 5 * 2, 1024 * option::kMiB)) {}

  // Checks and writes all of `rows`. Returns how many rows the files have so far.
  std::int64_t WriteAll(WriteMode::Kind kind, RowSource& rows) {
    row_kind_ = kind == WriteMode::Kind::kDelete ? kDeleteRow : kInsertRow;
    ForEachCheckedBatch(table_, kind, rows, std::bind_front(&SortingWriter::Write, this));
    Flush();
    std::int64_t count = 0;
    for (const Entry& file : staged_.files) count += file.rows;
    return count;
  }

  // The rows may have a row kind after the table's columns.
  void Write(const std::shared_ptr<arrow::RecordBatch>& rows) {
    // Each row has a bucket, a sequence number and a sort key, and perhaps a place in a hash table.
    const std::int64_t bookkeeping = crosses_partitions() ? 160 : hashes_ ? 64 : 32;
    if (rows->num_rows() == 0) return;
    held_.push_back(rows);
    bytes_ += Unwrap(arrow::util::ReferencedBufferSize(*rows)) + bookkeeping * rows->num_rows();
    if (bytes_ < limit_) return;
    Flush();
    ReturnFreedMemory();
  }

  StagedRows Finish() && {
    Flush();
    for (std::vector<Entry>* files : {&staged_.files, &staged_.changelog}) {
      for (Entry& file : *files) file.total_buckets = assigner_.TotalBuckets(file.bucket.partition);
    }
    staged_.hashes = hashes_;
    return std::move(staged_);
  }

 private:
  bool crosses_partitions() const { return table_.layout().bucket_mode == BucketMode::kCrossPartition; }

  void Flush() {
    if (held_.empty()) return;
    const std::int64_t bytes = std::exchange(bytes_, 0);
    PlacedRows placed = PlaceHeldRows();
    if (placed.buckets.empty()) return;
    sequences_.Cover(assigner_.buckets());
    const std::shared_ptr<arrow::RecordBatch> rows = Numbered(placed);
    SortKeys keys(engine_.KeysOf(*rows));
    std::vector<std::vector<SortKeys::Item>> buckets(assigner_.buckets().size());
    for (const SortKeys::Item& item : keys.TakeItems()) buckets[placed.buckets[item.row]].push_back(item);
    const std::int64_t row_bytes = std::max<std::int64_t>(1, bytes / rows->num_rows());
    placed = {};

    std::vector<StagedRows> written(buckets.size());
    // Encoders take memory too, so only small buckets are written many at a time.
    const bool small =
        bytes / std::ranges::count(buckets, false, &std::vector<SortKeys::Item>::empty) < option::kMiB;
    ForEach(table_.context(), small ? table_.Width(option::kStageThreads) : CoreCount(), buckets.size(),
            [&](std::size_t i) {
              written[i] = WriteRun(assigner_.buckets()[i], *rows, keys, buckets[i], row_bytes);
            });
    for (StagedRows& run : written) {
      std::ranges::move(run.files, std::back_inserter(staged_.files));
      std::ranges::move(run.changelog, std::back_inserter(staged_.changelog));
    }
  }

  PlacedRows PlaceHeldRows() {
    const std::shared_ptr<arrow::RecordBatch> rows =
        Unwrap(arrow::ConcatenateRecordBatches(std::exchange(held_, {})));
    if (crosses_partitions()) {
      const std::optional<Snapshot> read = adds_ ? ReadWholeTable() : std::nullopt;
      Entries files = table_.Files(read);
      std::ranges::copy(PointersTo(staged_.files), std::back_inserter(files));
      return PlaceAcrossPartitions(table_, read, files, *rows, row_kind_, assigner_);
    }
    PlacedRows placed{rows, std::vector(rows->num_rows(), row_kind_), assigner_.Assign(*rows)};
    if (const int last = rows->num_columns() - 1; last == std::ssize(table_.schema().fields)) {
      std::copy_n(rows->column_data(last)->GetValues<std::int8_t>(1), rows->num_rows(), placed.kinds.begin());
      placed.rows = Unwrap(rows->RemoveColumn(last));
    } else if (row_kind_ != kDeleteRow && table_.options().Has(option::kRowKindColumn)) {
      placed.kinds = KindsInColumn(table_, *rows);
    }
    return placed;
  }

  // Any other change may move a key, so the commit must find the table as it is now.
  std::optional<Snapshot> ReadWholeTable() const {
    std::optional<Snapshot> read = table_.Pinned();
    const std::shared_ptr<Pin> pin = table_.PinOf(table_.history());
    const std::scoped_lock lock(pin->mutex);
    pin->filters.emplace_back();
    return read;
  }

  // The rows, with a sequence number and a row kind added to each.
  std::shared_ptr<arrow::RecordBatch> Numbered(PlacedRows& placed) {
    arrow::ArrayVector columns = placed.rows->columns();
    for (int i = 0; row_kind_ == kDeleteRow && i < std::ssize(columns); ++i) {
      if (engine_.IsClearedByDelete(i))
        columns[i] = RepeatValue(table_.schema().fields[i].type, {}, columns[i]->length());
    }
    std::vector<std::int64_t> sequence_numbers;
    sequence_numbers.reserve(placed.buckets.size());
    for (const std::int32_t bucket : placed.buckets) sequence_numbers.push_back(sequences_.Take(bucket));
    columns.push_back(ArrayOfLongs(std::move(sequence_numbers)));
    columns.push_back(ToArray<arrow::Int8Array>(std::move(placed.kinds)));
    return arrow::RecordBatch::Make(ToArrowSchema(engine_.input_fields()), std::ssize(placed.buckets),
                                    std::move(columns));
  }

  // Sorts one bucket's rows, merges those with equal keys, and writes them. No key is split between batches.
  StagedRows WriteRun(const Bucket& bucket, const arrow::RecordBatch& rows, const SortKeys& keys,
                      std::span<SortKeys::Item> items, std::int64_t row_bytes) const {
    if (items.empty()) return {};
    const auto less = [&](const SortKeys::Item& a, const SortKeys::Item& b) { return keys.Less(a, b); };
    if (!std::ranges::is_sorted(items, less)) std::ranges::stable_sort(items, less);
    RollingWriter writer(files_.rules(), files_.In(bucket));
    RollingWriter changelog(files_.rules(), files_.In(bucket, DataFiles::Content::kChangelog));
    const std::int64_t group_bytes = std::min(files_.rules().format->block_size(), limit_ / 4);
    while (!items.empty()) {
      table_.context().ThrowIfCancelled();
      std::size_t count = std::min<std::size_t>(items.size(), group_bytes / row_bytes + 1);
      while (count < items.size() && keys.Equal(items[count - 1], items[count])) ++count;
      const auto merged = engine_.Merge(rows, keys, items.first(count), MergeEngine::Use::kHigherLevel);
      writer.Write(files_.WithKeys(*merged), merged->num_rows() * row_bytes);
      if (adds_ && table_.layout().changelog == Changelog::kInput) {
        const auto given =
            TakeRows(rows, std::ranges::to<std::vector<std::int64_t>>(
                               items.first(count) | std::views::transform(&SortKeys::Item::row)));
        changelog.Write(files_.WithKeys(*given), given->num_rows() * row_bytes);
      }
      items = items.subspan(count);
    }
    writer.Finish();
    changelog.Finish();
    return {files_.Describe(bucket, writer.files()), files_.Describe(bucket, changelog.files())};
  }

  const PaimonTable& table_;
  DataFiles& files_;
  const bool adds_;  // Or else the write replaces its partitions.
  const std::shared_ptr<HashIndex> hashes_;
  BucketAssigner assigner_;
  Sequences sequences_;
  const MergeEngine engine_;
  const std::int64_t limit_;
  std::int8_t row_kind_ = kInsertRow;
  arrow::RecordBatchVector held_;
  std::int64_t bytes_ = 0;
  StagedRows staged_;
};

}  // namespace

StagedRows Stage(const PaimonTable& table, const StageRequest& request, RowSource& rows, DataFiles& files) {
  if (!table.layout().has_key()) return {StageAppends(table, request.kind, rows, files)};
  SortingWriter writer(table, request, files);
  const std::int64_t deletes = request.deleted_first != nullptr
                                   ? writer.WriteAll(WriteMode::Kind::kDelete, *request.deleted_first)
                                   : 0;
  writer.WriteAll(request.kind, rows);
  StagedRows staged = std::move(writer).Finish();
  staged.given_deletes = deletes;
  return staged;
}

StagedRows StageWithKinds(const PaimonTable& table, RowSource& rows, DataFiles& files) {
  SortingWriter writer(table, {}, files);
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) writer.Write(batch);
  return std::move(writer).Finish();
}

}  // namespace lochan::paimon

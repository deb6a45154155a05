#include "table/scan/frame.h"

#include <arrow/api.h>

#include <atomic>
#include <mutex>

#include "base/arrow_status.h"
#include "format/coerce.h"
#include "format/utf8_check.h"
#include "table/scan/one_piece.h"
#include "table/write/row_digest.h"

namespace lochan {
namespace {

class Peekable final : public arrow::RecordBatchReader {
 public:
  Peekable(std::shared_ptr<arrow::RecordBatchReader> batches, std::shared_ptr<StreamState> stream)
      : batches_(std::move(batches)),
        stream_(std::move(stream)),
        was_read_before_(stream_ && stream_->was_read) {}

  std::shared_ptr<arrow::Schema> schema() const override { return batches_->schema(); }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    if (was_read_before_) {
      Fail(ErrorCode::kInvalidArgument,
           "An earlier call has read from this stream, so rows would be missing. Make the stream anew.");
    }
    if (stream_) stream_->was_read = true;
    if (!next_) return batches_->ReadNext(batch);
    *batch = *std::exchange(next_, std::nullopt);
    return arrow::Status::OK();
  }

  bool IsSpent() {
    if (!stream_ || was_read_before_) return was_read_before_;
    std::shared_ptr<arrow::RecordBatch> first;
    Check(ReadNext(&first));
    return next_.emplace(first) == nullptr;
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  std::shared_ptr<StreamState> stream_;
  const bool was_read_before_;
  std::optional<std::shared_ptr<arrow::RecordBatch>> next_;
};

class FrameRows final : public RowSource {
 public:
  FrameRows(std::shared_ptr<arrow::RecordBatchReader> batches, std::vector<int> columns,
            std::vector<Field> fields)
      : batches_(std::move(batches)),
        columns_(std::move(columns)),
        fields_(std::move(fields)),
        schema_(ToArrowSchema(fields_)) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    constexpr std::int64_t kMostRows = 65536;
    while (!batch_ || taken_ == batch_->num_rows()) {
      Check(batches_->ReadNext(&batch_));
      if (!batch_) return nullptr;
      taken_ = 0;
    }
    const std::int64_t count = std::min(kMostRows, batch_->num_rows() - taken_);
    arrow::ArrayVector columns;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      columns.push_back(Coerce(batch_->column(columns_[i])->Slice(taken_, count), fields_[i]));
      if (HoldsOnlyUtf8(*columns.back())) continue;
      Fail(ErrorCode::kInvalidArgument,
           "Column '{}' holds text that is not UTF-8. Decode it, or store it as BYTES.", fields_[i].name);
    }
    taken_ += count;
    return arrow::RecordBatch::Make(schema_, count, std::move(columns));
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  std::vector<int> columns_;
  std::vector<Field> fields_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::int64_t taken_ = 0;
};

class OneScanTable final : public FrameTable {
 public:
  OneScanTable(const std::string& name, Frame frame, bool digests)
      : frame_(std::move(frame)), file_{name, 1 << 20}, digests_(digests) {
    definition_.name.table = name;
    definition_.schema.fields = frame_.Fields();
    CheckDistinctNames(definition_.schema.fields);
  }

  const TableDefinition& definition() const override { return definition_; }
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& /*filter*/) const override {
    return std::make_unique<Whole>(*this);
  }

  const Frame& frame() const override { return frame_; }

  std::uint64_t Digest() const override {
    while (digests_ && Next()) continue;
    return digest_;
  }

 private:
  std::shared_ptr<arrow::RecordBatch> Next() const {
    const std::scoped_lock lock(mutex_);
    if (ended_) return nullptr;
    if (!rows_) rows_ = frame_.RowsAs(definition_.schema.fields);
    std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    ended_ = !batch;
    if (batch && digests_) digest_ += DigestRows(*batch);
    return batch;
  }

  struct Rows final : RowSource {
    explicit Rows(const OneScanTable& table) : table(table) {}
    std::shared_ptr<arrow::RecordBatch> Next() override { return table.Next(); }

    const OneScanTable& table;
  };

  class Whole final : public ScanPlan {
   public:
    explicit Whole(const OneScanTable& table) : table_(table) {}

    std::size_t file_count() const override { return 1; }
    const FileInfo& file(std::size_t /*index*/) const override { return table_.file_; }
    std::optional<std::size_t> partition_count() const override { return std::nullopt; }
    std::optional<std::int64_t> estimated_rows() const override { return std::nullopt; }

    Opener Project(std::vector<int> columns) const override {
      if (table_.scanned_.exchange(true)) {
        Fail(ErrorCode::kInvalidArgument,
             "The query reads the frame {0} twice, and a stream can be read once. Write WITH kept AS "
             "MATERIALIZED (FROM {0}), and read that.",
             table_.file_.path);
      }
      return [this, columns = std::move(columns)](std::size_t /*index*/) {
        return std::make_unique<OnePiece>(std::vector<std::int64_t>{0}, [this, columns] {
          return SelectColumns(std::make_unique<Rows>(table_), columns);
        });
      };
    }

   private:
    const OneScanTable& table_;
  };

  TableDefinition definition_;
  Frame frame_;
  FileInfo file_;
  bool digests_;
  mutable std::atomic<bool> scanned_ = false;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<RowSource> rows_;
  mutable bool ended_ = false;
  mutable std::atomic<std::uint64_t> digest_ = 0;
};

}  // namespace

Frame::Frame(std::shared_ptr<arrow::RecordBatchReader> batches, std::shared_ptr<StreamState> stream)
    : batches_(std::make_shared<Peekable>(std::move(batches), std::move(stream))) {
  const std::vector<std::string> all = batches_->schema()->field_names();
  for (int i = 0; i < std::ssize(all); ++i) {
    if (all[i].starts_with("__index_level_") && all[i].ends_with("__")) continue;
    columns_.push_back(i);
    names_.push_back(all[i]);
  }
  if (names_.empty()) Fail(ErrorCode::kInvalidArgument, "The frame has no columns. Give it at least one.");
}

std::vector<Field> Frame::Fields() const {
  std::vector<Field> fields;
  for (const int column : columns_) {
    const std::shared_ptr<arrow::Field> field = batches_->schema()->field(column);
    try {
      fields.push_back({field->name(), FromArrow(*field->type())});
    } catch (const Error& error) {
      Fail(error.code(), "Column '{}': {}", field->name(), error.what());
    }
  }
  return fields;
}

bool Frame::HasFineTimes(std::size_t column) const {
  return batches_->schema()->field(columns_[column])->type()->id() == arrow::Type::TIME64;
}

void Frame::RequireTypes() const {
  for (const int column : columns_) {
    const std::shared_ptr<arrow::Field> field = batches_->schema()->field(column);
    if (field->type()->id() != arrow::Type::NA) continue;
    Fail(ErrorCode::kInvalidArgument, "Column '{}' has no type, since it has only nulls. Give it one.",
         field->name());
  }
}

void Frame::CheckTypes(const std::vector<Field>& fields) const {
  for (std::size_t i = 0; i < fields.size(); ++i)
    Coerce(Unwrap(arrow::MakeEmptyArray(batches_->schema()->field(columns_[i])->type())), fields[i]);
}

std::unique_ptr<RowSource> Frame::RowsAs(std::vector<Field> fields) const {
  return std::make_unique<FrameRows>(batches_, columns_, std::move(fields));
}

bool Frame::IsSpent() const { return static_cast<Peekable&>(*batches_).IsSpent(); }

std::shared_ptr<const FrameTable> MakeFrameTable(const std::string& name, Frame frame, bool digests) {
  return std::make_shared<OneScanTable>(name, std::move(frame), digests);
}

}  // namespace lochan

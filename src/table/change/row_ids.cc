#include "table/change/row_ids.h"

#include <arrow/api.h>

#include <numeric>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "options/memory_shares.h"
#include "schema/rows.h"
#include "table/scan/mapped_file.h"
#include "table/scan/one_piece.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

// An id is a file's number, and then so many bits for the position in it.
constexpr int kPositionBits = 40;
constexpr std::int64_t kWholeFile = (std::int64_t{1} << kPositionBits) - 1;
constexpr std::int64_t kMostFiles = std::int64_t{1} << (63 - kPositionBits);

Field RowIdField() { return {std::string(kRowIdColumn), {TypeKind::kBigInt}}; }

// Puts the ids into a piece's batches, as the column at `place`.
class RowsWithIds final : public RowSource {
 public:
  RowsWithIds(std::unique_ptr<RowSource> rows, int place, std::int64_t first_id)
      : rows_(std::move(rows)), place_(place), next_id_(first_id) {}

  void AllowCompact() override { rows_->AllowCompact(); }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch) return nullptr;
    std::vector<std::int64_t> ids(batch->num_rows());
    std::ranges::iota(ids, next_id_);
    next_id_ += batch->num_rows();
    return Unwrap(batch->AddColumn(place_, std::string(kRowIdColumn), ArrayOfLongs(std::move(ids))));
  }

 private:
  std::unique_ptr<RowSource> rows_;
  int place_;
  std::int64_t next_id_;
};

// Turns the positions in the column at `place` into ids.
class PositionsAsIds final : public RowSource {
 public:
  PositionsAsIds(std::unique_ptr<RowSource> rows, int place, std::int64_t first_id)
      : rows_(std::move(rows)), place_(place), first_id_(first_id) {}

  void AllowCompact() override { rows_->AllowCompact(); }
  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch) return nullptr;
    const auto* positions = batch->column_data(place_)->GetValues<std::int64_t>(1);
    std::vector<std::int64_t> ids(positions, positions + batch->num_rows());
    for (std::int64_t& id : ids) id += first_id_;
    return Unwrap(batch->SetColumn(place_, batch->schema()->field(place_), ArrayOfLongs(std::move(ids))));
  }

 private:
  std::unique_ptr<RowSource> rows_;
  int place_;
  std::int64_t first_id_;
};

}  // namespace

class RowIds::IdPlan final : public ScanPlan {
 public:
  IdPlan(RowIds& ids, const std::vector<Field>& fields, Unit unit, std::unique_ptr<ScanPlan> plan)
      : ids_(ids), fields_(fields), unit_(unit), plan_(std::move(plan)) {}

  std::size_t file_count() const override { return plan_->file_count(); }
  const FileInfo& file(std::size_t index) const override { return plan_->file(index); }
  std::optional<std::size_t> partition_count() const override { return plan_->partition_count(); }
  std::optional<std::int64_t> estimated_rows() const override { return plan_->estimated_rows(); }

  Opener Project(std::vector<int> columns) const override {
    const bool reads_only_keys = std::ranges::all_of(columns, [&](int column) {
      return column == std::ssize(fields_) - 1 || std::ranges::contains(ids_.table_->key_columns(), column);
    });
    if (unit_ == Unit::kFile && reads_only_keys && plan_->knows_partitions())
      return std::bind_front(&IdPlan::OneRowFor, this, std::move(columns));
    const auto id_column = std::ranges::find(columns, std::ssize(fields_) - 1);
    if (id_column == columns.end()) return plan_->Project(std::move(columns));
    const auto place = static_cast<int>(id_column - columns.begin());
    if (plan_->has_positions()) {
      *id_column = kPositionColumn;
    } else {
      columns.erase(id_column);
    }
    return [this, place, open = plan_->Project(std::move(columns))](std::size_t index) {
      const std::int64_t first_id = ids_.NumberOf(*plan_, index) << kPositionBits;
      const bool has_positions = plan_->has_positions();
      return std::make_unique<MappedFile>(
          open(index), [=](const FileReader& file, std::size_t piece) -> std::unique_ptr<RowSource> {
            if (has_positions) return std::make_unique<PositionsAsIds>(file.Load(piece), place, first_id);
            return std::make_unique<RowsWithIds>(file.Load(piece), place, first_id + file.FirstRow(piece));
          });
    };
  }

 private:
  std::unique_ptr<FileReader> OneRowFor(const std::vector<int>& columns, std::size_t index) const {
    std::vector<Value> row(fields_.size());
    const Partition partition = plan_->partition_of(index);
    for (std::size_t level = 0; level < partition.size(); ++level)
      row[ids_.table_->key_columns()[level]] = partition[level];
    row.back() = ids_.NumberOf(*plan_, index) << kPositionBits | kWholeFile;
    std::vector<Field> fields;
    arrow::ArrayVector values;
    for (const int column : columns)
      values.push_back(RepeatValue(fields.emplace_back(fields_[column]).type, row[column], 1));
    const auto batch = arrow::RecordBatch::Make(ToArrowSchema(fields), 1, std::move(values));
    return std::make_unique<OnePiece>(std::vector<std::int64_t>{0}, [batch] { return ReadBatches({batch}); });
  }

  RowIds& ids_;
  const std::vector<Field>& fields_;
  const Unit unit_;
  const std::unique_ptr<ScanPlan> plan_;
};

class RowIds::IdTable final : public Table {
 public:
  IdTable(std::shared_ptr<RowIds> ids, Unit unit)
      : ids_(std::move(ids)), unit_(unit), fields_(ids_->table_->schema().fields) {
    fields_.push_back(RowIdField());
  }

  const TableDefinition& definition() const override { return ids_->table_->definition(); }
  std::optional<Field> hidden_column() const override { return fields_.back(); }

  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override {
    return std::make_unique<IdPlan>(*ids_, fields_, unit_, ids_->table_->Plan(filter));
  }

 private:
  const std::shared_ptr<RowIds> ids_;
  const Unit unit_;
  std::vector<Field> fields_;  // With the hidden column.
};

// Reads each file that has lost rows whole, and leaves those rows out. The next few files are opened ahead.
class RowIds::RemainingRows final : public RowSource {
 public:
  explicit RemainingRows(RowIds& ids) : ids_(ids), table_(*ids.table_) {
    for (const File& file : ids.files_) {
      if (file.is_removed_whole) {
        ids.removed_files_.push_back(file.identity);
      } else if (!file.removed.isEmpty()) {
        waiting_.push_back(&file);
      }
    }
    // Threads have numbered them in any order. By path, each partition's files come together.
    std::ranges::sort(waiting_, {},
                      [](const File* file) -> const std::string& { return file->identity.file.path; });
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    for (OpenAhead(); !open_.empty(); OpenAhead()) {
      OpenFile& current = open_.front();
      const std::shared_ptr<arrow::RecordBatch> batch = current.rows->Next();
      if (!batch) {
        ids_.removed_files_.emplace_back(current.file->identity).rows = current.position;
        open_.pop_front();
        continue;
      }
      std::vector<bool> remains(batch->num_rows(), true);
      MarkDeleted(current.file->removed, current.position, remains);
      std::shared_ptr<arrow::RecordBatch> rest = KeepLive(batch, remains);
      current.position += batch->num_rows();
      if (rest->num_rows() > 0) return rest;
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t kOpenAtOnce = 8;

  struct OpenFile {
    const File* file;
    std::unique_ptr<RowSource> rows;
    std::int64_t position = 0;
  };

  void OpenAhead() {
    for (; !waiting_.empty() && open_.size() < kOpenAtOnce; waiting_.pop_front()) {
      const File* file = waiting_.front();
      open_.push_back(
          {file, ReadAllColumns(ids_.table_, table_.Restore(file->saved_plan, {}), table_.context(),
                                MemoryShares(table_.options()).read_ahead / std::int64_t{kOpenAtOnce})});
    }
  }

  RowIds& ids_;
  const WritableTable& table_;
  std::deque<const File*> waiting_;
  std::deque<OpenFile> open_;
};

std::shared_ptr<const Table> RowIds::TableWithIds(Unit unit) {
  return std::make_shared<IdTable>(shared_from_this(), unit);
}

std::int64_t RowIds::NumberOf(const ScanPlan& plan, std::size_t index) {
  const FileInfo& file = plan.file(index);
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = numbers_.try_emplace(file.path, std::ssize(files_));
  if (entry->second >= kMostFiles) {
    Fail(ErrorCode::kUnsupported,
         "One statement can look for rows to change in at most {} files. Narrow it to some partitions of {}.",
         kMostFiles, table_->name());
  }
  if (is_new) {
    files_.push_back({{plan.partition_of(index), file},
                      table_->deletes_by_position() ? "" : plan.Save(index, index + 1).value()});
  }
  return entry->second;
}

std::pair<std::size_t, std::uint64_t> RowIds::PlaceOf(std::int64_t id) {
  return {id >> kPositionBits, id & kWholeFile};
}

bool RowIds::IsWholeFile(std::int64_t id) { return (id & kWholeFile) == kWholeFile; }

bool RowIds::Remove(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  File& file = files_.at(id >> kPositionBits);
  if (IsWholeFile(id)) return !std::exchange(file.is_removed_whole, true);
  return file.removed.addChecked(static_cast<std::uint64_t>(id & kWholeFile));
}

std::unique_ptr<RowSource> RowIds::ReadRemainingRows() { return std::make_unique<RemainingRows>(*this); }

}  // namespace lochan

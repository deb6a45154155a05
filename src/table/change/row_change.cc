#include "table/change/row_change.h"

#include <arrow/api.h>

#include "base/errors.h"
#include "table/results.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// The new rows, each with the id of any row that it replaces.
Batch WithReplacedIds(const ChangedRows& rows) {
  return Unwrap(rows.added->AddColumn(
      rows.added->num_columns(), std::string(kRowIdColumn),
      rows.removed ? rows.removed->column(0) : RepeatValue({TypeKind::kBigInt}, {}, rows.added->num_rows())));
}

}  // namespace

RowChange::RowChange(std::shared_ptr<const WritableTable> table) : table_(std::move(table)) {
  if (table_->schema().primary_keys.empty()) ids_ = std::make_shared<RowIds>(table_);
}

std::shared_ptr<const Table> RowChange::Target(RowIds::Unit unit) {
  if (has_key()) return table_;
  if (FindField(table_->schema().fields, kRowIdColumn) >= 0) {
    Fail(ErrorCode::kUnsupported,
         "{} has a column {}, a name that lochan needs in order to change rows. Use INSERT OVERWRITE.",
         table_->name(), kRowIdColumn);
  }
  return ids_->TableWithIds(unit);
}

void RowChange::Count(const ChangedRows& rows) {
  if (!rows.added) {
    if (counts_.deleted) *counts_.deleted += rows.removed->num_rows();
  } else if (rows.removed || rows.is_update) {
    counts_.updated += rows.added->num_rows();
  } else {
    counts_.inserted += rows.added->num_rows();
  }
}

Result RowChange::Apply(const Actions& actions, const ChangeSource& changes) {
  return has_key() ? ChangeByKey(actions, changes) : Rewrite(changes);
}

// The new rows are staged as they come. Only then is it known which files have lost rows, so the rest of
// those files' rows follow, unless the table sees to that itself.
Result RowChange::Rewrite(const ChangeSource& changes) {
  const bool rewrites_itself = table_->own_rewrites() != nullptr;
  std::unique_ptr<RowSource> remaining;
  const std::unique_ptr<RowSource> rows = RowsFrom([&]() -> Batch {
    while (!remaining) {
      const std::optional<ChangedRows> next = changes();
      if (!next) {
        remaining = table_->deletes_by_position() ? ReadBatches({}) : ids_->ReadRemainingRows();
        break;
      }
      Count(*next);
      for (std::int64_t row = 0; next->removed && row < next->removed->num_rows(); ++row) {
        const std::int64_t id = next->removed->column_data(0)->GetValues<std::int64_t>(1)[row];
        if (!ids_->Remove(id)) FailChangedTwice(*table_, "one row");
        if (RowIds::IsWholeFile(id)) counts_.deleted.reset();
      }
      if (next->added) return rewrites_itself ? WithReplacedIds(*next) : next->added;
    }
    return remaining->Next();
  });
  return Finish({.kind = WriteMode::Kind::kRewrite,
                 .removed_files = &ids_->removed_files(),
                 .removed_rows = ids_.get()},
                *rows);
}

bool RowChange::KeepsKeys(const ChangedRows& rows) const {
  return std::ranges::all_of(table_->schema().primary_keys, [&](const std::string& key) {
    const int column = FindField(table_->schema().fields, key);
    return rows.removed->column(column)->Equals(rows.added->column(column));
  });
}

Result RowChange::ChangeByKey(const Actions& actions, const ChangeSource& changes) {
  if (!actions.inserts && (!actions.removes || !actions.adds)) {
    const std::unique_ptr<RowSource> rows = RowsFrom([&]() -> Batch {
      const std::optional<ChangedRows> next = changes();
      if (!next) return nullptr;
      Count(*next);
      return actions.adds ? next->added : next->removed;
    });
    return Finish({actions.adds ? WriteMode::Kind::kReplaceByKey : WriteMode::Kind::kDelete}, *rows);
  }

  // All deletes go before all new rows, since an update may give one row the key that it takes from another.
  // So the rows wait on disk.
  const auto spool = [this] { return std::make_shared<Spool>(table_->schema().fields); };
  const MovedRows rows{spool(), spool(), spool()};
  while (const std::optional<ChangedRows> next = changes()) {
    Count(*next);
    const bool moves = next->removed && next->added && !KeepsKeys(*next);
    if (moves || !next->added) rows.before->Add(next->removed);
    if (next->added) (moves ? rows.after : rows.others)->Add(next->added);
  }
  if (rows.after->row_count() > 0 || counts_.inserted > 0) actions.check_keys(rows);

  const std::unique_ptr<RowSource> deleted = rows.before->row_count() > 0 ? rows.before->Read() : nullptr;
  const std::unique_ptr<RowSource> added =
      RowsFrom([after = rows.after->Read(), others = rows.others->Read()] {
        Batch batch = after->Next();
        return batch ? batch : others->Next();
      });
  return Finish({.kind = WriteMode::Kind::kReplaceByKey, .deleted_rows = deleted.get()}, *added);
}

Result RowChange::Finish(WriteMode mode, RowSource& rows) const {
  mode.counts = &counts_;
  if (table_->services().dry_run) {
    const std::vector<PartitionChange> files = table_->Preview(mode, &rows);
    Result result = has_key() ? Result() : PreviewResult(table_->name(), files);
    result.note = DryRunResult(DescribeChange(counts_, table_->name(), Tense::kInfinitive)).note;
    return result;
  }
  WriteSummary summary = table_->Write(mode, &rows);
  if (summary.landed_before) return {.write = std::move(summary)};
  summary.inserted_rows = counts_.inserted;
  summary.updated_rows = counts_.updated;
  // For files that go unread, the table may know the count from its metadata.
  if (counts_.deleted) summary.deleted_rows = counts_.deleted;
  return {.write = std::move(summary)};
}

void FailChangedTwice(const WritableTable& table, std::string_view row) {
  Fail(ErrorCode::kInvalidArgument,
       "{} {} of {}. Keep one source row for each, as with QUALIFY "
       "row_number() OVER (PARTITION BY ... ORDER BY ...) = 1.",
       kChangedTwice, row, table.name());
}

}  // namespace lochan

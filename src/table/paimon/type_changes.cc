#include "table/paimon/type_changes.h"

#include <arrow/api.h>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/value_text.h"
#include "schema/widen.h"
#include "table/paimon/read/evolve.h"
#include "table/paimon/read/file_locator.h"

namespace lochan::paimon {
namespace {

bool IsNarrowed(const DataType& from, DataType to) {
  to.nullable = from.nullable;
  if (!from.is_nested() || from.kind != to.kind) return !IsWidening(from, to);
  for (std::size_t i = 0; i < to.children.size(); ++i) {
    const auto old =
        from.kind == TypeKind::kRow
            ? std::ranges::find(from.children, to.children[i].id, &Field::id)
            : from.children.begin() + static_cast<std::ptrdiff_t>(std::min(i, from.children.size()));
    if (old == from.children.end() || !IsNarrowed(old->type, to.children[i].type)) continue;
    if (from.kind == TypeKind::kMap && i == 0)
      Fail(ErrorCode::kUnsupported,
           "A map's key can only be widened. Copy the table with CREATE TABLE ... AS.");
    return true;
  }
  return false;
}

[[noreturn]] void RefuseLoss(const PaimonTable& table, const Field& old_column, const Field& column,
                             const std::string& what) {
  Fail(ErrorCode::kInvalidArgument,
       "Column '{0}' cannot go from {1} to {2}: {3}. UPDATE such rows and OPTIMIZE {4} first, or use CREATE "
       "OR REPLACE TABLE ... AS SELECT with a CAST.",
       column.name, old_column.type.ToString(), column.type.ToString(), what, table.name());
}

void CheckFile(const PaimonTable& table, const DataFile& file, const Field& old_column, const Field& column) {
  const auto read = [&](const Field& as) {
    return ReadInTurn(table.storage(), {file}, std::make_shared<const Projection>(std::vector{as}));
  };
  const std::unique_ptr<RowSource> old_rows = read(old_column);
  const std::unique_ptr<RowSource> new_rows = read(column);
  const auto equality = arrow::EqualOptions::Defaults().nans_equal(true);
  while (const std::shared_ptr<arrow::RecordBatch> batch = old_rows->Next()) {
    table.context().ThrowIfCancelled();
    const arrow::Array& values = *batch->column(0);
    std::shared_ptr<arrow::Array> restored;
    try {
      restored = Evolve(new_rows->Next()->column(0), column.type, old_column.type);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt) throw;
      RefuseLoss(table, old_column, column, "a stored value is not one of that type");
    }
    if (values.Equals(*restored, equality)) continue;
    std::int64_t row = 0;
    while (row + 1 < values.length() && values.RangeEquals(row, row + 1, row, *restored, equality)) ++row;
    RefuseLoss(table, old_column, column,
               old_column.type.is_nested()
                   ? "a stored value would change"
                   : Format("the stored value {} would change",
                            Excerpt(FormatValue(old_column.type, ValueAt(values, row)))));
  }
}

}  // namespace

std::vector<int> NarrowedColumns(const TableSchema& before, const TableSchema& after) {
  std::vector<int> columns;
  for (int i = 0; i < std::ssize(after.fields); ++i) {
    const auto old = std::ranges::find(before.fields, after.fields[i].id, &Field::id);
    if (old != before.fields.end() && IsNarrowed(old->type, after.fields[i].type)) columns.push_back(i);
  }
  return columns;
}

void CheckValuesSurvive(const PaimonTable& table, const TableSchema& before, const TableSchema& after) {
  const std::vector<int> columns = NarrowedColumns(before, after);
  const std::optional<Snapshot> head = columns.empty() ? std::nullopt : table.Current();
  const Entries files = table.Files(head);
  const FileLocator locator(table, head);
  for (const Field& column : FieldsAt(after, columns)) {
    const Field& old_column = *std::ranges::find(before.fields, column.id, &Field::id);
    const bool combines = after.options.Is(option::kMergeEngine, "aggregation") ||
                          after.options.Is(option::kMergeEngine, "partial-update");
    const bool orders = std::ranges::any_of(after.options.values(), [&](const auto& option) {
      const OptionInfo* info = LookUpOption(option.first);
      const std::string_view list =
          info == &option::kSequenceField ? option.second : ColumnInKey(option.first);
      return (info == &option::kSequenceField || info == &option::kSequenceGroup ||
              info == &option::kAggregate) &&
             std::ranges::contains(Split(list, ','), column.name);
    });
    if (!files.empty() && (orders || (combines && after.options.Has(option::kDefaultAggregate)))) {
      Fail(ErrorCode::kUnsupported,
           "Column '{}' orders or combines a key's rows, which another type would do otherwise. It can only "
           "be widened.",
           column.name);
    }
    ForEach(
        table.context(), CoreCount(), files.size(),
        [&](std::size_t i) { CheckFile(table, locator.Locate({files[i]})[0], old_column, column); },
        "checking values");
  }
}

}  // namespace lochan::paimon

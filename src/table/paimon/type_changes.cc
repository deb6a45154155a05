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

enum class Retyping : std::uint8_t { kNone, kWidened, kNarrowed };

// The greatest change among the fields that both types have.
Retyping RetypingOf(const DataType& from, DataType to) {
  to.nullable = from.nullable;
  if (!from.is_nested() || from.kind != to.kind) {
    if (from.ToString() == to.ToString()) return Retyping::kNone;
    return IsWidening(from, to) ? Retyping::kWidened : Retyping::kNarrowed;
  }
  Retyping greatest = Retyping::kNone;
  for (std::size_t i = 0; i < to.children.size(); ++i) {
    const auto old = from.kind == TypeKind::kRow
                         ? std::ranges::find(from.children, to.children[i].id, &Field::id)
                         : from.children.begin() + static_cast<std::ptrdiff_t>(i);
    if (old != from.children.end()) greatest = std::max(greatest, RetypingOf(old->type, to.children[i].type));
    if (from.kind == TypeKind::kMap && i == 0 && greatest == Retyping::kNarrowed)
      Fail(ErrorCode::kUnsupported,
           "A map's key can only be widened. Copy the table with CREATE TABLE ... AS.");
  }
  return greatest;
}

const Field* InSchema(const TableSchema& schema, const Field& column) {
  const auto found = std::ranges::find(schema.fields, column.id, &Field::id);
  return found != schema.fields.end() ? &*found : nullptr;
}

Retyping RetypingSince(const TableSchema& before, const Field& column) {
  const Field* old = InSchema(before, column);
  return old != nullptr ? RetypingOf(old->type, column.type) : Retyping::kNone;
}

// `type`, with the types that `other` has for the fields of both.
DataType WithTypesOf(DataType type, const DataType& other) {
  if (!type.is_nested() || type.kind != other.kind) return other;
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    Field& child = type.children[i];
    const auto same = type.kind == TypeKind::kRow ? std::ranges::find(other.children, child.id, &Field::id)
                                                  : other.children.begin() + static_cast<std::ptrdiff_t>(i);
    if (same != other.children.end()) child.type = WithTypesOf(child.type, same->type);
  }
  return type;
}

// What would become of a file's values if they were read as `column`, and no longer with the types of
// `old_type`. Nothing if they would stay.
std::optional<std::string> FindLoss(const PaimonTable& table, const DataFile& file, const DataType& old_type,
                                    const Field& column) {
  Field old_column = column;
  old_column.type = WithTypesOf(column.type, old_type);
  const auto read = [&](const Field& as) {
    return ReadInTurn(table.storage(), {file}, std::make_shared<const Projection>(std::vector{as}));
  };
  const std::unique_ptr<RowSource> old_rows = read(old_column);
  const std::unique_ptr<RowSource> new_rows = read(column);
  const auto equality = arrow::EqualOptions::Defaults().nans_equal(true);
  while (const std::shared_ptr<arrow::RecordBatch> batch = old_rows->Next()) {
    table.context().ThrowIfCancelled();
    const std::shared_ptr<arrow::Array> values = batch->column(0);
    // Each pair must be equal: the cast is the one that was asked for, and it can be undone.
    std::vector<std::pair<std::shared_ptr<arrow::Array>, std::shared_ptr<arrow::Array>>> pairs;
    try {
      const std::shared_ptr<arrow::Array> cast = new_rows->Next()->column(0);
      pairs = {{cast, Evolve(values, old_column.type, column.type)},
               {values, Evolve(cast, column.type, old_column.type)}};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kUnsupported) throw;
      return "a stored value is not one of that type";
    }
    for (const auto& [a, b] : pairs) {
      if (a->Equals(*b, equality)) continue;
      if (column.type.is_nested()) return "a stored value would change";
      std::int64_t row = 0;
      while (row + 1 < a->length() && a->RangeEquals(row, row + 1, row, *b, equality)) ++row;
      return Format("the stored value {} would change",
                    Excerpt(FormatValue(old_column.type, ValueAt(*values, row))));
    }
  }
  return std::nullopt;
}

bool OrdersOrCombines(const Options& options, const Field& column) {
  return options.Has(option::kDefaultAggregate) ||
         std::ranges::any_of(options.values(), [&](const auto& option) {
           const OptionInfo* info = LookUpOption(option.first);
           const std::string_view list =
               info == &option::kSequenceField ? option.second : ColumnInKey(option.first);
           return (info == &option::kSequenceField || info == &option::kSequenceGroup ||
                   info == &option::kAggregate) &&
                  std::ranges::contains(Split(list, ','), column.name);
         });
}

}  // namespace

bool HasNarrowedColumn(const TableSchema& before, const TableSchema& after) {
  return std::ranges::any_of(after.fields, [&](const Field& column) {
    return RetypingSince(before, column) == Retyping::kNarrowed;
  });
}

void CheckValuesSurvive(const PaimonTable& table, const TableSchema& before, const TableSchema& after) {
  for (const Field& column : after.fields) {
    const Retyping retyping = RetypingSince(before, column);
    if (retyping == Retyping::kNone) continue;
    const std::optional<Snapshot> head = table.Current();
    const Entries files = table.Files(head);
    if (!files.empty() && retyping == Retyping::kNarrowed && OrdersOrCombines(after.options, column)) {
      Fail(ErrorCode::kUnsupported,
           "Column '{}' orders or combines a key's rows, which another type would do otherwise. It can only "
           "be widened.",
           column.name);
    }
    const FileLocator locator(table, head);
    const Field& old_column = *InSchema(before, column);
    const auto check = [&](std::size_t i) {
      const DataFile file = locator.Locate({files[i]})[0];
      if (retyping == Retyping::kWidened && RetypingSince(*file.written_as, old_column) == Retyping::kNone)
        return;
      const std::optional<std::string> loss = FindLoss(table, file, old_column.type, column);
      if (!loss) return;
      Fail(ErrorCode::kInvalidArgument,
           "Column '{0}' cannot go from {1} to {2}: {3}. Correct such rows, and rewrite the files with "
           "INSERT OVERWRITE {4} FROM {4}; or use CREATE OR REPLACE TABLE ... AS SELECT with a CAST.",
           column.name, old_column.type.ToString(), column.type.ToString(), *loss, table.name());
    };
    ForEach(table.context(), CoreCount(), files.size(), check, "checking values");
  }
}

void CheckFilesFitTypes(const PaimonTable& table, const Snapshot& snapshot, const Entries& files) {
  if (snapshot.schema_id >= table.stored_schema().id) return;
  const TableSchema& then = table.history().Schema(snapshot.schema_id).schema;
  for (const Field& column : table.schema().fields) {
    if (RetypingSince(then, column) != Retyping::kNarrowed) continue;
    const FileLocator locator(table, snapshot);
    const DataType& old_type = InSchema(then, column)->type;
    ForEach(table.context(), CoreCount(), files.size(), [&](std::size_t i) {
      const std::optional<std::string> loss =
          FindLoss(table, locator.Locate({files[i]})[0], old_type, column);
      if (!loss) return;
      Fail(ErrorCode::kInvalidArgument,
           "Column '{}' was {} in snapshot {}, and is {} now: {}. Give it its old type first, or read {} "
           "VERSION AS OF {}.",
           column.name, old_type.ToString(), snapshot.id, column.type.ToString(), *loss, table.name(),
           snapshot.id);
    });
  }
}

}  // namespace lochan::paimon

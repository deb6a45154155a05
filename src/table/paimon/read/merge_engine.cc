#include "table/paimon/read/merge_engine.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>

#include <algorithm>
#include <ranges>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "options/paimon_options.h"

namespace lochan::paimon {
namespace {

struct SequenceGroup {
  std::vector<int> order;
  std::vector<int> members;
};

std::vector<SequenceGroup> SequenceGroups(const TableSchema& schema) {
  std::vector<SequenceGroup> groups;
  for (const auto& [key, value] : schema.options.values()) {
    if (LookUpOption(key) == &option::kSequenceGroup)
      groups.push_back({ColumnsNamed(schema, ColumnInKey(key), key), ColumnsNamed(schema, value, key)});
  }
  return groups;
}

std::vector<int> SequenceColumns(const TableSchema& schema) {
  return ColumnsNamed(schema, schema.options.Text(option::kSequenceField), option::kSequenceField.key);
}

void ValidateSequenceFields(const TableSchema& schema) {
  const std::vector<int> columns = SequenceColumns(schema);
  for (const int column : columns) {
    const std::string& name = schema.fields[column].name;
    if (std::ranges::count(columns, column) > 1)
      Fail(ErrorCode::kInvalidArgument, "'{}' names '{}' twice. Name it once.", option::kSequenceField.key,
           name);
    // Under partial-update, the default aggregate function applies to a sequence field too.
    const bool takes_default =
        MergeEngine::KindOf(schema.options) == MergeEngine::Kind::kPartialUpdate &&
        schema.options.Text(option::kDefaultAggregate) != option::kDefaultAggregate.default_value &&
        std::ranges::none_of(SequenceGroups(schema), [&](const SequenceGroup& group) {
          return std::ranges::contains(group.order, column);
        });
    if (schema.options.OfColumn(name).Has(option::kAggregate) || takes_default) {
      Fail(ErrorCode::kInvalidArgument,
           "Column '{}' is a '{}', so Java Paimon allows no aggregate function for it. Give functions only "
           "to the other columns.",
           name, option::kSequenceField.key);
    }
  }
}

void ValidateSequenceGroups(const TableSchema& schema) {
  std::vector<int> members;
  std::vector<int> ordering;  // The columns that order the earlier groups.
  const auto refuse = [&](int column, std::string_view why) {
    Fail(ErrorCode::kInvalidArgument, "Column '{}' {}. Take it out of the sequence group.",
         schema.fields[column].name, why);
  };
  for (const auto& [order, own] : SequenceGroups(schema)) {
    for (const std::vector<int>* columns : {&order, &own}) {
      for (const int column : *columns) {
        if (std::ranges::contains(schema.primary_keys, schema.fields[column].name))
          refuse(column, "is part of the primary key");
        if (std::ranges::contains(members, column) ||
            (columns == &own && std::ranges::contains(ordering, column)))
          refuse(column, "is in sequence groups twice");
        if (columns == &own) members.push_back(column);
      }
    }
    std::ranges::copy(order, std::back_inserter(ordering));
  }
}

}  // namespace

// One call of Merge().
class MergeEngine::Merging {
 public:
  Merging(const MergeEngine& engine, const arrow::RecordBatch& rows)
      : engine_(engine),
        columns_(rows.columns()),
        numbers_(columns_.end()[-2]->data()->GetValues<std::int64_t>(1)),
        kinds_(columns_.back()->data()->GetValues<std::int8_t>(1)),
        chooses_(engine.kind_ == Kind::kDeduplicate || engine.kind_ == Kind::kFirstRow) {
    if (columns_.back()->null_count() > 0 || columns_.end()[-2]->null_count() > 0)
      Fail(ErrorCode::kCorrupt, "it lacks the sequence numbers or row kinds of a table with a primary key");
  }

  // Takes all the rows of one key: orders them from the oldest, and decides the result's row kind. Finish()
  // combines their values.
  void Add(std::span<const SortKeys::Item> rows, bool keep_deletes) {
    const std::size_t first = order_.size();
    for (const SortKeys::Item& item : rows) {
      if (!engine_.ignore_delete_ || !Retracts(kinds_[item.row])) order_.push_back(item.row);
    }
    const std::span<std::uint32_t> group = std::span(order_).subspan(first);
    if (group.empty()) return;
    const auto older = [this](std::uint32_t a, std::uint32_t b) { return IsOlder(a, b); };
    if (!std::ranges::is_sorted(group, older)) std::ranges::stable_sort(group, older);
    const std::uint32_t chosen = engine_.kind_ == Kind::kFirstRow ? group.front() : group.back();
    const std::int8_t kind =
        group.size() == 1 || engine_.kind_ == Kind::kDeduplicate ? kinds_[chosen] : KindOf(group);
    const bool kept = keep_deletes || !Retracts(kind);
    if (chooses_ || !kept) order_.resize(first);
    if (!kept) return;
    chosen_.push_back(chosen);
    result_kinds_.push_back(kind);
    if (!chooses_) ends_.push_back(order_.size());
  }

  std::shared_ptr<arrow::RecordBatch> Finish(std::size_t column_count) && {
    const auto count = std::ssize(chosen_);
    const bool combines = order_.size() > chosen_.size();
    if (combines) {
      for (const std::vector<int>& group : engine_.groups_) ages_.push_back(AgesIn(group));
    }
    const arrow::UInt32Array indices(count, arrow::Buffer::FromVector(std::move(chosen_)));
    arrow::ArrayVector result;
    for (std::size_t i = 0; i < column_count; ++i) {
      if (i + 1 == columns_.size()) {
        result.push_back(std::make_shared<arrow::Int8Array>(count, arrow::Buffer::FromVector(result_kinds_)));
      } else if (combines && i < engine_.columns_.size() && engine_.columns_[i].aggregate) {
        result.push_back(Combine(engine_.columns_[i], columns_[i]));
      } else {
        result.push_back(Unwrap(
            arrow::compute::Take(*columns_[i], indices, arrow::compute::TakeOptions::NoBoundsCheck())));
      }
    }
    const auto fields = engine_.fields_.begin();
    return arrow::RecordBatch::Make(ToArrowSchema({fields, fields + std::ssize(result)}), count, result);
  }

 private:
  // How a row compares, in one sequence group, with the key's earlier rows. kNone if the group's ordering
  // columns are all null.
  enum class Age : std::uint8_t { kNewest, kOlder, kNone };

  // Null comes first, whichever the direction.
  std::weak_ordering CompareBy(const std::vector<int>& columns, std::uint32_t a, std::uint32_t b,
                               bool descending) const {
    for (const int column : columns) {
      const Value x = ValueAt(*columns_[column], a);
      const Value y = ValueAt(*columns_[column], b);
      const std::weak_ordering order = descending && !IsNull(x) && !IsNull(y) ? Compare(y, x) : Compare(x, y);
      if (order != 0) return order;
    }
    return std::weak_ordering::equivalent;
  }

  bool IsOlder(std::uint32_t a, std::uint32_t b) const {
    const std::weak_ordering order = CompareBy(engine_.sequence_, a, b, engine_.descending_);
    return order != 0 ? order < 0 : numbers_[a] < numbers_[b];
  }

  bool Removes(std::uint32_t row) const { return engine_.delete_removes_ && kinds_[row] == kDeleteRow; }

  std::int8_t KindOf(std::span<const std::uint32_t> group) const {
    const auto retracts =
        std::ranges::count_if(group, [this](std::uint32_t row) { return Retracts(kinds_[row]); });
    if (engine_.kind_ == Kind::kAggregation) return Removes(group.back()) ? kDeleteRow : kInsertRow;
    if (retracts > 0 && !engine_.delete_removes_ && engine_.groups_.empty()) {
      Fail(
          ErrorCode::kUnsupported,
          "a row deletes or retracts, which the table's merge-engine cannot. Set 'ignore-delete' to 'true'.");
    }
    // The newest row that inserts or removes decides. A row that only retracts neither creates the key nor
    // brings it back.
    for (const std::uint32_t row : group | std::views::reverse) {
      if (Removes(row)) return kDeleteRow;
      if (!Retracts(kinds_[row])) return kInsertRow;
    }
    return kDeleteRow;
  }

  std::vector<Age> AgesIn(const std::vector<int>& group) const {
    std::vector<Age> ages(order_.size(), Age::kNone);
    std::size_t at = 0;
    for (const std::size_t end : ends_) {
      for (std::optional<std::uint32_t> newest; at < end; ++at) {
        const std::uint32_t row = order_[at];
        if (std::ranges::all_of(group, [&](int column) { return columns_[column]->IsNull(row); })) continue;
        if (!newest || CompareBy(group, row, *newest, false) >= 0) newest = row;
        ages[at] = newest == row ? Age::kNewest : Age::kOlder;
      }
    }
    return ages;
  }

  std::shared_ptr<arrow::Array> Combine(const Column& column,
                                        const std::shared_ptr<arrow::Array>& values) const {
    Accumulator result(*column.aggregate, values);
    std::size_t first = 0;
    for (const std::size_t end : ends_) {
      if (end - first == 1) {
        result.Reset(order_[first]);
      } else {
        for (std::size_t at = first; at < end; ++at) Apply(column, at, at == first, result);
      }
      result.Emit();
      first = end;
    }
    return result.Finish();
  }

  // Feeds the row at `order_[at]` to one column's accumulator.
  void Apply(const Column& column, std::size_t at, bool is_first, Accumulator& result) const {
    const std::uint32_t row = order_[at];
    const bool partial = engine_.kind_ == Kind::kPartialUpdate;
    const Age age = column.group >= 0 ? ages_[column.group][at] : Age::kNewest;
    const bool counts = age == Age::kNewest || (age == Age::kOlder && column.has_function);
    if (!Retracts(kinds_[row])) {
      if (age == Age::kNewest) {
        result.Add(row);
      } else if (counts) {
        result.AddOlder(row);
      }
      return;
    }
    // As in Java, later rows start from the values of a delete that removes the key, or under partial-update
    // of a retraction that is the key's first row.
    if (Removes(row) || (partial && is_first)) result.Reset(row);
    if (Removes(row) || (partial && column.group < 0) || !counts) return;
    if (column.orders_group) {
      result.Add(row);
    } else {
      result.Retract(row);
    }
  }

  const MergeEngine& engine_;
  const arrow::ArrayVector& columns_;
  const std::int64_t* numbers_;
  const std::int8_t* kinds_;
  const bool chooses_;  // Whether each result is simply one of the rows.
  std::vector<std::uint32_t> chosen_;
  std::vector<std::int8_t> result_kinds_;
  // Unused if `chooses_`. The rows of each result, oldest first, and where each result's rows end in
  // `order_`.
  std::vector<std::uint32_t> order_;
  std::vector<std::size_t> ends_;
  std::vector<std::vector<Age>> ages_;
};

MergeEngine::Kind MergeEngine::KindOf(const Options& options) {
  const std::vector<std::string_view> names = Split(option::kMergeEngine.choices, ' ');
  return static_cast<Kind>(std::ranges::find(names, options.Text(option::kMergeEngine)) - names.begin());
}

bool MergeEngine::HonoursDeletes(const Options& options) {
  const Kind kind = KindOf(options);
  return !options.Flag(option::kIgnoreDelete) &&
         (kind == Kind::kDeduplicate ||
          (kind == Kind::kPartialUpdate && options.Flag(option::kPartialUpdateRemoves)) ||
          (kind == Kind::kAggregation && options.Flag(option::kAggregationRemoves)));
}

MergeEngine::MergeEngine(const TableSchema& schema, const Layout& layout, const std::vector<int>& wanted)
    : kind_(KindOf(schema.options)),
      ignore_delete_(schema.options.Flag(option::kIgnoreDelete)),
      delete_removes_(HonoursDeletes(schema.options)),
      descending_(schema.options.Text(option::kSequenceOrder) == "descending"),
      has_whole_results_(kind_ != Kind::kFirstRow && layout.compacts_by_lookup),
      wanted_(wanted.size()),
      fields_(FieldsAt(schema, wanted)) {
  for (const int column : layout.key_columns) keys_.push_back(Need(schema, column));
  for (const int column : SequenceColumns(schema)) sequence_.push_back(Need(schema, column));

  std::vector<int> group_of(schema.fields.size(), -1);
  for (const auto& [order, members] :
       kind_ == Kind::kPartialUpdate ? SequenceGroups(schema) : std::vector<SequenceGroup>()) {
    groups_.emplace_back();
    for (const int column : order) groups_.back().push_back(Need(schema, column));
    for (const std::vector<int>* columns : {&order, &members}) {
      for (const int column : *columns) group_of[column] = static_cast<int>(groups_.size()) - 1;
    }
  }
  if (kind_ == Kind::kPartialUpdate || kind_ == Kind::kAggregation) ChooseAggregates(schema, group_of);
  fields_.push_back(SequenceNumberField());
  fields_.push_back(RowKindField());
}

int MergeEngine::Need(const TableSchema& schema, int column) {
  const auto position = std::ranges::find(fields_, schema.fields[column].id, &Field::id) - fields_.begin();
  if (position == std::ssize(fields_)) fields_.push_back(schema.fields[column]);
  return static_cast<int>(position);
}

void MergeEngine::ChooseAggregates(const TableSchema& schema, const std::vector<int>& group_of) {
  for (int i = 0; i < std::ssize(fields_); ++i) {
    const Field& field = fields_[i];
    Column& column = columns_.emplace_back();
    if (std::ranges::contains(schema.primary_keys, field.name)) continue;
    column.group = group_of[FindField(schema.fields, field.name)];
    column.orders_group = column.group >= 0 && std::ranges::contains(groups_[column.group], i);
    std::string name = ForeignOption(schema.options.OfColumn(field.name), option::kAggregate.key);
    if (name.empty()) name = ForeignOption(schema.options, option::kDefaultAggregate.key);
    const bool orders = column.orders_group || std::ranges::contains(sequence_, i);
    column.has_function = !name.empty() && !orders;
    if (!column.has_function) {
      const bool takes_null = column.group >= 0 || (orders && kind_ == Kind::kAggregation);
      name = takes_null ? "last_value" : "last_non_null_value";
    }
    column.aggregate = Aggregate::Named(name, field, schema.options);
  }
}

void MergeEngine::Validate(const TableSchema& schema, const Layout& layout) {
  const MergeEngine engine(schema, layout, AllColumns(schema));
  const auto refuse = [&](std::string_view what) {
    Fail(ErrorCode::kInvalidArgument, "{} does not go with 'merge-engine' = '{}'. Change one of them.", what,
         schema.options.Text(option::kMergeEngine));
  };
  const bool partial = engine.kind_ == Kind::kPartialUpdate;
  for (const auto& [key, value] : schema.options.values()) {
    const OptionInfo* option = LookUpOption(key);
    if (((option == &option::kAggregate || option == &option::kDefaultAggregate) &&
         engine.columns_.empty()) ||
        ((option == &option::kSequenceGroup || option == &option::kPartialUpdateRemoves) && !partial) ||
        (option == &option::kAggregationRemoves && engine.kind_ != Kind::kAggregation) ||
        (option == &option::kSequenceField && engine.kind_ == Kind::kFirstRow))
      refuse(Format("Option '{}'", key));
  }
  if (engine.delete_removes_ && !engine.groups_.empty())
    refuse("A sequence group beside remove-record-on-delete");
  for (const Column& column : engine.columns_) {
    if (column.aggregate && column.aggregate->function == Aggregate::Function::kList &&
        column.aggregate->column.type.ToString().contains('(')) {
      Fail(ErrorCode::kInvalidArgument,
           "Java Paimon's listagg takes no column with a length. Declare '{}' as STRING.",
           column.aggregate->column.name);
    }
    if (partial && column.has_function && column.group < 0 &&
        column.aggregate->function != Aggregate::Function::kLastNonNull)
      refuse(Format("A function for '{}', which is in no sequence group,", column.aggregate->column.name));
  }
  if (partial && schema.options.Flag(option::kPartialUpdateRemoves) && engine.ignore_delete_)
    refuse("'ignore-delete' beside remove-record-on-delete");

  ValidateSequenceFields(schema);
  ValidateSequenceGroups(schema);
  std::vector<int> ordering = engine.sequence_;
  for (const std::vector<int>& group : engine.groups_) std::ranges::copy(group, std::back_inserter(ordering));
  for (const int column : ordering) {
    if (engine.fields_[column].type.is_nested())
      Fail(ErrorCode::kInvalidArgument, "Column '{}' is nested, so it cannot order rows.",
           engine.fields_[column].name);
  }
}

bool MergeEngine::IsClearedByDelete(int column) const {
  return !columns_.empty() && fields_[column].type.nullable && !std::ranges::contains(sequence_, column);
}

arrow::ArrayVector MergeEngine::KeysOf(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector keys;
  for (const int column : keys_) keys.push_back(rows.column(column));
  return keys;
}

std::shared_ptr<arrow::RecordBatch> MergeEngine::Merge(const arrow::RecordBatch& rows, const SortKeys& keys,
                                                       std::span<const SortKeys::Item> sorted,
                                                       Use use) const {
  Merging merging(*this, rows);
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    end = first + 1;
    while (end < sorted.size() && keys.Equal(sorted[first], sorted[end])) ++end;
    merging.Add(sorted.subspan(first, end - first), use == Use::kHigherLevel);
  }
  return std::move(merging).Finish(use == Use::kQuery ? wanted_ : fields_.size());
}

}  // namespace lochan::paimon

#include "table/paimon/read/row_views.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "table/scan/mapped_file.h"
#include "table/scan/plan_rows.h"

namespace lochan::paimon {
namespace {

const Field& KindNameField() {
  static const Field field{"rowkind", {.nullable = false}};
  return field;
}

// Puts the names of the row kinds at `place`. With a key, the kinds are the batch's last column.
std::shared_ptr<arrow::RecordBatch> WithKindNames(std::shared_ptr<arrow::RecordBatch> rows, bool has_key,
                                                  int place) {
  const int last = rows->num_columns() - 1;
  arrow::StringBuilder names;
  for (std::int64_t row = 0; row < rows->num_rows(); ++row)
    Check(names.Append(
        kRowKindNames.at(has_key ? rows->column_data(last)->GetValues<std::int8_t>(1)[row] : kInsertRow)));
  if (has_key) rows = Unwrap(rows->RemoveColumn(last));
  return Unwrap(rows->AddColumn(place, KindNameField().name, Unwrap(names.Finish())));
}

class RowViewPlan final : public ScanPlan {
 public:
  RowViewPlan(const PaimonTable& table, const std::vector<int>& sources)
      : has_key_(table.layout().has_key()), sources_(sources), plan_(table.Plan({})) {}

  std::size_t file_count() const override { return plan_->file_count(); }
  const FileInfo& file(std::size_t index) const override { return plan_->file(index); }
  std::optional<std::size_t> partition_count() const override { return plan_->partition_count(); }
  std::optional<std::int64_t> estimated_rows() const override { return plan_->estimated_rows(); }
  bool follows(std::size_t index) const override { return plan_->follows(index); }

  Opener Project(std::vector<int> columns) const override {
    for (int& column : columns) column = sources_[column];
    if (sources_[0] != PaimonTable::kRowKindColumn) return plan_->Project(std::move(columns));

    // The kinds are asked for even if they are not wanted, since they decide which rows there are.
    const auto place =
        static_cast<int>(std::ranges::find(columns, PaimonTable::kRowKindColumn) - columns.begin());
    const bool is_wanted = std::erase(columns, PaimonTable::kRowKindColumn) > 0;
    if (has_key_) columns.push_back(PaimonTable::kRowKindColumn);
    const auto convert = [has_key = has_key_, place, is_wanted](const FileReader& file, std::size_t piece) {
      return RowsFrom([=, rows = std::shared_ptr(file.Load(piece))] {
        std::shared_ptr<arrow::RecordBatch> batch = rows->Next();
        if (batch) batch = WithKindNames(batch, has_key, place);
        return batch && !is_wanted ? Unwrap(batch->RemoveColumn(place)) : batch;
      });
    };
    return [open = plan_->Project(std::move(columns)), convert](std::size_t index) {
      return std::make_unique<MappedFile>(open(index), convert);
    };
  }

 private:
  const bool has_key_;
  const std::vector<int>& sources_;
  const std::unique_ptr<ScanPlan> plan_;
};

class RowView final : public Table {
 public:
  RowView(std::shared_ptr<const PaimonTable> table, TableName name)
      : table_(std::move(table)), sources_(AllColumns(table_->schema())) {
    definition_.name = std::move(name);
    definition_.schema.fields = table_->schema().fields;
    for (Field& field : definition_.schema.fields) field.type.nullable = true;
  }

  void Insert(std::size_t place, Field field, int source) {
    std::vector<Field>& fields = definition_.schema.fields;
    const auto at = static_cast<std::ptrdiff_t>(std::min(place, fields.size()));
    fields.insert(fields.begin() + at, std::move(field));
    sources_.insert(sources_.begin() + at, source);
  }

  const TableDefinition& definition() const override { return definition_; }
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& /*filter*/) const override {
    return std::make_unique<RowViewPlan>(*table_, sources_);
  }

 private:
  const std::shared_ptr<const PaimonTable> table_;
  TableDefinition definition_;
  std::vector<int> sources_;  // For each column, what to ask of the table's plan.
};

}  // namespace

std::shared_ptr<const Table> OpenAuditLog(std::shared_ptr<const PaimonTable> table, TableName name) {
  if (const std::shared_ptr<const PaimonTable> fallback = table->Fallback();
      fallback && fallback->layout().has_key() != table->layout().has_key())
    Fail(ErrorCode::kUnsupported,
         "Only one of {} and its fallback branch has a primary key. Read the branch's $audit_log by itself.",
         table->name());
  auto view = std::make_shared<RowView>(std::move(table), std::move(name));
  view->Insert(0, KindNameField(), PaimonTable::kRowKindColumn);
  return view;
}

std::shared_ptr<const Table> OpenRowTracking(std::shared_ptr<const PaimonTable> table, TableName name) {
  if (ForeignOption(table->schema().options, "row-tracking.enabled") != "true" || table->layout().has_key())
    Fail(ErrorCode::kInvalidArgument,
         "{} does not set 'row-tracking.enabled', so its rows have no ids. Query the table itself.",
         table->name());
  auto view = std::make_shared<RowView>(std::move(table), std::move(name));
  view->Insert(SIZE_MAX, RowIdField(), PaimonTable::kRowIdColumn);
  view->Insert(SIZE_MAX, RowVersionField(), PaimonTable::kRowVersionColumn);
  return view;
}

}  // namespace lochan::paimon

#include "sql/api/exact_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"
#include "base/format.h"
#include "table/scan/mapped_file.h"

namespace lochan {
namespace {

// Turns nanosecond instants into timestamps without a zone, at any depth. Returns whether it changed a type.
bool DropZonesOfNanoseconds(DataType& type) {
  bool dropped = type.kind == TypeKind::kTimestampLtz && type.stored_digits() == 9;
  if (dropped) type.kind = TypeKind::kTimestamp;
  for (Field& child : type.children) dropped = DropZonesOfNanoseconds(child.type) || dropped;
  return dropped;
}

// Output column i is the input column `sources[i]`, with the same bits under the type in `schema`.
struct Views {
  std::vector<int> sources;
  std::shared_ptr<arrow::Schema> schema;
};

class ViewedRows final : public RowSource {
 public:
  ViewedRows(std::unique_ptr<RowSource> rows, Views views)
      : rows_(std::move(rows)), views_(std::move(views)) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch) return nullptr;
    arrow::ArrayVector columns;
    for (int i = 0; i < views_.schema->num_fields(); ++i)
      columns.push_back(Unwrap(batch->column(views_.sources[i])->View(views_.schema->field(i)->type())));
    return arrow::RecordBatch::Make(views_.schema, batch->num_rows(), std::move(columns));
  }

 private:
  std::unique_ptr<RowSource> rows_;
  Views views_;
};

// A table with extra "twin" columns, each of which repeats one of the table's columns under another type.
class WithTwins final : public Table {
 public:
  explicit WithTwins(std::shared_ptr<const Table> table)
      : table_(std::move(table)), definition_(table_->definition()) {
    for (int i = 0; i < std::ssize(definition_.schema.fields); ++i) originals_.push_back(i);
  }

  const Field& AddTwin(int original, DataType type) {
    originals_.push_back(original);
    return definition_.schema.fields.emplace_back(Format("\x01{}", original), std::move(type));
  }

  const TableDefinition& definition() const override { return definition_; }
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override {
    return std::make_unique<TwinPlan>(*this, table_->Plan(filter));
  }

 private:
  class TwinPlan final : public ScanPlan {
   public:
    TwinPlan(const WithTwins& table, std::unique_ptr<ScanPlan> plan)
        : table_(table), plan_(std::move(plan)) {}

    std::size_t file_count() const override { return plan_->file_count(); }
    const FileInfo& file(std::size_t index) const override { return plan_->file(index); }
    std::optional<std::size_t> partition_count() const override { return std::nullopt; }
    std::optional<std::int64_t> estimated_rows() const override { return std::nullopt; }

    Opener Project(std::vector<int> columns) const override {
      std::vector<int> read;
      std::vector<Field> fields;
      Views views;
      for (const int column : columns) {
        const int original = table_.originals_[column];
        views.sources.push_back(static_cast<int>(std::ranges::find(read, original) - read.begin()));
        if (views.sources.back() == std::ssize(read)) read.push_back(original);
        fields.push_back(table_.definition_.schema.fields[column]);
      }
      views.schema = ToArrowSchema(fields);
      return [views, open = plan_->Project(std::move(read))](std::size_t index) {
        return std::make_unique<MappedFile>(open(index), [views](const FileReader& file, std::size_t piece) {
          return std::make_unique<ViewedRows>(file.Load(piece), views);
        });
      };
    }

   private:
    const WithTwins& table_;
    std::unique_ptr<ScanPlan> plan_;
  };

  std::shared_ptr<const Table> table_;
  TableDefinition definition_;
  std::vector<int> originals_;
};

}  // namespace

std::unique_ptr<RowSource> ReadExactRows(QueryEngine& engine, std::shared_ptr<const Table> table,
                                         const std::vector<int>& columns, std::string_view condition) {
  std::shared_ptr<WithTwins> twins;
  std::vector<Field> wanted;
  std::vector<Field> selected;
  Views views;
  for (const int column : columns) {
    views.sources.push_back(static_cast<int>(wanted.size()));
    Field field = wanted.emplace_back(table->definition().schema.fields[column]);
    if (DropZonesOfNanoseconds(field.type)) {
      if (!twins) twins = std::make_shared<WithTwins>(table);
      field = twins->AddTwin(column, field.type);
    }
    selected.push_back(std::move(field));
  }
  if (!twins) return engine.ReadWhere(std::move(table), wanted, condition);
  views.schema = ToArrowSchema(wanted);
  return std::make_unique<ViewedRows>(engine.ReadWhere(std::move(twins), selected, condition),
                                      std::move(views));
}

}  // namespace lochan

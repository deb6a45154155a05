#include "sql/table_rows.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "schema/find_field.h"
#include "schema/value_text.h"
#include "table/partition_spec.h"

namespace lochan {
namespace {

class TableRows final : public RowSource {
 public:
  TableRows(std::unique_ptr<RowSource> query, const std::vector<Field>& fields, std::vector<int> targets,
            Constants constants)
      : query_(std::move(query)),
        fields_(fields),
        schema_(ToArrowSchema(fields)),
        targets_(std::move(targets)),
        constants_(std::move(constants)) {
    for (int i = 0; i < std::ssize(fields); ++i) constants_.try_emplace(i, DefaultOf(fields[i]));
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = query_->Next();
    if (!batch) return nullptr;
    arrow::ArrayVector columns(fields_.size());
    for (int i = 0; i < batch->num_columns(); ++i) columns[targets_[i]] = batch->column(i);
    for (int i = 0; i < std::ssize(columns); ++i) {
      if (!columns[i]) columns[i] = RepeatValue(fields_[i].type, constants_[i], batch->num_rows());
    }
    return arrow::RecordBatch::Make(schema_, batch->num_rows(), std::move(columns));
  }

 private:
  std::unique_ptr<RowSource> query_;
  const std::vector<Field>& fields_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int> targets_;
  Constants constants_;
};

}  // namespace

Constants ConstantsOf(const WritableTable& table, const PartitionPattern& values) {
  Constants constants;
  for (std::size_t level = 0; level < values.size(); ++level) {
    if (const std::optional<Value>& value = values[level]) constants[table.key_columns()[level]] = *value;
  }
  return constants;
}

std::vector<int> ColumnsNamed(const WritableTable& table, const std::vector<std::string>& names,
                              const Constants& constants) {
  const std::vector<Field>& fields = table.schema().fields;
  std::vector<int> columns;
  for (const std::string& name : names) {
    const int column = RequireField(fields, name, table.name());
    if (constants.contains(column) || std::ranges::contains(columns, column)) {
      Fail(ErrorCode::kInvalidArgument, "Column '{}' is given twice{}. Give it once.", fields[column].name,
           constants.contains(column) ? ", in PARTITION and with the rows" : "");
    }
    columns.push_back(column);
  }
  // Without a value for a key, rows would land in the null partition, and an overwrite would replace it.
  for (const int key : table.key_columns()) {
    if (!constants.contains(key) && !std::ranges::contains(columns, key) && !fields[key].default_value) {
      Fail(ErrorCode::kInvalidArgument,
           "Nothing fills the partition key '{}' of {}. Give it a value, as a column or in an INSERT's "
           "PARTITION.",
           fields[key].name, table.name());
    }
  }
  return columns;
}

std::unique_ptr<RowSource> InTableShape(const WritableTable& table, std::unique_ptr<RowSource> rows,
                                        std::vector<int> targets, Constants constants) {
  return std::make_unique<TableRows>(std::move(rows), table.schema().fields, std::move(targets),
                                     std::move(constants));
}

WriteMode OverwriteMode(const WritableTable& table, const BoundSpec& spec, std::optional<bool> dynamic) {
  const bool names_none =
      std::ranges::all_of(spec.values, [](const std::optional<Value>& value) { return !value; });
  if (!dynamic)
    dynamic = table.options().Flag(option::kDynamicOverwrite) && (names_none || spec.has_bare_key);
  if (*dynamic && table.is_partitioned()) return {WriteMode::Kind::kDynamicOverwrite};
  spec.Prefix(table);  // It refuses values that are not a leading run.
  return {WriteMode::Kind::kOverwrite, spec.values};
}

}  // namespace lochan

#include "table/iceberg/write/data_writer.h"

#include <arrow/api.h>
#include <numeric>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "format/leaves.h"
#include "format/orc/orc_format.h"
#include "format/parquet/parquet_format.h"
#include "options/iceberg_options.h"
#include "storage/path.h"

namespace lochan::iceberg {
namespace {

std::vector<Field> FieldsOfFiles(const IcebergTable& table, DataWriter::Lineage lineage) {
  std::vector<Field> fields = table.schema().fields;
  if (lineage == DataWriter::Lineage::kCarried)
    std::ranges::move(LineageColumns(), std::back_inserter(fields));
  return fields;
}

// Only the manifests say what is in a directory. So its name need not hold the value exactly, and has no
// character that some engine would take for an escape or a wildcard.
std::string PlainName(std::string text) {
  constexpr std::size_t kLongest = 100;
  text.resize(std::min(text.size(), kLongest));
  std::ranges::replace_if(
      text, [](char c) { return !IsLetter(c) && !IsDigit(c) && c != '-' && c != '.'; }, '_');
  return text;
}

}  // namespace

FileRules RulesOfNewFiles(const IcebergTable& table, const std::string& format, std::vector<Field> fields) {
  const Options& properties = table.options();
  const bool is_orc = format == "orc";
  Options options;
  options.Set(option::kCompression.key, properties.Text(is_orc ? option::kOrcCodec : option::kParquetCodec));
  options.Set(option::kZstdLevel.key, std::to_string(properties.Number(option::kParquetLevel)));
  options.Set(option::kWriteBufferSize.key, std::to_string(properties.Number(option::kWriteBufferSize)));
  if (!is_orc)
    options.Set(option::kBlockSize.key,
                std::to_string(std::max(properties.Number(option::kRowGroupBytes), option::kBlockSize.min)));
  std::shared_ptr<const FileFormat> writer;
  if (is_orc) {
    writer = std::make_shared<OrcFormat>(options, OrcFormat::Reader::kIceberg);
  } else {
    writer = std::make_shared<ParquetFormat>(options, ParquetFormat::Schema::kIceberg);
  }
  FileRules rules = FileRules::From(std::move(writer), std::move(fields), properties);
  rules.target_size = std::clamp(properties.Number(option::kTargetBytes), option::kTargetFileSize.min,
                                 option::kTargetFileSize.max);
  return rules;
}

std::string DataDirectoryOf(const IcebergTable& table) {
  const Options& properties = table.options();
  return properties.Has(option::kDataPath) ? NormalizeLocation(properties.Text(option::kDataPath))
                                           : JoinPath(table.location(), "data");
}

std::string DirectoryFor(const IcebergTable& table, const PartitionSpec& spec, const Partition& partition) {
  std::string directory = DataDirectoryOf(table);
  if (table.options().Flag(option::kHashedPaths)) {
    const std::uint64_t bits = RandomBits();
    directory += Format("/{:04b}/{:04b}/{:04b}", bits & 15, bits >> 4 & 15, bits >> 8 & 15);
    if (!table.options().Flag(option::kPartitionedPaths)) return directory;
  }
  for (std::size_t i = 0; i < spec.fields.size(); ++i) {
    const std::string name = PlainName(spec.fields[i].name);
    directory += Format("/{}{}={}", IsHiddenName(name) ? "p" : "", name,
                        IsNull(partition[i]) ? "null" : PlainName(spec.fields[i].Spell(partition[i])));
  }
  return directory;
}

void CheckCanStoreRows(const IcebergTable& table) {
  for (const Field& column : table.schema().fields) {
    RefuseOpaque(column, table.name(), "Write the table with another engine, or drop that column.");
    if (std::ranges::none_of(LeavesOf({column}), [](const Field& leaf) {
          return leaf.type.flavor == DataType::Flavor::kUnknown;
        }))
      continue;
    Fail(ErrorCode::kUnsupported,
         "Column '{}' of {} has the Iceberg type unknown, which lochan cannot write. Give it a type with "
         "ALTER COLUMN.",
         column.name, table.name());
  }
  if (table.options().Text(option::kWriteFormat) == "avro") {
    Fail(ErrorCode::kUnsupported,
         "{0} asks for Avro data files, which lochan only reads. Set '{1}' to 'parquet' on the table, or "
         "with SET for this session.",
         table.name(), option::kWriteFormat.key);
  }
  for (const auto& [key, value] : table.options().values()) {
    if ((key.starts_with("write.parquet.bloom-filter-enabled.") && value == "true") ||
        (key == "write.orc.bloom.filter.columns" && !value.empty()))
      table.context().Warn(
          Format("{} sets '{}', but lochan writes no Bloom filters. Queries give the same rows without them.",
                 table.name(), key));
  }
}

PartitionColumnsOf::PartitionColumnsOf(const IcebergTable& table) : spec_(table.spec()) {
  for (const PartitionField& field : spec_.fields)
    sources_.emplace_back(table.schema().fields, field.source_id, field.transform);
}

arrow::ArrayVector PartitionColumnsOf::operator()(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector columns;
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const SourceOfTerm& source = sources_[i];
    columns.push_back(source.column >= 0 ? source.ValuesIn(rows.column(source.column))
                                         : RepeatValue(spec_.fields[i].type, {}, rows.num_rows()));
  }
  return columns;
}

DataWriter::DataWriter(const IcebergTable& table, JobFiles& files, Lineage lineage, RowOrder order)
    : table_(table),
      metrics_(table.schema().fields, table.options()),
      partition_columns_(table),
      rules_(
          RulesOfNewFiles(table, table.options().Text(option::kWriteFormat), FieldsOfFiles(table, lineage))),
      wide_fields_(rules_.fields),
      order_(std::move(order)) {
  CheckCanStoreRows(table);
  FanoutWriter::Settings settings{rules_,
                                  {},
                                  std::vector<int>(wide_fields_.size()),
                                  table.WriteMemory(),
                                  table.Width(option::kStageThreads)};
  std::ranges::iota(settings.data_columns, 0);
  settings.files.new_observer = [this] { return metrics_.NewObserver(); };
  const auto add_column = [&](const DataType& type) {
    DataType nullable = type;
    nullable.nullable = true;
    return wide_fields_.emplace_back(Format("_lochan_key_{}", wide_fields_.size()), std::move(nullable)).name;
  };
  for (const PartitionField& field : table.spec().fields) {
    settings.key_columns.push_back(static_cast<int>(wide_fields_.size()));
    order_.groups.push_back(add_column(field.type));
  }
  if (order_.keys.empty() && !table.schema().sort_order.empty()) {
    sort_order_id_ = table.metadata().document->value("default-sort-order-id", 0);
    for (const KeyTerm& term : table.schema().sort_order) {
      const SourceOfTerm& source =
          sort_sources_.emplace_back(table.schema().fields, term.source_id, Transform::Parse(term.transform));
      order_.keys.push_back({add_column(source.transform.ResultType(source.type)),
                             Format("{} NULLS {}", term.is_descending ? "DESC" : "ASC",
                                    term.has_nulls_first ? "FIRST" : "LAST")});
    }
  }
  wide_schema_ = ToArrowSchema(wide_fields_);
  if (!order_.keys.empty()) unsorted_ = std::make_shared<Spool>(wide_fields_);

  const auto place = [this, &files](const std::vector<Partition>& partitions) {
    std::vector<RollingWriter::NewFile> makers;
    for (const Partition& partition : partitions) {
      makers.emplace_back(
          [this, &files, values = partitions_.emplace_back(partition)](std::size_t /*index*/) {
            return files.Open(DirectoryFor(table_, table_.spec(), values), rules_.format->suffix());
          });
    }
    return makers;
  };
  fanout_.emplace(std::move(settings), place, table.context());
}

void DataWriter::Write(const arrow::RecordBatch& rows) {
  if (rows.num_rows() == 0) return;
  arrow::ArrayVector columns = rows.columns();
  std::ranges::move(partition_columns_(rows), std::back_inserter(columns));
  for (const SourceOfTerm& source : sort_sources_)
    columns.push_back(source.ValuesIn(rows.column(source.column)));
  const std::shared_ptr<arrow::RecordBatch> wide =
      arrow::RecordBatch::Make(wide_schema_, rows.num_rows(), std::move(columns));
  if (unsorted_) {
    unsorted_->Add(wide);
  } else {
    fanout_->Write(*wide);
  }
}

void DataWriter::WriteAll(RowSource& rows) {
  std::int64_t count = 0;
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) {
    Write(*batch);
    table_.context().Progress("copying rows", count += batch->num_rows(), 0);
  }
}

std::vector<Entry> DataWriter::Finish() {
  if (unsorted_ && unsorted_->row_count() > 0) {
    const std::unique_ptr<RowSource> sorted =
        table_.services().sort(TableOfSpool(table_.definition().name, unsorted_), order_);
    while (const std::shared_ptr<arrow::RecordBatch> batch = sorted->Next()) fanout_->Write(*batch);
  }
  fanout_->Finish();
  std::vector<Entry> entries;
  for (const auto& [partition, files] : std::views::zip(partitions_, fanout_->files())) {
    for (const WrittenFile& file : files) {
      entries.push_back({{{table_.located().Record(file.staged.path), table_.metadata().default_spec_id,
                           partition, kInherited}},
                         {.format = std::string(rules_.format->name()),
                          .rows = file.rows,
                          .size = file.staged.size,
                          .metrics = metrics_.MetricsOf(*file.observer),
                          .sort_order_id = sort_order_id_}});
    }
  }
  return entries;
}

}  // namespace lochan::iceberg

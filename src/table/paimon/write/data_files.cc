#include "table/paimon/write/data_files.h"

#include <arrow/api.h>

#include <arrow/util/byte_size.h>
#include <algorithm>
#include <set>
#include <utility>

#include "base/arrow_status.h"
#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/orc/orc_format.h"
#include "format/parquet/parquet_format.h"
#include "options/paimon_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/paimon/metadata/binary_row.h"

namespace lochan::paimon {
namespace {

constexpr std::int32_t kKeyIdOffset = INT32_MAX / 2;

// Gathers what a manifest entry says of one file. With a primary key, the file's columns start with the key,
// the sequence number and the row kind.
struct FileSummary final : FileObserver {
  explicit FileSummary(int key_count) : key_count(key_count) {}

  void Add(const arrow::RecordBatch& rows) override {
    columns.resize(rows.num_columns());
    for (int i = 0; i < rows.num_columns(); ++i) columns[i].Add(*rows.column(i));
    if (key_count == 0) return;
    last_key.clear();
    for (int i = 0; i < key_count; ++i) {
      if (std::ssize(first_key) == i) first_key.push_back(ValueAt(*rows.column(i), 0));
      last_key.push_back(ValueAt(*rows.column(i), rows.num_rows() - 1));
    }
    const auto* kinds = rows.column_data(key_count + 1)->GetValues<std::int8_t>(1);
    deletes += std::count_if(kinds, kinds + rows.num_rows(), Retracts);
  }

  int key_count;
  std::vector<ColumnStats> columns;
  std::vector<Value> first_key;
  std::vector<Value> last_key;
  std::int64_t deletes = 0;
};

FileRules RulesOf(const TableSchema& schema, const Layout& layout, Options options) {
  const std::string format = options.Text(option::kFileFormat);
  if (format != "parquet" && format != "orc" && format != "avro") {
    Fail(ErrorCode::kUnsupported,
         "lochan writes a Paimon table's files as parquet, orc or avro, not {}. Change '{}'.", format,
         option::kFileFormat.key);
  }
  if (!options.Has(option::kCompression)) options.Set(option::kCompression.key, "zstd");
  if (layout.has_key() && !options.Has(option::kTargetFileSize))
    options.Set(option::kTargetFileSize.key, "128 mb");
  std::vector<Field> fields;
  for (const Field& key : layout.key_fields)
    fields.push_back({"_KEY_" + key.name, key.type, "", kKeyIdOffset + key.id});
  if (layout.has_key()) fields.insert(fields.end(), {SequenceNumberField(), RowKindField()});
  std::ranges::copy(schema.fields, std::back_inserter(fields));
  std::shared_ptr<const FileFormat> writer = FileFormat::From(options);
  if (format == "parquet") writer = std::make_shared<ParquetFormat>(options, ParquetFormat::Schema::kExact);
  if (format == "orc") writer = std::make_shared<OrcFormat>(options, OrcFormat::Reader::kPaimon);
  FileRules rules = FileRules::From(std::move(writer), std::move(fields), options);
  rules.new_observer = [keys = static_cast<int>(layout.key_fields.size())] {
    return std::make_shared<FileSummary>(keys);
  };
  return rules;
}

std::vector<StatsMode> ModesOf(const TableSchema& schema, const Options& options) {
  std::vector<StatsMode> modes;
  for (const Field& field : schema.fields) {
    const Options own = options.OfColumn(field.name);
    modes.push_back(StatsMode::Parse(own.Has(option::kColumnStatsMode) ? own.Text(option::kColumnStatsMode)
                                                                       : options.Text(option::kStatsMode)));
  }
  return modes;
}

std::string ChangelogPrefix(const Options& options) {
  return FilePrefix(
      Options(Options::Map{{std::string(option::kFilePrefix.key), options.Text(option::kChangelogPrefix)}}));
}

}  // namespace

DataFiles::DataFiles(const PaimonTable& table, Job& job, const std::string& shared_job)
    : table_(table),
      rules_(RulesOf(table.schema(), table.layout(), table.options())),
      schema_(ToArrowSchema(rules_.fields)),
      modes_(ModesOf(table.schema(), table.options())),
      job_(job),
      files_(table, job, shared_job, FilePrefix(table.options())),
      changelog_(table, job, shared_job, ChangelogPrefix(table.options())),
      indexes_(table, job, "", "index-") {}

std::vector<StagedFile> DataFiles::Staged() const {
  std::vector<StagedFile> staged = files_.staged();
  std::ranges::copy(changelog_.staged(), std::back_inserter(staged));
  return staged;
}

void DataFiles::DiscardStaged(const Error& failure) const {
  try {
    changelog_.DiscardStaged(failure);
  } catch (const Error& with_others) {
    files_.DiscardStaged(with_others);
  }
}

Entry DataFiles::Copy(const Entry& file) {
  const std::string directory = table_.layout().BucketPath(file.bucket);
  const std::string path =
      files_.NewPath(directory, file.name.substr(std::min(file.name.find('.'), file.name.size())));
  job_.AwaitFirstHeartbeat();
  CopyFile(*table_.storage(), {table_.layout().PathOf(file), file.size}, path, directory);
  Entry copy = file;
  copy.name = FileNameOf(path);
  copy.external_path.reset();
  copy.extra_files.clear();  // They are indexes, which readers can do without.
  return copy;
}

void DataFiles::Validate(const TableSchema& schema, const Layout& layout) {
  const FileRules rules = RulesOf(schema, layout, schema.options);
  rules.format->CheckFields(rules.fields);
  ModesOf(schema, schema.options);
  FilePrefix(schema.options);
  ChangelogPrefix(schema.options);
}

RollingWriter::NewFile DataFiles::In(const Bucket& bucket, Content content) {
  return [this, content, directory = table_.layout().BucketPath(bucket)](std::size_t /*index*/) {
    return (content == Content::kData ? files_ : changelog_).Open(directory, rules_.format->suffix());
  };
}

std::shared_ptr<arrow::RecordBatch> DataFiles::WithKeys(const arrow::RecordBatch& rows) const {
  const arrow::ArrayVector& given = rows.columns();
  arrow::ArrayVector columns;
  for (const int column : table_.layout().key_columns) columns.push_back(given[column]);
  columns.insert(columns.end(), given.end() - 2, given.end());
  columns.insert(columns.end(), given.begin(), given.end() - 2);
  return arrow::RecordBatch::Make(schema_, rows.num_rows(), std::move(columns));
}

std::vector<Entry> DataFiles::Describe(const Bucket& bucket, const std::vector<WrittenFile>& files,
                                       std::int64_t first_sequence) const {
  const std::vector<Field>& keys = table_.layout().key_fields;
  const std::vector<Field>& fields = table_.schema().fields;
  std::vector<Entry> entries;
  for (const WrittenFile& file : files) {
    const auto& summary = static_cast<const FileSummary&>(*file.observer);
    const std::span columns = summary.columns;
    const auto sequence = [&](const Value& stored) { return std::get<std::int64_t>(stored); };
    entries.push_back(
        {.bucket = bucket,
         .total_buckets = table_.layout().buckets,
         .name = std::string(FileNameOf(file.staged.path)),
         .size = file.staged.size,
         .rows = file.rows,
         .min_key = EncodeRow(keys, summary.first_key),
         .max_key = EncodeRow(keys, summary.last_key),
         .key_stats = EncodeStats(keys, columns),
         .value_stats = EncodeStats(fields, columns.last(fields.size()), modes_),
         .min_sequence = keys.empty() ? first_sequence : sequence(columns[keys.size()].min()),
         .max_sequence = keys.empty() ? first_sequence + file.rows - 1 : sequence(columns[keys.size()].max()),
         .schema_id = table_.stored_schema().id,
         .creation_millis = NowMillis(),
         .delete_rows = summary.deletes,
         .source = 0});
    first_sequence += file.rows;
  }
  return entries;
}

void DataFiles::DeleteAll() {
  for (JobFiles* files : {&files_, &changelog_, &indexes_})
    files->DeleteAllBut([](std::string_view /*name*/) { return false; });
}

void DataFiles::DeleteDataBut(const std::vector<Entry>& kept) {
  std::set<std::string_view> names;
  for (const Entry& entry : kept) names.insert(entry.name);
  files_.DeleteAllBut([&](std::string_view name) { return names.contains(name); });
}

void DataFiles::DeleteIndexesBut(const std::vector<IndexFile>& kept) {
  std::set<std::string_view> names;
  for (const IndexFile& file : kept) names.insert(file.name);
  indexes_.DeleteAllBut([&](std::string_view name) { return names.contains(name); });
}

RunWriter::RunWriter(const PaimonTable& table, DataFiles& output, Bucket bucket, DataFiles::Content content)
    : table_(table),
      output_(output),
      bucket_(std::move(bucket)),
      writer_(output.rules(), output.In(bucket_, content)),
      groups_(std::min(output.rules().format->block_size(), table.WriteMemory() / 8 / CoreCount()),
              [this](std::vector<RowRange> group, std::int64_t bytes) {
                const std::shared_ptr<arrow::RecordBatch> rows = Gather(group);
                group.clear();
                writer_.Write(table_.layout().has_key() ? output_.WithKeys(*rows) : rows, bytes);
              }) {}

void RunWriter::Add(const std::shared_ptr<arrow::RecordBatch>& rows) {
  table_.context().ThrowIfCancelled();
  groups_.Add(AllRowsOf(rows), Unwrap(arrow::util::ReferencedBufferSize(*rows)));
}

void RunWriter::AddAll(RowSource& rows) {
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) Add(batch);
}

std::vector<Entry> RunWriter::Finish(std::int64_t first_sequence) {
  groups_.Flush();
  writer_.Finish();
  return output_.Describe(bucket_, writer_.files(), first_sequence);
}

IndexFile StoreIndex(const Layout& layout, JobFiles& output, IndexFile file, std::string_view bytes) {
  const std::unique_ptr<StagedOutput> out = output.Open(layout.IndexDirectory(file.bucket), "");
  out->Write(bytes);
  file.name = FileNameOf(out->Finish().path);
  file.size = std::ssize(bytes);
  return file;
}

std::string ReadIndex(const PaimonTable& table, const IndexFile& file) {
  const std::string path = table.layout().PathOf(file);
  std::optional<std::string> bytes = table.storage()->ReadAll(path);
  if (!bytes) {
    Fail(ErrorCode::kNotFound,
         "Cannot read {}: the table names it, but it does not exist. If its snapshot expired meanwhile, run "
         "the statement again.",
         path);
  }
  if (std::ssize(*bytes) != file.size) {
    Fail(ErrorCode::kCorrupt, "{} has {} bytes, but its manifest says {}. Restore it from a backup.", path,
         bytes->size(), file.size);
  }
  return std::move(*bytes);
}

}  // namespace lochan::paimon

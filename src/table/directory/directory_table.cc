#include "table/directory/directory_table.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "format/leaves.h"
#include "format/stored_type.h"
#include "format/text/line_format.h"
#include "options/hive_options.h"
#include "options/option_list.h"
#include "table/directory/adopt/find_dialect.h"
#include "table/write/marker_rule.h"
#include "table/write/rolling_writer.h"

namespace lochan {
namespace {

void ValidateKeys(const TableSchema& schema) {
  const std::vector<Field> keys = schema.PartitionFields();
  CheckDistinctNames(keys);
  for (const Field& key : keys) {
    if (key.type.is_nested() || key.type.is_bytes()) {
      Fail(ErrorCode::kUnsupported,
           "Column '{}' is {}, which a directory name cannot hold. Partition by another column.", key.name,
           key.type.ToString());
    }
    if (IsHiddenName(key.name) && !schema.options.Flag(option::kValueOnlyPaths)) {
      Fail(ErrorCode::kInvalidArgument,
           "The partition key '{}' would make directories that most tools take for hidden ones. Drop its "
           "first character, also from the names of any that exist.",
           key.name);
    }
  }
  if (keys.size() == schema.fields.size()) {
    Fail(ErrorCode::kInvalidArgument,
         "Every column is a partition key, so the files would hold nothing. Add a data column.");
  }
}

void CheckOptionsSuitFormat(const Options& options) {
  const std::string format = options.Text(option::kFileFormat);
  for (const auto& [key, value] : options.values()) {
    const OptionInfo& option = FindOption(key);
    if (IsPaimonOption(option) || (&option == &option::kFileFormat && format == "avro")) {
      Fail(ErrorCode::kUnsupported,
           "'{}' = {} is for Paimon tables. Leave it out, or leave out USING to make one.", key,
           Excerpt(value));
    }
    const std::string_view owner = option.key.substr(0, option.key.find('.'));
    if (owner != format && std::ranges::contains(Split(option::kFileFormat.choices, ' '), owner) &&
        !(&option == &option::kDateOrder && format == "json")) {
      Fail(ErrorCode::kInvalidArgument, "Option '{}' is for {} tables, and this one is {}. Leave it out.",
           key, owner, format);
    }
  }
}

// Adds what the definition's types do not say: a time's unit, and that of a duration.
TableDefinition WithUnits(TableDefinition table) {
  const Dialect dialect = Dialect::From(table.schema.options);
  for (Field& column : table.schema.fields) {
    std::vector<Field> one = {column};
    ForEachLeaf(one, [&](const std::string& path, DataType& type) {
      if (type.kind == TypeKind::kTime && type.precision > 3 && table.schema.TimeDigitsOf(column) > 3)
        type.flavor = DataType::Flavor::kMicroseconds;
      if (type.kind != TypeKind::kBigInt || !dialect.StoredAs(path).starts_with("duration")) return;
      if (const std::shared_ptr<arrow::DataType> stored = StoredTypeNamed(dialect.StoredAs(path))) {
        type.flavor = DataType::Flavor::kDuration;
        type.precision = 3 * static_cast<int>(static_cast<const arrow::DurationType&>(*stored).unit());
      }
    });
    column = std::move(one[0]);
  }
  return table;
}

void ValidateNaming(const Options& options) {
  FilePrefix(options);
  const std::string default_name = options.Text(option::kDefaultPartitionName);
  if (Trim(default_name).empty() || default_name.starts_with('.') || default_name == "_lochan") {
    Fail(ErrorCode::kInvalidArgument, "Option '{}' cannot be {}. Choose a plain directory name.",
         option::kDefaultPartitionName.key, Excerpt(default_name));
  }
}

}  // namespace

DirectoryTable::DirectoryTable(TableDefinition definition, TableServices services,
                               std::shared_ptr<PartitionRegistry> registry, Watchers watchers)
    : WritableTable(WithUnits(std::move(definition)), std::move(services)),
      format_(FileFormat::From(options())),
      registry_(std::move(registry)),
      watchers_(std::move(watchers)) {
  // A later release may have stored an option that changes what the files mean.
  for (const auto& [key, value] : schema().options.values()) FindOption(key);
  ValidateNaming(options());
  for (int column = 0; column < std::ssize(schema().fields); ++column) {
    if (!std::ranges::contains(key_columns(), column)) data_columns_.push_back(column);
  }
}

void DirectoryTable::Validate(const TableSchema& schema, const Context& context) {
  CheckDistinctNames(schema.fields);
  ValidateKeys(schema);
  const DirectoryTable table({.schema = schema}, {});
  table.format()->CheckFields(table.DataFields());
  CheckOptionsSuitFormat(schema.options);
  if (table.format()->name() == "csv" && !schema.options.Has(option::kCsvQuote) &&
      CharacterOf(schema.options, option::kCsvDelimiter) == '\x01') {
    context.Warn(
        "Hive's text files have no quoting, and \\N for null. To read such files, set 'csv.quote-character' "
        "= '\\u0000' and 'csv.null-literal' = '\\N'.");
  }
  // Another engine that shares the table may support the action. So this only warns, and lochan refuses when
  // it comes to mark a partition.
  try {
    CheckMarkDoneAction(schema.options);
  } catch (const Error& error) {
    context.Warn(error.what());
  }
}

const Dialect& DirectoryTable::dialect() const {
  const std::scoped_lock lock(dialect_mutex_);
  if (dialect_) return *dialect_;
  // OpenDirectory() sets kLegacyParquet for every table that Hive reads, so that option is a sign of other
  // tools too.
  const bool is_shared = definition().external || options().Has(option::kLegacyParquet);
  if (!is_shared || services().create || options().Has(option::kDialect))
    return dialect_.emplace(Dialect::From(options()));
  const std::vector<FileInfo> files = ListSomeFiles(*this);
  if (const std::string zone = FindPartitionTimeZone(*this, files); !zone.empty())
    RefuseUnknownPartitionTimeZone(*this, zone);
  Dialect found = FindDialect(*this, files).value_or(Dialect());
  // Without a stored dialect, a read gives each file's durations in that file's own unit.
  for (const auto& [path, stored] : found.leaves) {
    if (!stored.varies || !stored.name.starts_with("duration")) continue;
    Fail(ErrorCode::kUnsupported,
         "The files in {} have the durations of column '{}' in several units, and the table does not say "
         "which its numbers mean. Drop it, which keeps the files, and adopt the directory again.",
         location(), path);
  }
  return dialect_.emplace(std::move(found));
}

std::vector<Field> DirectoryTable::DataFields() const {
  std::vector<Field> fields;
  fields.reserve(data_columns_.size());
  for (const int column : data_columns_) fields.push_back(schema().fields[column]);
  return fields;
}

std::shared_ptr<const DirectoryTable> OpenDirectory(TableDefinition table, TableServices services) {
  std::shared_ptr<PartitionRegistry> registry;
  if (table.schema.options.Flag(option::kManagedPartitions) && !table.schema.partition_keys.empty()) {
    registry = services.catalog.registry;
    if (!registry) {
      Fail(ErrorCode::kUnsupported,
           "{} sets '{}', but the filesystem catalog cannot manage partitions. Use a SQL catalog, such as "
           "--catalog sqlite:FILE, or leave the option out.",
           table.name.ToString(), option::kManagedPartitions.key);
    }
  }
  DirectoryTable::Watchers watchers;
  if (services.catalog.watcher) watchers.push_back(services.catalog.watcher);
  const Options options = table.schema.options.OverriddenBy(services.session);
  const std::string metastore = options.Text(option::kHiveSyncUrl);
  if (!metastore.empty()) watchers.push_back(services.sync_to_hive(metastore));
  if ((services.is_read_by_hive || !metastore.empty()) && !options.Has(option::kLegacyParquet))
    services.session.Set(option::kLegacyParquet.key, "true");
  return std::make_shared<DirectoryTable>(std::move(table), std::move(services), std::move(registry),
                                          std::move(watchers));
}

}  // namespace lochan

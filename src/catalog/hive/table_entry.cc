#include "catalog/hive/table_entry.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/process.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/hive/columns.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/file_layout.h"
#include "catalog/hive/locations.h"
#include "catalog/hive/metastore.h"
#include "options/history_options.h"
#include "options/iceberg_options.h"
#include "table/directory/kind.h"
#include "table/iceberg/kind.h"
#include "table/paimon/kind.h"

namespace lochan::hive {
namespace {

constexpr Classes kPaimonClasses = {"org.apache.paimon.hive.mapred.PaimonInputFormat",
                                    "org.apache.paimon.hive.mapred.PaimonOutputFormat",
                                    "org.apache.paimon.hive.PaimonSerDe"};
// Abstract classes, so that Hive fails to read it.
constexpr Classes kUnreadableClasses = {"org.apache.hadoop.mapred.FileInputFormat",
                                        "org.apache.hadoop.mapred.FileOutputFormat", kTextClasses.serde};

constexpr const char* kId = "lochan.id";
// The parameter with the location of an Iceberg table whose commits do not go through this metastore.
constexpr const char* kIcebergLocation = "lochan.iceberg-location";
constexpr const char* kPurge = "external.table.purge";

// Whether Hive's own DROP TABLE may delete an Iceberg table's files.
const char* PurgeFor(const TableSchema& schema) {
  return schema.options.Flag(option::kGarbageCollection) ? "TRUE" : "FALSE";
}

std::string Parameter(const Thrift& table, const char* key) {
  return table[table_field::kParameters].map()[key];
}
bool IsOn(const Thrift& table, const char* key) { return EqualsIgnoreCase(Parameter(table, key), "true"); }
bool IsAnyIceberg(const Thrift& table) {
  return IsIceberg(table) || !Parameter(table, kIcebergLocation).empty();
}

// Parquet and ORC files hold a time as milliseconds.
std::string_view TimeType(std::string_view format) {
  return format == "parquet" || format == "orc" ? "int" : "string";
}

std::string DirectoryOf(const Thrift& table) {
  std::string elsewhere = Parameter(table, IsPaimon(table) ? "paimon_location" : kIcebergLocation);
  if (!elsewhere.empty()) return elsewhere;
  // Spark reads its own tables at the serde's path.
  const std::string path =
      table[table_field::kStorage][storage_field::kSerde][serde_field::kParameters].map()["path"];
  const bool is_sparks = !path.empty() && !Parameter(table, "spark.sql.sources.provider").empty();
  return is_sparks ? path : table[table_field::kStorage][storage_field::kLocation].text();
}

TableDefinition Named(const Thrift& table) {
  const bool external = table[table_field::kType].text() == "EXTERNAL_TABLE" || IsOn(table, "EXTERNAL");
  return {.name = {table[table_field::kDatabase].text(), table[table_field::kName].text()},
          .id = IdOf(table),
          .external = (IsAnyIceberg(table) && !IsOn(table, kPurge)) || (external && !IsOn(table, kPurge))};
}

TableSchema DirectorySchemaOf(const Thrift& table) {
  const std::string format = FormatOf(table);
  TableSchema schema = SchemaOf(table, TimeType(format));
  schema.options = OptionsOf(table, format, schema.options);
  for (const Field& field : schema.fields) {
    if (format == "csv" && field.type.is_nested())
      Fail(ErrorCode::kUnsupported, "the nested column {} in delimited text", Excerpt(field.name));
  }
  return schema;
}

TableDefinition Read(const Thrift& table) {
  TableDefinition definition = Named(table);
  if (table[table_field::kType].text().ends_with("_VIEW"))
    Fail(ErrorCode::kUnsupported, "a view's query in place of files");
  if (IsOn(table, "transactional"))
    Fail(ErrorCode::kUnsupported, "'transactional' = 'true', so its rows depend on Hive's transactions");
  if (IsAnyIceberg(table)) {
    definition.schema.options.Set(option::kType.key, IcebergKind().traits().type);
  } else if (!IsPaimon(table)) {
    definition.schema = DirectorySchemaOf(table);
  }
  definition.schema.comment = Parameter(table, "comment");
  const std::string location = IsIceberg(table) ? Parameter(table, kMetadataLocation) : DirectoryOf(table);
  const std::optional<std::string> path = PathOf(location);
  // The message shows only the scheme, since the rest may hold credentials.
  if (!path) {
    if (location.contains(":/")) {
      Fail(ErrorCode::kUnsupported, "its files at {}:// or a malformed address",
           location.substr(0, location.find(':')));
    }
    Fail(ErrorCode::kUnsupported, "{}", IsIceberg(table) ? "no 'metadata_location'" : "no full location");
  }
  definition.location = *path;
  if (IsIceberg(table)) {
    definition.is_owned = true;
    definition.metadata_file = location;
    definition.location = PathOf(DirectoryOf(table)).value_or(std::string(ParentOf(ParentOf(*path))));
  }
  return definition;
}

void ChangePaimonEntry(const TableSchema& before, const TableSchema& after, Thrift& table) {
  std::vector<std::string> keys;
  for (const Thrift& key : table[table_field::kPartitionKeys].items())
    keys.push_back(key[column_field::kName].text());
  table.Edit(table_field::kStorage).Set(storage_field::kColumns, DataColumns(after, keys, "string"));
  TextMap parameters = table[table_field::kParameters].map();
  for (const auto& [key, value] : before.options.values()) parameters.erase(key);
  for (const auto& [key, value] : after.options.values()) parameters[key] = value;
  if (!after.primary_keys.empty()) parameters["primary-key"] = Join(after.primary_keys, ",");
  if (!after.partition_keys.empty()) parameters["partition"] = Join(after.partition_keys, ",");
  table.Set(table_field::kParameters, Thrift::Map(parameters));
}

// A column that stays as it is keeps Hive's spelling.
void ChangeDirectoryColumns(const TableDefinition& before, const TableDefinition& after, Thrift& table) {
  const auto columns_of = [](const TableSchema& schema) {
    return DataColumns(schema, schema.partition_keys, TimeType(schema.options.Text(option::kFileFormat)))
        .items();
  };
  const auto is_same = [](const Thrift& a, const Thrift& b) {
    return a[column_field::kName].text() == b[column_field::kName].text() &&
           a[column_field::kType].text() == b[column_field::kType].text();
  };
  const std::vector<Thrift> old = columns_of(before.schema);
  std::vector<Thrift> columns = columns_of(after.schema);
  const std::vector<Thrift>& stored = table[table_field::kStorage][storage_field::kColumns].items();
  if (std::ranges::equal(old, columns, is_same) && stored.size() == columns.size()) return;
  if (!Parameter(table, "spark.sql.sources.provider").empty()) {
    Fail(ErrorCode::kUnsupported,
         "Spark keeps its own list of the columns of {}, and would miss a change. Make it there.",
         after.name.ToString());
  }
  for (Thrift& column : columns) {
    const auto place =
        static_cast<std::size_t>(std::ranges::find_if(old, std::bind_front(is_same, column)) - old.begin());
    if (place < std::min(old.size(), stored.size())) column = stored[place];
  }
  table.Edit(table_field::kStorage).Set(storage_field::kColumns, Thrift::Structs(std::move(columns)));
}

}  // namespace

std::string IdOf(const Thrift& table) {
  const std::string id = Parameter(table, kId);
  return !id.empty() ? id
                     : Format("{}.{}.{}", table[table_field::kDatabase].text(),
                              table[table_field::kName].text(), table[table_field::kCreateTime].number());
}

std::string RevisionOf(const Thrift& table) { return Parameter(table, kRevision); }

std::optional<std::string> MetadataFileOf(const Thrift& table) {
  return IsIceberg(table) ? std::optional(Parameter(table, kMetadataLocation)) : std::nullopt;
}

bool IsPaimon(const Thrift& table) {
  return table[table_field::kStorage][storage_field::kInputFormat].text() == kPaimonClasses.input ||
         EqualsIgnoreCase(Parameter(table, "table_type"), "paimon");
}

bool IsIceberg(const Thrift& table) { return EqualsIgnoreCase(Parameter(table, "table_type"), "iceberg"); }

bool HasChangedSince(const TableDefinition& read, const TableDefinition& stored) {
  return !HasCopyOfColumns(read) && stored.schema.ToJson() != read.schema.ToJson();
}

bool PartitionsNeedNewColumns(const TableDefinition& before, const TableDefinition& after) {
  return after.schema.options.Number(option::kColumnsVersion) !=
         before.schema.options.Number(option::kColumnsVersion);
}

bool HasCopyOfColumns(const TableDefinition& table) { return &table.kind() == &PaimonKind(); }

bool RegistersDirectoryNames(const TableDefinition& table) { return &table.kind() == &PaimonKind(); }

TableDefinition DefinitionOf(const Thrift& table) {
  try {
    return Read(table);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    Fail(ErrorCode::kUnsupported,
         "lochan cannot use {}: it has {}. Use the engine that made it, or have that copy it to a plain "
         "Parquet table.",
         Named(table).name.ToString(), error.what());
  }
}

// A table that lochan cannot read still owns its files. It is reported as a registered Iceberg table, which
// lochan never changes.
std::optional<TableDefinition> OutlineOf(const Thrift& table) {
  const std::optional<std::string> path = PathOf(DirectoryOf(table));
  if (!path) return std::nullopt;
  TableDefinition outline = Named(table);
  try {
    outline = Read(table);
  } catch (const Error&) {
    outline.schema.options.Set(option::kType.key, IcebergKind().traits().type);
  }
  outline.location = *path;
  return outline;
}

Thrift NewEntry(const TableDefinition& table, std::string_view like) {
  TextMap parameters;
  if (table.external) parameters["EXTERNAL"] = "TRUE";
  std::string_view directory = table.location;
  Thrift storage;
  storage.Set(storage_field::kColumns, Thrift::Structs({}))
      .Set(storage_field::kBuckets, Thrift::I32(-1))
      .Set(storage_field::kBucketColumns, Thrift::Texts({}))
      .Set(storage_field::kSortColumns, Thrift::Structs({}))
      .Set(storage_field::kParameters, Thrift::Map({}))
      .Edit(storage_field::kSerde)
      .Set(serde_field::kParameters, Thrift::Map({}));

  bool has_keys = true;
  if (table.is_owned) {
    has_keys = false;
  } else if (&table.kind() == &IcebergKind()) {
    SetClasses(kUnreadableClasses, storage);
    parameters[kIcebergLocation] = LocationOf(table.location, like);
    if (directory.ends_with(".json") || directory.ends_with(".json.gz")) directory = ParentOf(directory);
  } else if (&table.kind() == &PaimonKind()) {
    SetClasses(kPaimonClasses, storage);
    parameters["table_type"] = "PAIMON";
    parameters["storage_handler"] = "org.apache.paimon.hive.PaimonStorageHandler";
    has_keys = table.schema.options.Flag(option::kManagedPartitions);
  } else {
    SetClasses(ClassesOf(table.schema.options.Text(option::kFileFormat)), storage);
  }
  storage.Set(storage_field::kLocation, Thrift::Text(LocationOf(directory, like)));

  Thrift entry;
  entry.Set(table_field::kName, Thrift::Text(Lower(table.name.table)))
      .Set(table_field::kDatabase, Thrift::Text(Lower(table.name.database)))
      .Set(table_field::kOwner, Thrift::Text(UserName()))
      .Set(table_field::kCreateTime, Thrift::I32(static_cast<std::int32_t>(NowMillis() / 1000)))
      .Set(table_field::kStorage, std::move(storage))
      .Set(table_field::kPartitionKeys, has_keys ? KeyColumns(table.schema) : Thrift::Structs({}))
      .Set(table_field::kParameters, Thrift::Map(parameters))
      .Set(table_field::kType, Thrift::Text(table.external ? "EXTERNAL_TABLE" : "MANAGED_TABLE"));
  ChangeEntry({}, table, entry);
  return entry;
}

void ChangeEntry(const TableDefinition& before, const TableDefinition& after, Thrift& table) {
  const TableSchema& schema = after.schema;
  if (after.is_owned && !before.is_owned) {
    PointEntryAt(after.metadata_file, schema, table);
    TextMap parameters = table[table_field::kParameters].map();
    // Spark would take the table for one of its own by this parameter.
    parameters.erase("spark.sql.sources.provider");
    parameters.erase(kIcebergLocation);
    parameters.erase(kPurge);
    parameters["EXTERNAL"] = "TRUE";
    if (!after.external) parameters[kPurge] = PurgeFor(schema);
    table.Set(table_field::kParameters, Thrift::Map(parameters))
        .Set(table_field::kType, Thrift::Text("EXTERNAL_TABLE"));
    SetClasses(kUnreadableClasses, table.Edit(table_field::kStorage));
    if (IsReadOnly(before))
      table.Edit(table_field::kStorage)
          .Set(storage_field::kLocation, Thrift::Text(LocationOf(after.location, DirectoryOf(table))));
  }
  if (HasCopyOfColumns(after) && !schema.fields.empty()) ChangePaimonEntry(before.schema, schema, table);
  const bool is_directory = &after.kind() == &DirectoryKind();
  if (is_directory) StoreOptions(before.schema.options, schema.options, table);
  if (is_directory) ChangeDirectoryColumns(before, after, table);
  TextMap parameters = table[table_field::kParameters].map();
  if (is_directory) StoreSchema(schema, parameters);
  if (schema.comment != before.schema.comment) parameters["comment"] = schema.comment;
  parameters[kId] = after.id;
  parameters[kRevision] = RandomUuid();
  table.Set(table_field::kParameters, Thrift::Map(parameters));
}

void PointEntryAt(const std::string& metadata_file, const TableSchema& schema, Thrift& table) {
  // A table that was migrated keeps its partition keys, which a metastore does not let change.
  std::vector<std::string> keys;
  for (const Thrift& key : table[table_field::kPartitionKeys].items())
    keys.push_back(key[column_field::kName].text());
  table.Edit(table_field::kStorage).Set(storage_field::kColumns, DataColumns(schema, keys, "string"));

  TextMap parameters = table[table_field::kParameters].map();
  // Iceberg's own catalog leaves these copies, which would now be stale.
  for (const char* key : {"numRows", "numFiles", "totalSize", "snapshot-count", "current-schema",
                          "current-snapshot-id", "current-snapshot-summary", "current-snapshot-timestamp-ms",
                          "default-partition-spec", "default-sort-order"})
    parameters.erase(key);
  if (parameters.contains(kMetadataLocation))
    parameters["previous_metadata_location"] = parameters[kMetadataLocation];
  parameters[kMetadataLocation] = metadata_file;
  parameters["table_type"] = "ICEBERG";
  if (parameters.contains(kPurge) && schema.options.Has(option::kGarbageCollection))
    parameters[kPurge] = PurgeFor(schema);
  table.Set(table_field::kParameters, Thrift::Map(parameters));
}

Thrift AsExternal(Thrift table) {
  TextMap parameters = table[table_field::kParameters].map();
  if (!Named(table).external) parameters[kPurge] = "TRUE";
  parameters["EXTERNAL"] = "TRUE";
  parameters.erase("TRANSLATED_TO_EXTERNAL");
  table.Set(table_field::kParameters, Thrift::Map(parameters))
      .Set(table_field::kType, Thrift::Text("EXTERNAL_TABLE"));
  return table;
}

}  // namespace lochan::hive

#include "table/iceberg/kind.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/iceberg_options.h"
#include "storage/path.h"
#include "table/files/listing_rule.h"
#include "table/iceberg/alter.h"
#include "table/iceberg/create.h"
#include "table/iceberg/maintain/existing_files.h"
#include "table/iceberg/maintain/procedures.h"
#include "table/iceberg/maintain/unused_files.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/metadata/properties.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/read/system_tables.h"
#include "table/job/job.h"
#include "table/lifecycle/creation.h"
#include "table/lifecycle/directory_claim.h"
#include "table/lifecycle/new_schema.h"

namespace lochan {
namespace {

using iceberg::IcebergTable;

const IcebergTable& AsIceberg(const WritableTable& table) { return static_cast<const IcebergTable&>(table); }

// The changes of columns are plain edits here. iceberg::UpdatesFor() refuses those that Iceberg does not
// allow.
class IcebergTables final : public TableKind {
 public:
  // The lock is not needed for safety, except in a Hive metastore. But writers that queue for it never run
  // out of Iceberg's few retries.
  IcebergTables()
      : TableKind({.name = "iceberg",
                   .type = "iceberg-table",
                   .a_table = "an Iceberg table",
                   .tables = "Iceberg tables",
                   .has_snapshots = true,
                   .evolves_in_place = true,
                   .needs_lock_on_any_store = true,
                   .may_lack_current_version = true}) {}

  Result Create(const TableHost& host, const NewTable& request, Options options) const override {
    return iceberg::Create(host, request, std::move(options));
  }

  void CreateAsDefined(const TableHost& host, TableDefinition table) const override {
    if (!table.external || !table.schema.fields.empty()) {
      Fail(ErrorCode::kUnsupported,
           "Paimon's REST protocol cannot make Iceberg tables. Register one with the option 'path', and no "
           "columns.");
    }
    EnterTable(host, table);
  }

  void SetProperty(Options& options, std::string_view key, std::string_view value) const override {
    iceberg::SetProperty(options, key, value);
  }
  Field NewColumn(const TableSchema& /*schema*/, Field column) const override {
    return iceberg::AsIcebergColumn(std::move(column));
  }
  TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options,
                     const Context& /*context*/) const override {
    return iceberg::Define(request, std::move(columns), std::move(options));
  }
  Result Migrate(const TableHost& host, const WritableTable& source,
                 const Properties& properties) const override {
    return iceberg::Migrate(host, source, properties);
  }
  Result TakeOver(const TableHost& host, TableDefinition table, const std::string& metadata_file,
                  const std::optional<TableDefinition>& before) const override {
    return iceberg::TakeOver(host, std::move(table), metadata_file, before);
  }

  std::string WhyReadOnly(const TableDefinition& table) const override {
    if (table.is_owned) return "";
    return Format(
        "{0} is an Iceberg table that is known here only by its location, so lochan can only query it: its "
        "own catalog would miss a commit. "
        "Connect to that catalog; or, if nothing else will write the table, take it over with CALL "
        "sys.register_table(table => {1}, "
        "metadata_file => '<its current metadata file>').",
        table.name.ToString(), QuoteString(table.name.ToString()));
  }

  std::shared_ptr<const Table> Open(TableDefinition table, const TableVersion& version,
                                    TableServices services) const override {
    return IcebergTable::Open(std::move(table), version, std::move(services));
  }
  std::shared_ptr<const Table> OpenSystemTable(const std::shared_ptr<const Table>& table,
                                               std::string_view name) const override {
    return iceberg::OpenSystemTable(std::static_pointer_cast<const IcebergTable>(table), name);
  }

  Result Alter(const TableHost& host, const TableDefinition& table, const std::optional<std::string>& branch,
               const SchemaChange& change) const override {
    if (branch)
      Fail(ErrorCode::kInvalidArgument, "All the branches of {} share one definition. Leave out $branch_.",
           table.name.ToString());
    return iceberg::Alter(host, table, change);
  }
  void AddColumn(TableSchema& schema, const Field& column) const override {
    schema.fields.push_back(NewColumn(schema, column));
  }
  void RenameColumn(TableSchema& schema, const std::string& name, const std::string& to) const override {
    Field& column = RequireColumn(schema.fields, name);
    std::ranges::replace(schema.partition_keys, column.name, to);
    column.name = to;
  }
  void DropColumn(TableSchema& schema, const std::string& name) const override {
    const std::string dropped = RequireColumn(schema.fields, name).name;
    std::erase_if(schema.fields, [&](const Field& field) { return field.name == dropped; });
    std::erase(schema.partition_keys, dropped);
  }
  void WidenColumn(TableSchema& schema, const std::string& name, const DataType& type) const override {
    Field& column = RequireColumn(schema.fields, name);
    if (column.type.is_nested() || type.is_nested())
      Fail(ErrorCode::kUnsupported,
           "Column '{0}' cannot get a nested type, nor lose one. Name the field to widen, as in {0}.name or "
           "{0}.element.",
           column.name);
    if (!type.nullable && column.type.nullable)
      Fail(ErrorCode::kUnsupported, "Column '{}' cannot become NOT NULL. Add a CHECK constraint for that.",
           column.name);
    const bool is_nullable = column.type.nullable;
    const DataType before = std::exchange(column.type, NewColumn(schema, {name, type}).type);
    const bool is_stored_as_given = column.type.ToString() == type.ToString();
    column.type.nullable = is_nullable;
    if (!is_stored_as_given && column.type.ToString() == before.ToString())
      Fail(ErrorCode::kUnsupported,
           "Column '{}' cannot become {}, which Iceberg stores as the type that it has. Add a CHECK "
           "constraint to limit its values.",
           column.name, type.ToString());
  }
  WriteSummary Replace(const TableHost& /*host*/, const WritableTable& table, const TableSchema& schema,
                       RowSource& rows) const override {
    return iceberg::Replace(AsIceberg(table), schema, rows);
  }

  // As in Iceberg, the files stay. The exception is a table whose directory lochan chose.
  bool KeepsFilesWhenDropped(const TableHost& host, const TableDefinition& table) const override {
    if (!table.is_owned) return !host.catalog.traits().keeps_files;
    try {
      const std::shared_ptr<const IcebergTable> opened =
          IcebergTable::Open(table, {}, host.services_for(table));
      if (opened->definition().external || opened->location() != table.location ||
          !opened->options().Flag(option::kGarbageCollection))
        return true;
      iceberg::CheckHasNoRival(*opened);
      for (const OptionInfo* directory : {&option::kDataPath, &option::kMetadataPath}) {
        const std::string path = opened->options().Text(*directory);
        if (!path.empty() && !IsWithin(NormalizeLocation(path), table.location))
          host.context.Warn(Format("The files in {} are outside the table's directory, and stay.", path));
      }
      return false;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kConflict) {
        host.context.Warn(error.what());
        return true;
      }
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kCorrupt &&
          error.code() != ErrorCode::kUnsupported)
        throw;
      host.context.Warn(
          Format("{} So it is not known whether the table's files may be deleted.", error.what()));
      return true;
    }
  }

  FileFate FateOf(const TableDefinition& /*table*/, std::string_view relative,
                  std::int64_t /*size*/) const override {
    const bool is_metadata =
        IsWithin(relative, "metadata") || IsWithin(relative, iceberg::kMigrationDirectory);
    if (GoesWithData(relative) ||
        (is_metadata && (iceberg::IsMetadataFile(relative) || FileNameOf(relative).contains("version-hint"))))
      return FileFate::kReusable;
    return iceberg::IsIcebergFile(relative) || !FindJobMark(FileNameOf(relative)).empty() ? FileFate::kData
                                                                                          : FileFate::kKept;
  }
  bool IsOwnDirectory(const TableDefinition& table, std::string_view directory) const override {
    return directory == table.location;
  }

  // Other engines do not claim the directory, so only the files of `creator` are deleted.
  FateByPath FatesAfterFailedCreation(const TableHandle& directory, const TableDefinition& table,
                                      const std::string& creator) const override {
    const std::string first = JoinPath(table.location, "metadata/v1.metadata.json");
    const std::string first_packed = JoinPath(table.location, "metadata/v1.gz.metadata.json");
    const std::string& stored = directory.storage()->Stat(first_packed) ? first_packed : first;
    const bool is_own_table =
        directory.storage()->Stat(stored) &&
        iceberg::ReadMetadata(*directory.storage(), stored).uuid.contains(MarkOfJob(creator));
    return [=](const std::string& path) {
      if (is_own_table && (path == stored || path == JoinPath(table.location, "metadata/version-hint.text")))
        return FileFate::kReusable;
      const bool is_own = FindJobMark(FileNameOf(path)) == MarkOfJob(creator) &&
                          !IsWithin(path, JoinPath(table.location, "_lochan"));
      return is_own ? FileFate::kData : FileFate::kKept;
    };
  }
  void TidyAfterCreation(const TableHost& host, const TableDefinition& table) const override {
    if (table.is_owned) ClearRemains(host, table.location);
  }

  bool HasProcedure(std::string_view name) const override {
    return name == "add_files" || iceberg::HasProcedure(name);
  }
  Result Call(const WritableTable& table, const ProcedureCall& call) const override {
    return iceberg::Call(AsIceberg(table), call);
  }
  WriteSummary AddFiles(const WritableTable& table, const std::vector<ExistingFile>& files) const override {
    return iceberg::AddExistingFiles(AsIceberg(table), files);
  }
};

}  // namespace

const TableKind& IcebergKind() {
  static const IcebergTables kind;
  return kind;
}

bool iceberg::IsIcebergFile(std::string_view path) {
  return IsMetadataFile(path) ||
         std::ranges::any_of(Split(".parquet .orc .avro .puffin .stats", ' '),
                             [&](std::string_view end) { return path.ends_with(end); });
}

}  // namespace lochan

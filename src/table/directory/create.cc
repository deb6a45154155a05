#include "table/directory/create.h"

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/adopt/adopt.h"
#include "table/directory/adopt/conventions.h"
#include "table/directory/adopt/infer_columns.h"
#include "table/files/shared_files.h"
#include "table/lifecycle/creation.h"
#include "table/lifecycle/new_schema.h"
#include "table/results.h"

namespace lochan {
namespace {

std::int64_t CountFiles(const std::vector<PartitionDirectory>& directories) {
  std::int64_t count = 0;
  for (const PartitionDirectory& directory : directories) count += std::ssize(directory.files);
  return count;
}

// Refuses a table whose directory is inside another table's, or contains one, since the outer table would
// read the inner one's files. A table over one partition of another is allowed: it is only a second name for
// those rows.
void CheckIsNotNested(const TableHost& host, const TableDefinition& table) {
  const auto check = [](const TableDefinition& outer, const TableDefinition& inner) {
    if (inner.location == outer.location || !IsWithin(inner.location, outer.location)) return;
    const std::vector<std::string_view> parts =
        Split(std::string_view(inner.location).substr(outer.location.size() + 1), '/');
    if (parts[0].contains('=') || std::ranges::any_of(parts, IsHiddenName)) return;
    Fail(ErrorCode::kInvalidArgument,
         "The directory of {} is inside that of {}, which would take its files for its own. Choose another "
         "LOCATION.",
         inner.name.ToString(), outer.name.ToString());
  };
  for (const TableDefinition& other : host.catalog.AllTables()) {
    check(table, other);
    if (!other.kind().traits().has_snapshots) check(other, table);
  }
}

class DirectoryCreation {
 public:
  DirectoryCreation(const TableHost& host, const NewTable& request)
      : host_(host), request_(request), table_(request.definition) {}

  // CREATE TABLE without AS. The table adopts the files in its LOCATION, if it has one.
  Result WithoutQuery(Options options) {
    std::vector<Field> columns = ColumnsOfFiles(options);
    const std::size_t inferred = columns.size();
    std::ranges::copy(request_.columns, std::back_inserter(columns));
    const std::vector<PartitionDirectory> found = Define(std::move(columns), std::move(options));
    const bool has_registry = OpenDirectory(host_, table_)->registry() != nullptr;
    const std::string name = table_.name.ToString();
    std::string adopted = Format("{} in {}", Counted(CountFiles(found), "file"), table_.location);
    for (std::size_t i = 0; i < inferred; ++i) {
      const Field& field = table_.schema.fields[i];
      adopted += Format(", {}{} {}", i == 0 ? "whose columns are " : "", field.name, field.type.ToString());
    }
    if (host_.dry_run) {
      EnterTable(host_, table_);
      return DryRunResult(Format("create {}{}", name, table_.external ? ", with " + adopted : ""));
    }

    if (!table_.external && !host_.catalog.traits().keeps_files)
      host_.storage->MakeDirectory(table_.location);
    if (has_registry && !found.empty()) {
      CreateUnfinished(host_, table_, Lacking::kPartitions, [&](const TableDefinition& entered) {
        OpenDirectory(host_, entered)
            ->registry()
            ->Register(AsRegistered(found), PartitionRegistry::Statistics::kKeep);
      });
    } else {
      EnterTable(host_, table_);
    }
    if (!table_.external) return {};
    if (CountFiles(found) > 0) return {.note = Format("Adopted {}.", adopted)};
    return {.note = Format("{} starts empty: {} does not exist, or holds no data.", name, table_.location)};
  }

  // CREATE TABLE ... AS. The table's first commit is decided by entering the table in the catalog.
  Result FromQuery(Options options) {
    const QueryRows query = request_.start_query();
    if (CountFiles(Define(query.columns, std::move(options))) > 0) {
      Fail(ErrorCode::kAlreadyExists,
           "{} holds data already. Create the table without AS to adopt it, then INSERT.", table_.location);
    }
    return CreateWithFiles(host_, table_, query, [this](RowSource* rows) {
      TableServices services = host_.services_for(table_);
      services.create = [this] { EnterTable(host_, table_); };
      return OpenDirectory(table_, std::move(services))->Write({}, rows);
    });
  }

 private:
  // Sets the schema, and returns the directories that the table takes over.
  std::vector<PartitionDirectory> Define(std::vector<Field> columns, Options options) {
    if (host_.catalog.traits().is_read_by_hive && !request_.partition_keys.empty() &&
        !options.Has(option::kManagedPartitions))
      options.Set(option::kManagedPartitions.key, "true");
    table_.schema = DefineDirectoryTable(request_, std::move(columns), std::move(options), host_.context);
    const std::shared_ptr<const DirectoryTable> opened = OpenDirectory(host_, table_);
    std::vector<PartitionDirectory> found;
    if (table_.external) {
      CheckIsNotNested(host_, table_);
      found = InspectAdopted(*opened);
      if (CountFiles(found) > 0) InheritSharing(*opened->storage(), table_.location, table_.schema.options);
    } else {
      CheckIsVacant(host_, table_, opened->format()->name());
    }
    ChooseConventions(*opened, found, table_.schema.options);
    return found;
  }

  // The columns that the files in LOCATION have, if the statement declares none but its partition keys.
  std::vector<Field> ColumnsOfFiles(const Options& options) const {
    const std::vector<std::string>& keys = request_.partition_keys;
    const auto is_key = [&](const Field& field) { return std::ranges::contains(keys, field.name); };
    if (!table_.external || !std::ranges::all_of(request_.columns, is_key)) return {};
    std::vector<Field> columns = InferColumns(host_.storage, table_.location, options, keys, host_.context);
    if (columns.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "{} has no {} file whose footer could tell the columns. Check the location, USING and PARTITIONED "
           "BY, or list the columns after the table's name.",
           table_.location, options.Text(option::kFileFormat));
    }
    return columns;
  }

  const TableHost& host_;
  const NewTable& request_;
  TableDefinition table_;
};

// These defaults are stored, so that the table means the same to an engine with other defaults.
Options WithDefaults(Options options) {
  options.Set(option::kFileFormat.key, options.Text(option::kFileFormat));
  if (!options.Has(option::kLegacyPartitionNames)) options.Set(option::kLegacyPartitionNames.key, "false");
  return options;
}

}  // namespace

TableSchema DefineDirectoryTable(const NewTable& request, std::vector<Field> columns, Options options,
                                 const Context& context) {
  TableSchema schema = SchemaOf(request, std::move(columns), WithDefaults(std::move(options)));
  if (!request.primary_keys.empty())
    Fail(ErrorCode::kUnsupported,
         "A directory table has no PRIMARY KEY. Leave out USING to make a Paimon table.");
  DirectoryTable::Validate(schema, context);
  return schema;
}

Result CreateDirectoryTable(const TableHost& host, const NewTable& request, Options options) {
  ClearLocation(host, request.definition);
  DirectoryCreation creation(host, request);
  options = WithDefaults(std::move(options));
  return request.start_query ? creation.FromQuery(std::move(options))
                             : creation.WithoutQuery(std::move(options));
}

void CreateDirectoryTableAsDefined(const TableHost& host, TableDefinition table) {
  if (!table.schema.primary_keys.empty())
    Fail(ErrorCode::kUnsupported, "A directory table has no primary key. Make a Paimon table.");
  const std::string format = table.schema.options.Text(option::kFileFormat);
  table.schema.options.Set(option::kFileFormat.key, format);
  DirectoryTable::Validate(table.schema, host.context);
  CheckIsVacant(host, table, format);
  EnterTable(host, table);
  if (!table.external) host.storage->MakeDirectory(table.location);
}

}  // namespace lochan

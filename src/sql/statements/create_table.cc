#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "format/coerce.h"
#include "session/directory_claim.h"
#include "session/new_table.h"
#include "session/table_location.h"
#include "sql/load.h"
#include "sql/results.h"
#include "sql/statements/execute.h"
#include "sql/statements/new_schema.h"
#include "table/directory/adopt/adopt.h"
#include "table/directory/adopt/conventions.h"
#include "table/directory/adopt/infer_columns.h"

namespace lochan {
namespace {

std::vector<Field> ColumnsOf(const statement::CreateTable& create, const RunningQuery& query) {
  if (!create.columns.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "CREATE TABLE ... AS takes its columns from the query. Leave out the column list, and "
         "name partition keys without types.");
  }
  std::vector<Field> columns;
  for (const auto& field : query.schema()->fields())
    columns.push_back({field->name(), FromArrow(*field->type())});
  return columns;
}

std::int64_t CountFiles(const std::vector<PartitionDirectory>& directories) {
  std::int64_t count = 0;
  for (const PartitionDirectory& directory : directories) count += std::ssize(directory.files);
  return count;
}

// The one property that the registration of an Iceberg table takes.
bool GuessesVersion(const statement::CreateTable& create) {
  Options options;
  for (const auto& [key, value] : create.properties) options.Set(key, value);
  if (!create.location || create.query || !create.columns.empty() || !create.partition_keys.empty() ||
      options.values().size() > (options.Has(option::kGuessVersion) ? 1U : 0U)) {
    Fail(ErrorCode::kUnsupported,
         "lochan reads Iceberg tables, and does not make them. Register one with only USING iceberg LOCATION "
         "'...'.");
  }
  return options.Flag(option::kGuessVersion);
}

class TableCreation {
 public:
  TableCreation(Session& session, const statement::CreateTable& create, TableName name)
      : session_(session), create_(create) {
    definition_.name = std::move(name);
    definition_.id = RandomUuid();
    definition_.external = create.location.has_value();
    definition_.location = create.location ? CheckedLocation(session, *create.location)
                                           : ChooseLocation(session, definition_.name);
    if (create.query) session.commit_ids().StartCreating(definition_.location);
  }

  Result Empty(Options options) {
    ClearPlace();
    std::vector<Field> columns = ColumnsOfFiles(options);
    const std::size_t inferred = columns.size();
    std::ranges::copy(create_.columns, std::back_inserter(columns));
    const std::vector<PartitionDirectory> found = DefineDirectory(std::move(columns), std::move(options));
    const std::shared_ptr<const DirectoryTable> table = session_.OpenDirectory(definition_);
    std::string adopted = Format("{} in {}", Counted(CountFiles(found), "file"), definition_.location);
    for (std::size_t i = 0; i < inferred; ++i) {
      const Field& field = definition_.schema.fields[i];
      adopted += Format(", {}{} {}", i == 0 ? "whose columns are " : "", field.name, field.type.ToString());
    }
    if (session_.dry_run())
      return Pretend(
          DryRunResult(Format("create {}{}", name(), definition_.external ? ", with " + adopted : "")));
    if (!definition_.external && !session_.catalog().keeps_files())
      session_.storage()->MakeDirectory(definition_.location);
    table->registry() != nullptr && !found.empty()
        ? AdoptPartitions(session_, definition_, AsRegistered(found))
        : EnterTable(session_, definition_);
    if (!definition_.external) return {};
    if (CountFiles(found) > 0) return {.note = Format("Adopted {}.", adopted)};
    return {.note = Format("{} starts empty: {} does not exist, or holds no data.", name(),
                           definition_.location)};
  }

  // Only the location is stored, so each query sees the table as it then is.
  Result Iceberg(bool guesses_version) {
    session_.OpenForQuery({.path = definition_.location, .version = TableVersion{.guess = guesses_version}});
    definition_.schema.options.Set(option::kType.key, "iceberg-table");
    definition_.schema.comment = create_.comment;
    return Register();
  }

  Result FromQuery(const QueryText& text, Options options) {
    ClearPlace();
    const std::unique_ptr<RunningQuery> query = StartLoad(session_, text).query;
    if (CountFiles(DefineDirectory(ColumnsOf(create_, *query), std::move(options))) > 0) {
      Fail(ErrorCode::kAlreadyExists,
           "{} holds data already. Create the table without AS to adopt it, then INSERT.",
           definition_.location);
    }
    return Make(query.get());
  }

  // Its schema is one of its own files, so that is all that other engines need.
  Result Paimon(Options options) {
    if (definition_.external) {
      ClearPlace();
      if (paimon::History(session_.storage(), definition_.location, "", session_.context()).NewestSchemaId())
        return AdoptPaimon();
    }
    const std::unique_ptr<RunningQuery> query =
        create_.query ? StartLoad(session_, *create_.query).query : nullptr;
    definition_.schema = SchemaOf(session_.context(), create_,
                                  query ? ColumnsOf(create_, *query) : create_.columns, std::move(options));
    if (definition_.external) CheckIsVacant(session_, definition_);
    return Make(query.get());
  }

 private:
  std::string name() const { return definition_.name.ToString(); }

  void ClearPlace() const {
    if (definition_.external && !session_.catalog().keeps_files())
      ClearRemains(session_, definition_.location);
  }

  // A dry run's catalog only remembers it.
  Result Pretend(Result result) {
    EnterTable(session_, definition_);
    return result;
  }

  Result Register() {
    EnterTable(session_, definition_);
    return session_.dry_run() ? DryRunResult("register " + name()) : Result();
  }

  Result Make(RunningQuery* query) {
    const std::unique_ptr<RowSource> rows =
        query != nullptr ? query->RowsAs(WithFinestTimes(definition_.schema.fields)) : nullptr;
    if (!session_.dry_run()) return {.write = CreateWithFiles(session_, definition_, rows.get())};
    return Pretend(
        rows ? PreviewResult(name(), session_.OpenWritable(definition_, {})->Preview({}, rows.get()))
             : DryRunResult("create " + name()));
  }

  // Returns the directories that the table takes over.
  std::vector<PartitionDirectory> DefineDirectory(std::vector<Field> columns, Options options) {
    // Hive reads only the partitions that the metastore has.
    if (session_.in_hive() && !create_.partition_keys.empty() && !options.Has(option::kManagedPartitions))
      options.Set(option::kManagedPartitions.key, "true");
    definition_.schema = SchemaOf(session_.context(), create_, std::move(columns), std::move(options));
    const std::shared_ptr<const DirectoryTable> table = session_.OpenDirectory(definition_);
    if (definition_.external) CheckIsNotNested(session_, definition_);
    CheckIsVacant(session_, definition_);
    std::vector<PartitionDirectory> found =
        definition_.external ? InspectAdopted(*table) : std::vector<PartitionDirectory>();
    ChooseConventions(*table, found, definition_.schema.options);
    return found;
  }

  Result AdoptPaimon() {
    if (create_.query || !create_.columns.empty() || !create_.partition_keys.empty() ||
        !create_.primary_keys.empty() || !create_.properties.empty()) {
      Fail(ErrorCode::kAlreadyExists,
           "{} is a Paimon table already, with its own columns and options. Register it with only USING "
           "paimon LOCATION.",
           definition_.location);
    }
    const std::shared_ptr<const paimon::PaimonTable> table = session_.OpenPaimon(definition_);
    if (session_.catalog().copies_columns()) definition_.schema = table->schema();
    return Register();
  }

  // For a LOCATION, if the statement declares no columns but its keys.
  std::vector<Field> ColumnsOfFiles(const Options& options) const {
    const std::vector<std::string>& keys = create_.partition_keys;
    const auto is_key = [&](const Field& field) { return std::ranges::contains(keys, field.name); };
    if (!definition_.external || !std::ranges::all_of(create_.columns, is_key)) return {};
    std::vector<Field> columns =
        InferColumns(session_.storage(), definition_.location, options, keys, session_.context());
    if (columns.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "{} has no {} file whose footer could tell the columns. Check the location, USING and PARTITIONED "
           "BY, or list the "
           "columns after the table's name.",
           definition_.location, options.Text(option::kFileFormat));
    }
    return columns;
  }

  Session& session_;
  const statement::CreateTable& create_;
  TableDefinition definition_;
};

bool HasAbortedCreation(const Session& session, const TableDefinition& table) {
  return !table.is_paimon() && !table.is_iceberg() && !session.dry_run() &&
         session.OpenDirectory(table)->HasAbortedCreation();
}

Result MeetExisting(Session& session, const statement::CreateTable& create, const TableDefinition& found) {
  // An earlier try may have died in the commit that made it.
  if (create.query && !found.is_iceberg()) {
    session.commit_ids().StartCreating(found.location);
    const std::shared_ptr<const WritableTable> table = session.OpenWritable(found, {});
    if (!session.dry_run()) table->AwaitCommit();
    if (table->HasLanded()) return LandedBefore(table->name());
  }
  if (create.if_not_exists) return {};
  Fail(ErrorCode::kAlreadyExists, "Table {} exists already. Drop it first, or add IF NOT EXISTS.",
       found.name.ToString());
}

}  // namespace

Result Execute(Session& session, const statement::CreateTable& create) {
  TableName name = session.Qualify(create.table);
  const bool iceberg = create.format == "iceberg";
  Options options = iceberg ? Options() : OptionsOf(create);
  name.database = session.RequireDatabase(name.database).name;
  std::optional<TableDefinition> found = session.catalog().FindTable(name);
  if (found && found->schema.options.Has(option::kUnfinishedCreation) && !session.dry_run()) {
    SettleCreation(session, *found);
    found = session.catalog().FindTable(name);
  }
  if (found && HasAbortedCreation(session, *found)) {
    session.catalog().DropTable(*found);
    found = session.catalog().FindTable(name);
  }
  if (found) return MeetExisting(session, create, *found);
  const bool guesses_version = iceberg && GuessesVersion(create);
  try {
    TableCreation creation(session, create, name);
    if (iceberg) return creation.Iceberg(guesses_version);
    if (!options.Is(option::kType, "format-table")) return creation.Paimon(std::move(options));
    return create.query ? creation.FromQuery(*create.query, std::move(options))
                        : creation.Empty(std::move(options));
  } catch (const Error& error) {
    // Another job may have been first, and it is then its files that were in the way.
    if (error.code() == ErrorCode::kAlreadyExists) found = session.catalog().FindTable(name);
    if (!found) throw;
    if (found->schema.options.Has(option::kUnfinishedCreation) || HasAbortedCreation(session, *found))
      session.OpenWritable(*found, {})->FailOutdated("began to create");
    return MeetExisting(session, create, *found);
  }
}

}  // namespace lochan

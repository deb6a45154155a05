#include "sql/create_table.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "base/paimon_options.h"
#include "base/random.h"
#include "base/text.h"
#include "sql/adopt.h"
#include "sql/execute.h"
#include "sql/infer_columns.h"
#include "sql/results.h"
#include "sql/table_location.h"
#include "table/directory/write.h"
#include "table/paimon/features.h"
#include "table/receipts.h"

namespace lochan {

Options OptionsOf(const statement::CreateTable& create) {
  Options options;
  for (const auto& [key, value] : create.properties) {
    CheckScope(FindOption(key), OptionScope::kLayout);
    options.Set(key, value);
  }
  if (!create.format.empty() && create.format != "paimon") {
    constexpr std::string_view kFormats = "parquet orc csv json text";
    if (!std::ranges::contains(Split(kFormats, ' '), create.format)) {
      Fail(ErrorCode::kUnsupported,
           "lochan has no file format {} for a directory table. After USING, write paimon, iceberg or one "
           "of: {}.",
           Excerpt(create.format), kFormats);
    }
    if (options.Has(option::kFileFormat) && options.Text(option::kFileFormat) != create.format) {
      Fail(ErrorCode::kInvalidArgument, "USING {} and the option '{}' disagree. Leave one out.",
           create.format, option::kFileFormat.key);
    }
    options.Set(option::kFileFormat.key, create.format);
    if (!options.Has(option::kType)) options.Set(option::kType.key, "format-table");
  }
  if (options.Text(option::kType) == "iceberg-table")
    Fail(ErrorCode::kInvalidArgument, "Write USING iceberg instead of the option 'type'.");
  if (!options.Is(option::kType, "format-table")) return options;
  options.Set(option::kFileFormat.key, options.Text(option::kFileFormat));
  if (!options.Has(option::kLegacyPartitionNames)) options.Set(option::kLegacyPartitionNames.key, "false");
  return options;
}

TableSchema SchemaOf(const Context& context, const statement::CreateTable& create, std::vector<Field> columns,
                     Options options) {
  if (columns.empty()) {
    Fail(
        ErrorCode::kInvalidArgument,
        "CREATE TABLE needs columns. List them after the name, add AS SELECT, or give USING and the LOCATION "
        "of Parquet or ORC files.");
  }
  TableSchema schema{std::move(columns), {}, std::move(options), create.comment};
  const auto column = [&](std::string_view what, std::string_view key) -> Field& {
    if (const int position = FindField(schema.fields, key); position >= 0) return schema.fields[position];
    Fail(ErrorCode::kInvalidArgument, "The {} key {} is not a column.{} Add it to the columns{}.", what,
         Excerpt(key), Suggest(key, FieldNames(schema.fields)),
         what == "partition" && !create.query ? ", or write its type after it" : "");
  };
  for (const std::string& key : create.partition_keys)
    schema.partition_keys.push_back(column("partition", key).name);
  schema.AssignFieldIds();
  if (schema.options.Is(option::kType, "format-table")) {
    if (!create.primary_keys.empty())
      Fail(ErrorCode::kUnsupported,
           "A directory table has no PRIMARY KEY. Leave out USING to make a Paimon table.");
    DirectoryTable::Validate(schema, context);
    return schema;
  }
  std::vector<std::string> keys = create.primary_keys;
  if (schema.options.Has(option::kPrimaryKey)) {
    if (!keys.empty())
      Fail(ErrorCode::kInvalidArgument, "Give PRIMARY KEY or the option 'primary-key', not both.");
    const std::string list = schema.options.Text(option::kPrimaryKey);
    for (const std::string_view key : Split(list, ',')) keys.emplace_back(Trim(key));
    schema.options.Unset(option::kPrimaryKey);
  }
  for (const std::string& key : keys) {
    column("primary", key).type.nullable = false;
    schema.primary_keys.push_back(column("primary", key).name);
  }
  // Paimon's default is dynamic buckets.
  if (!keys.empty() && !schema.options.Has(option::kBucket)) schema.options.Set(option::kBucket.key, "1");
  paimon::Validate(schema);
  return schema;
}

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

// An empty file which says that the run with this commit id made the table, and is to fill it.
std::optional<std::string> ClaimPath(Session& session, const TableDefinition& table) {
  const std::string id = session.commit_ids().IdFor(table.location);
  return id.empty() ? std::nullopt : std::optional(ReceiptPath(table.location, id) + ".creates");
}

// For a table that an earlier try of the same run has made. Nothing if it is another's.
std::optional<Result> Resume(Session& session, const statement::CreateTable& create,
                             const TableDefinition& found) {
  session.commit_ids().StartCreating(found.location);
  const std::optional<std::string> claim = ClaimPath(session, found);
  if (!claim) return std::nullopt;
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(create.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  if (!table->storage()->Stat(*claim)) return std::nullopt;
  const std::unique_ptr<RunningQuery> query = session.Query(*create.query);
  if (query->schema()->field_names() != FieldNames(table->schema().fields)) return std::nullopt;
  const std::unique_ptr<RowSource> rows = query->RowsAs(table->schema().fields);
  if (session.dry_run()) return PreviewResult(table->name(), table->Preview({}, rows.get()));
  return Result{.write = table->Write({}, rows.get())};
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
    std::vector<Field> columns = ColumnsOfFiles(options);
    const std::size_t inferred = columns.size();
    std::ranges::copy(create_.columns, std::back_inserter(columns));
    definition_.schema = SchemaOf(session_.context(), create_, std::move(columns), std::move(options));
    const std::vector<PartitionDirectory> found = Existing();
    if (HasDuckDbNulls(found) && !definition_.schema.options.Has(option::kDefaultPartitionName)) {
      definition_.schema.options.Set(option::kDefaultPartitionName.key, "NULL");
      session_.context().Warn(
          std::format("Directories named NULL hold DuckDB's files, so they are read as the null partition. "
                      "If they mean the text 'NULL', set '{}' yourself.",
                      option::kDefaultPartitionName.key));
    }
    if (HasHiveNulls(found) && !definition_.schema.options.Has(option::kDefaultPartitionName))
      definition_.schema.options.Set(option::kDefaultPartitionName.key, "__HIVE_DEFAULT_PARTITION__");
    session_.OpenDirectory(definition_);  // It refuses what this catalog cannot do.
    if (!Register()) return {};
    const std::shared_ptr<const DirectoryTable> table = session_.OpenDirectory(definition_);
    std::string adopted = std::format("{} in {}", Counted(CountFiles(found), "file"), definition_.location);
    for (std::size_t i = 0; i < inferred; ++i) {
      const Field& field = definition_.schema.fields[i];
      adopted +=
          std::format(", {}{} {}", i == 0 ? "whose columns are " : "", field.name, field.type.ToString());
    }
    if (session_.dry_run())
      return DryRunResult(
          std::format("create {}{}", table->name(), definition_.external ? ", with " + adopted : ""));
    Undoable([&] {
      if (!definition_.external && !kept_) session_.storage()->MakeDirectory(definition_.location);
      if (table->registry() != nullptr && !found.empty())
        table->registry()->Register(AsRegistered(found), PartitionRegistry::Statistics::kKeep);
    });
    if (!definition_.external) return {};
    if (CountFiles(found) > 0) return {.note = std::format("Adopted {}.", adopted)};
    return {.note = std::format("{} starts empty: {} does not exist, or holds no data.", table->name(),
                                definition_.location)};
  }

  // Only the location is stored, so each query sees the table as it then is.
  Result Iceberg() {
    session_.OpenForQuery({.path = definition_.location});
    definition_.schema.options.Set(option::kType.key, "iceberg-table");
    definition_.schema.comment = create_.comment;
    return Register() && session_.dry_run() ? DryRunResult("register " + definition_.name.ToString())
                                            : Result();
  }

  // The rows are staged first, so that a query that fails leaves no table behind; unless it is the catalog
  // that says where they go.
  Result FromQuery(const QueryText& text, Options options) {
    const std::unique_ptr<RunningQuery> query = session_.Query(text);
    definition_.schema =
        SchemaOf(session_.context(), create_, ColumnsOf(create_, *query), std::move(options));
    if (CountFiles(Existing()) > 0) {
      Fail(ErrorCode::kAlreadyExists,
           "{} holds data already. Create the table without AS to adopt it, then INSERT.",
           definition_.location);
    }
    const std::unique_ptr<RowSource> rows = query->RowsAs(definition_.schema.fields);
    if (kept_ && !session_.dry_run()) return Register() ? FillKept(*rows) : Result();
    const std::shared_ptr<const DirectoryTable> table = session_.OpenDirectory(definition_);
    if (session_.dry_run()) {
      Result result = PreviewResult(table->name(), table->Preview({}, rows.get()));
      Register();
      return result;
    }
    StagedWrite staged = Stage(*table, *rows);
    try {
      if (!Register())
        Fail(ErrorCode::kAlreadyExists, "Another job created {} while the query ran.", table->name());
    } catch (Error& error) {
      if (const std::optional<Error> failure = Discard(*table, staged)) error.Attach(*failure);
      throw;
    }
    Result result;
    Undoable([&] { result.write = CommitStaged(*table, {}, std::move(staged)); });
    return result;
  }

  // Its schema is one of its own files, so that is all that other engines need.
  Result Paimon(Options options) {
    const paimon::History history(session_.storage(), definition_.location, "", session_.context());
    if (definition_.external && history.NewestSchemaId()) return AdoptPaimon();
    if (definition_.external && HoldsFiles(*session_.storage(), definition_.location)) {
      Fail(ErrorCode::kAlreadyExists,
           "{} holds files, but no Paimon table. To adopt data files, add USING and their format.",
           definition_.location);
    }
    const std::unique_ptr<RunningQuery> query = create_.query ? session_.Query(*create_.query) : nullptr;
    const TableSchema schema =
        SchemaOf(session_.context(), create_, query ? ColumnsOf(create_, *query) : create_.columns,
                 std::move(options));
    const std::unique_ptr<RowSource> rows = query ? query->RowsAs(schema.fields) : nullptr;
    if (session_.dry_run() || kept_ || session_.catalog().copies_columns()) definition_.schema = schema;
    if (!Register()) return {};
    const std::string name = definition_.name.ToString();
    if (session_.dry_run())
      return rows ? PreviewResult(name, session_.OpenPaimon(definition_)->Preview({}, rows.get()))
                  : DryRunResult("create " + name);
    if (kept_) return rows ? FillKept(*rows) : Result();
    bool created = false;
    Undoable([&] { created = history.CreateSchema(0, schema); });
    if (!created) Outrun();
    Result result;
    if (created && rows) Undoable([&] { result.write = Fill(history, *rows); });
    return result;
  }

 private:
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
    return Register() && session_.dry_run() ? DryRunResult("register " + definition_.name.ToString())
                                            : Result();
  }

  // A query that fails leaves no table behind, unless another job has written to it since.
  WriteSummary Fill(const paimon::History& history, RowSource& rows) {
    try {
      return session_.OpenPaimon(definition_)->Write({}, &rows);
    } catch (const Error& error) {
      in_use_ = error.code() == ErrorCode::kCommitUnknown || history.Latest();
      if (!in_use_) {
        session_.storage()->Delete(history.SchemaPath(0));
        session_.storage()->RemoveDirectory(definition_.location, Storage::Removal::kIfWithoutFiles);
      }
      throw;
    }
  }

  // Here dropping the table deletes its files, which by then may be another job's too.
  Result FillKept(RowSource& rows) {
    Result result;
    Undoable([&] {
      try {
        result.write = session_.OpenWritable(create_.table)->Write({}, &rows);
      } catch (Error& error) {
        try {
          in_use_ = error.code() == ErrorCode::kCommitUnknown ||
                    session_.OpenWritable(create_.table)->Plan({})->file_count() > 0;
        } catch (const Error& failure) {
          in_use_ = true;
          error.Attach(
              {failure.code(),
               std::format("{} was made, and may be left empty. Drop it before you run the statement again.",
                           definition_.name.ToString())});
        }
        throw;
      }
    });
    return result;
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

  std::vector<PartitionDirectory> Existing() const {
    return definition_.external ? InspectAdopted(*session_.OpenDirectory(definition_))
                                : std::vector<PartitionDirectory>();
  }

  void Claim() const {
    if (const auto claim = ClaimPath(session_, definition_); claim && !session_.dry_run())
      session_.StorageOf(definition_)->Write(*claim, "");
  }

  bool Register() {
    if (!kept_) Claim();
    if (!session_.catalog().CreateTable(definition_)) {
      Outrun();
      return false;
    }
    if (!kept_ || session_.dry_run()) return true;
    const TableDefinition made = session_.RequireTable(create_.table);
    definition_.id = made.id;
    definition_.location = made.location;
    if (create_.query) session_.commit_ids().StartCreating(definition_.location);
    Undoable([this] { Claim(); });
    return true;
  }

  void Outrun() const {
    if (create_.if_not_exists) return;
    Fail(ErrorCode::kAlreadyExists, "Another job has just created {}. Add IF NOT EXISTS to accept that.",
         definition_.name.ToString());
  }

  // Takes the table out of the catalog again if `step` fails without having published anything.
  void Undoable(const std::function<void()>& step) {
    try {
      step();
    } catch (Error& error) {
      try {
        if (error.code() != ErrorCode::kCommitUnknown && !in_use_) session_.catalog().DropTable(definition_);
      } catch (const Error& failure) {
        error.Attach(failure);
      }
      throw;
    }
  }

  Session& session_;
  const statement::CreateTable& create_;
  TableDefinition definition_;
  const bool kept_ = session_.catalog().keeps_files();
  bool in_use_ = false;
};

}  // namespace

Result Execute(Session& session, const statement::CreateTable& create) {
  TableName name = session.Qualify(create.table);
  const bool iceberg = create.format == "iceberg";
  Options options = iceberg ? Options() : OptionsOf(create);
  name.database = session.RequireDatabase(name.database).name;
  if (const std::optional<TableDefinition> found = session.catalog().FindTable(name)) {
    if (create.query && !found->is_iceberg()) {
      if (std::optional<Result> resumed = Resume(session, create, *found)) return std::move(*resumed);
    }
    if (create.if_not_exists) return {};
    Fail(ErrorCode::kAlreadyExists, "Table {} exists already. Drop it first, or add IF NOT EXISTS.",
         name.ToString());
  }
  if (iceberg && (!create.location || create.query || !create.columns.empty() ||
                  !create.partition_keys.empty() || !create.properties.empty())) {
    Fail(ErrorCode::kUnsupported,
         "lochan reads Iceberg tables, and does not make them. Register one with only USING iceberg LOCATION "
         "'...'.");
  }
  TableCreation creation(session, create, std::move(name));
  if (iceberg) return creation.Iceberg();
  if (!options.Is(option::kType, "format-table")) return creation.Paimon(std::move(options));
  return create.query ? creation.FromQuery(*create.query, std::move(options))
                      : creation.Empty(std::move(options));
}

}  // namespace lochan

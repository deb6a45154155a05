#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/common/virtual_file_system.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <thread>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "options/memory_shares.h"
#include "sql/duckdb/bridge.h"
#include "sql/duckdb/macros.h"
#include "sql/parser/parser.h"
#include "sql/parser/query_translation.h"
#include "storage/local/local_file.h"

namespace lochan {
namespace {

using Watched = WithBridge<duckdb::OptimizerExtensionInfo>;

bool IsRepeatable(duckdb::LogicalOperator& plan, int& scans) {
  bool repeatable = plan.type != duckdb::LogicalOperatorType::LOGICAL_GET || ++scans == 1;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      plan, [&](duckdb::unique_ptr<duckdb::Expression>* expression) {
        repeatable = repeatable && (*expression)->IsConsistent();
      });
  return repeatable &&
         std::ranges::all_of(plan.children, [&](auto& child) { return IsRepeatable(*child, scans); });
}

// DuckDB allows COPY in a WITH clause. It would write past lochan's checks, even when a view is read.
void RefuseCopy(const duckdb::LogicalOperator& plan) {
  if (plan.type == duckdb::LogicalOperatorType::LOGICAL_COPY_TO_FILE)
    Fail(ErrorCode::kUnsupported, "COPY is not supported inside a query. Run it as a statement of its own.");
  for (const auto& child : plan.children) RefuseCopy(*child);
}

// Inspects each plan as it was written, before it is optimised.
void WatchPlans(duckdb::DBConfig& config, Bridge& bridge) {
  duckdb::OptimizerExtension watch;
  watch.optimizer_info = duckdb::make_shared_ptr<Watched>(bridge);
  watch.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                   duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
    int scans = 0;
    Bridge& own = static_cast<Watched&>(*input.info).bridge;
    own.Guard([&] {
      RefuseCopy(*plan);
      RefuseRoundedText(*plan);
    });
    own.repeatable = own.repeatable && IsRepeatable(*plan, scans);
    if (own.traces_columns) own.flow = TraceColumns(*plan);
  };
  duckdb::OptimizerExtension::Register(config, std::move(watch));
}

class DuckDbEngine final : public QueryEngine {
 public:
  DuckDbEngine(Resolver resolve, Globber glob, std::shared_ptr<Storage> storage, const Context& context)
      : bridge_(std::move(resolve), std::move(glob), std::move(storage), context) {
    duckdb::DBConfig config;
    config.SetOptionByName("autoinstall_known_extensions", duckdb::Value::BOOLEAN(false));
    config.SetOptionByName("autoload_known_extensions", duckdb::Value::BOOLEAN(false));
    // Only then does an error keep its position in the query.
    config.SetOptionByName("errors_as_json", duckdb::Value::BOOLEAN(true));
    // A join names up to this many keys to its scans, and otherwise gives only their range.
    config.SetOptionByName("dynamic_or_filter_threshold", duckdb::Value::UBIGINT(1000));
    // Spark writes lambdas with an arrow too.
    config.SetOptionByName("lambda_syntax", "ENABLE_SINGLE_ARROW");
    // Stored views and constraints must keep their meaning: `~` matches the whole text, and `1 % 0` is null.
    config.SetOptionByName("regex_match_operator_semantics", "full");
    config.SetOptionByName("error_on_division_by_zero", duckdb::Value::BOOLEAN(false));
    // No table holds the type of a bare NULL, so that is an integer.
    config.SetOptionByName("legacy_disable_null_type", duckdb::Value::BOOLEAN(true));
    config.options.maximum_threads = CoreCount();
    config.options.temporary_directory = Format("{}/lochan-{}", TemporaryDirectory(), RandomUuid());
    config.file_system = duckdb::make_uniq<duckdb::VirtualFileSystem>(MakeLocalFileSystem(bridge_));
    AddTableLookup(config, bridge_);
    database_ = std::make_unique<duckdb::DuckDB>(nullptr, &config);
    // The database does not take over the optimizer extensions of the configuration that it is given.
    WatchPlans(duckdb::DBConfig::GetConfig(*database_->instance), bridge_);
    PruneByJoinKeys(duckdb::DBConfig::GetConfig(*database_->instance));
    database_->GetFileSystem().RegisterSubSystem(MakeObjectFileSystem(bridge_));
    AddDecompressors(database_->GetFileSystem(), bridge_);
    connection_ = std::make_unique<duckdb::Connection>(*database_);
    AddTableScan(*connection_, bridge_);
    AddTableChanges(*connection_, bridge_);
    WatchClockCalls(*connection_, bridge_);
    macros_ = std::make_unique<LazyMacros>(*connection_, bridge_);
    // A cancellation may come from a signal handler, which cannot call DuckDB, so a thread polls for it.
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      std::mutex mutex;
      std::condition_variable_any never;
      std::unique_lock lock(mutex);
      while (
          !never.wait_for(lock, stop, std::chrono::milliseconds(20), [&] { return stop.stop_requested(); })) {
        if (bridge_.context.cancelled()) connection_->Interrupt();
      }
    });
  }

  void Configure(const Options& settings) override {
    const MemoryShares shares(settings);
    bridge_.read_ahead = shares.read_ahead;
    bridge_.cuts_nanoseconds = settings.Flag(option::kCutNanoseconds);
    Set("memory_limit", Format("{}B", shares.query));
    // DuckDB counts only 16 bytes of a string here, so a buffer of long texts holds many times its size.
    Set("streaming_buffer_size",
        Format("{}B", std::clamp<std::int64_t>(shares.query / 256, 256'000, 8'000'000)));
  }

  std::unique_ptr<RunningQuery> Run(const QueryText& text, Scope scope) override {
    bridge_.database = scope.database;
    return RunAfter("", QueryTranslation(text, scope.database), "", std::move(scope.resolve_file),
                    scope.traces_columns);
  }

  const ColumnFlow& last_flow() const override { return bridge_.flow; }

  // DuckDB binds a view's names at each use. To fix their meaning, a DESCRIBE first finds the unqualified
  // table names, and the view then defines each as a CTE over the table in the current database.
  void CreateView(const QueryText& before_as, const QueryText& text, Scope scope) override {
    const QueryTranslation query(text, scope.database);
    RunAfter("DESCRIBE ", query, "", scope.resolve_file);
    std::vector<std::string> tables;
    for (const std::string& name : bridge_.unqualified)
      tables.push_back(
          Format("{} AS NOT MATERIALIZED (FROM {})", DoubleQuoted(name), TableCall(scope.database, name)));
    const std::string head = QueryTranslation(before_as, scope.database).sql() + " ";
    RunAfter(tables.empty() ? head : Format("{}WITH {} FROM (", head, Join(tables, ", ")), query,
             tables.empty() ? "" : "\n)", std::move(scope.resolve_file));
  }

  void FindMacrosWith(MacroFinder find) override { bridge_.find_macro = std::move(find); }
  bool IsBuiltIn(const std::string& function) override { return macros_->IsBuiltIn(function); }

  void CreateMacro(const std::string& name, const QueryText& definition, Scope scope) override {
    RunAfter("CREATE OR REPLACE TEMPORARY MACRO " + DoubleQuoted(name),
             QueryTranslation(definition, scope.database), "", std::move(scope.resolve_file));
  }

  bool HasTemporary(Temporary what, const std::string& name) override {
    return !TypeOfTemporary(what, name).empty();
  }

  void DropTemporary(Temporary what, const std::string& name) override {
    RunOwn(Format("DROP {} temp.main.{}", TypeOfTemporary(what, name), DoubleQuoted(name)));
  }

  bool TakeHasReadPipe() override { return bridge_.has_read_pipe.exchange(false); }

  std::shared_ptr<const ScanPlan> PlanWhere(std::shared_ptr<const Table> table,
                                            std::string_view condition) override {
    RunWhere("EXPLAIN SELECT *", table, condition);
    const auto found = bridge_.plans.find(table.get());
    return found != bridge_.plans.end() ? found->second : nullptr;
  }

  bool was_repeatable() const override { return bridge_.repeatable; }

  std::unique_ptr<RowSource> ReadWhere(std::shared_ptr<const Table> table, const std::vector<Field>& fields,
                                       std::string_view condition) override {
    std::vector<std::string> names;
    names.reserve(fields.size());
    for (const Field& field : fields) names.push_back(DoubleQuoted(field.name));
    // SQL cannot select nothing.
    if (fields.empty()) return SelectColumns(RunWhere("SELECT true", table, condition)->Rows(), {});
    return RunWhere("SELECT " + Join(names, ", "), table, condition)->RowsAs(fields);
  }

  void Set(const std::string& key, const std::optional<std::string>& value) override {
    if (Lower(key).starts_with("auto") && Lower(key).contains("extension"))
      Fail(ErrorCode::kUnsupported, "Cannot set {}: lochan loads no extensions. Leave that out.", key);
    if (Lower(key).ends_with("optimizer") ||
        (Lower(key) == "disabled_optimizers" && Lower(value.value_or("")).contains("extension")))
      Fail(ErrorCode::kUnsupported,
           "Cannot set {}: lochan checks each query in DuckDB's optimiser. Leave that out.", key);
    RunOwn(value ? Format("SET {} = {}", DoubleQuoted(key), QuoteString(*value))
                 : "RESET " + DoubleQuoted(key));
  }

 private:
  void RunOwn(const std::string& statement) {
    const auto result = connection_->Query(statement);
    if (result->HasError()) bridge_.Throw(result->GetErrorObject());
  }

  // As DROP spells it. Empty if the session has nothing of that name.
  std::string TypeOfTemporary(Temporary what, const std::string& name) {
    using enum duckdb::CatalogType;
    std::string type;
    duckdb::ClientContext& context = *connection_->context;
    RunOwn("SELECT 1");  // This ends the last query, whose rows may not all have been read.
    context.RunFunctionInTransaction([&] {
      duckdb::SchemaCatalogEntry& schema = duckdb::Catalog::GetSchema(context, "temp", "main");
      const auto has = [&](duckdb::CatalogType wanted) {
        return schema.GetEntry(schema.catalog.GetCatalogTransaction(context), wanted,
                               duckdb::Identifier(name)) != nullptr;
      };
      if (what == Temporary::kView && has(VIEW_ENTRY)) type = "VIEW";
      if (what == Temporary::kMacro && has(MACRO_ENTRY)) type = "MACRO";
      if (what == Temporary::kMacro && has(TABLE_MACRO_ENTRY)) type = "MACRO TABLE";
    });
    return type;
  }

  std::unique_ptr<RunningQuery> RunAfter(const std::string& head, const QueryTranslation& query,
                                         const char* tail, FileResolver resolve_file,
                                         bool traces_columns = false) {
    macros_->ForgetStored();
    bridge_.Reset();
    bridge_.traces_columns = traces_columns;
    bridge_.resolve_file = std::move(resolve_file);
    auto result = std::make_unique<ResultChunks>(*connection_, head + query.sql() + tail);
    // DuckDB refuses a view whose types have changed. They depend on its tables' columns, and on the target
    // types that its files are read as, so bind the views again and retry.
    if (result->error() && result->error()->Message().contains("Contents of view were altered")) {
      RenewViews();
      result = std::make_unique<ResultChunks>(*connection_, head + query.sql() + tail);
    }
    // DuckDB would quote the text at which it stopped.
    if (result->error() && result->error()->Type() == duckdb::ExceptionType::PARSER &&
        MaskAttachments(query.sql()) != query.sql()) {
      Fail(ErrorCode::kInvalidArgument,
           "Syntax error in a query that seems to hold a secret. Is a ';' missing? It starts at {}",
           query.PointAt(0));
    }
    if (result->error()) {
      bridge_.Throw(*result->error(), [&](std::size_t offset) {
        return query.PointAt(offset - std::min(offset, head.size()));
      });
    }
    return MakeRunningQuery(std::move(result), *connection_->context, bridge_);
  }

  // Binds each view anew, in the order in which they were made. One that fails stays as it is.
  void RenewViews() {
    const auto views = connection_->Query("SELECT sql FROM duckdb_views() WHERE temporary ORDER BY view_oid");
    for (const duckdb::ColumnDataRow& row : views->Collection().GetRows())
      connection_->Query("CREATE OR REPLACE" + row.GetValue(0).ToString().substr(std::strlen("CREATE")));
  }

  std::unique_ptr<RunningQuery> RunWhere(std::string_view select, const std::shared_ptr<const Table>& table,
                                         std::string_view condition) {
    constexpr std::string_view kName = "planned.table";
    const std::string sql = Format("{} FROM '{}' WHERE (\n{}\n)", select, kName, condition);
    const QueryText text = FindStatement(sql, 0).value();
    if (FindStatement(sql, text.end))
      Fail(ErrorCode::kInvalidArgument, "Give one condition. Leave out the ';'.");
    try {
      return Run(text,
                 {"", [table, kName](const std::string& path) { return path == kName ? table : nullptr; }});
    } catch (const Error& error) {
      // The user wrote only the condition, and not the query around it.
      std::string message = error.what();
      for (const auto& [ours, theirs] :
           {std::pair<std::string_view, std::string_view>("line 2,", "the condition,"),
            {"FROM clause!", "the table."}}) {
        if (const std::size_t at = message.find(ours); at != std::string::npos)
          message.replace(at, ours.size(), theirs);
      }
      throw Reworded(error, error.code(), message);
    }
  }

  Bridge bridge_;
  std::unique_ptr<duckdb::DuckDB> database_;
  std::unique_ptr<duckdb::Connection> connection_;
  std::unique_ptr<LazyMacros> macros_;
  std::jthread watcher_;
};

}  // namespace

void Bridge::Remember(const FileInfo& file) {
  const std::scoped_lock lock(mutex_);
  objects_.emplace(file.path, file);
}

std::optional<FileInfo> Bridge::Recall(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = objects_.find(path);
  return found != objects_.end() ? std::optional(found->second) : std::nullopt;
}

void Bridge::CheckPages(const std::string& path, const std::function<FileInfo()>& describe,
                        std::int64_t offset, std::string_view bytes) {
  Guard([&] {
    std::unique_lock lock(mutex_);
    std::shared_ptr<PageChecker>& known = checkers_[path];
    if (!known) known = std::make_shared<PageChecker>(InputFile(storage, describe()));
    const std::shared_ptr<PageChecker> checker = known;
    lock.unlock();
    checker->OnRead(offset, bytes);
  });
}

void FailNanoseconds(std::string_view column) {
  Fail(ErrorCode::kUnsupported,
       "Column '{}' has an instant with nanoseconds, which SQL would cut to microseconds. To accept that, "
       "SET '{}' = true. Python's writes keep them, and so do its scans unless `where` names the column.",
       column, option::kCutNanoseconds.key);
}

void Bridge::Reset() {
  const std::scoped_lock lock(mutex_);
  repeatable = true;
  plans.clear();
  flow = {};
  tables.clear();
  missing_table.reset();
  failure_.reset();
  objects_.clear();
  checkers_.clear();
  unqualified.clear();
  views.clear();
}

void Bridge::Throw(const duckdb::ErrorData& given, const std::function<std::string(std::size_t)>& position) {
  const bool is_json = given.RawMessage().starts_with("{\"exception_type\"");
  const duckdb::ErrorData error = is_json ? duckdb::ErrorData(given.RawMessage()) : given;
  using Type = duckdb::ExceptionType;
  if (const std::optional<Error> own = TakeFailure()) throw Error(*own);
  context.ThrowIfCancelled();
  if (missing_table && (error.Type() == Type::CATALOG || error.RawMessage().contains("does not exist")))
    throw Error(*missing_table);
  std::string message = error.RawMessage().substr(0, error.RawMessage().find("\n\nLINE "));
  if (error.Type() == Type::OUT_OF_MEMORY) {
    Fail(ErrorCode::kIo, "{}: {}. Raise memory-limit, or SET threads = 1.", kOutOfMemory,
         Split(message, '\n')[0]);
  }
  // DuckDB's advice is to install the extension.
  if (message.contains("\nINSTALL ") || message.contains("\"INSTALL ")) {
    Fail(ErrorCode::kUnsupported, "{} lochan does not have that extension of DuckDB's, and loads none.",
         Split(message, '\n')[0]);
  }
  if (const std::size_t at = message.find(" with the ICU extension loaded"); at != std::string::npos)
    message = message.substr(0, at) + " instead.";
  if (message.starts_with("Table with name") &&
      Split(message, '\n')[0].find_first_of("./") != std::string::npos) {
    message = Format(
        "{} A file's name or a wildcard must end in a suffix such as .parquet, .orc, .avro, .csv, .csv.gz or "
        ".jsonl; or else use read_csv() or "
        "read_json().",
        Split(message, '\n')[0]);
  }
  if (error.Type() == Type::PARSER && message.starts_with("syntax")) message[0] = 'S';
  if (const auto at = error.ExtraInfo().find("position"); position && at != error.ExtraInfo().end()) {
    message = Format("{}\nSee {}", Trim(message), position(ParseNumber<std::size_t>(at->second).value_or(0)));
  }
  throw Error(error.Type() == Type::IO ? ErrorCode::kIo : ErrorCode::kInvalidArgument, message);
}

// The module's entry point.
extern "C" QueryEngine::Starter* const kLochanStartEngine =
    [](QueryEngine::Resolver resolve, QueryEngine::Globber glob, std::shared_ptr<Storage> storage,
       const Context& context) -> std::unique_ptr<QueryEngine> {
  return std::make_unique<DuckDbEngine>(std::move(resolve), std::move(glob), std::move(storage), context);
};

}  // namespace lochan

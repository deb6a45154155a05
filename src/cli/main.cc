#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <clocale>
#include <csignal>
#include <cstring>
#include <span>

#include "base/errors.h"
#include "base/sql_cursor.h"
#include "base/tasks/executor.h"
#include "base/text.h"
#include "cli/completion_script.h"
#include "cli/serve_command.h"
#include "cli/sql_command.h"
#include "options/options.h"
#include "options/profiles.h"
#include "schema/value_text.h"
#include "table/results.h"

namespace lochan {
namespace {

enum ExitCode : std::uint8_t {
  kDone = 0,
  kFailed = 1,
  kWrongUsage = 2,
  kOutcomeUnknown = 3,
  kTimedOut = 124
};

Cancellation cancellation;

void OnInterrupt(int /*signal*/) {
  cancellation.Request();
  if (cancellation.requests() >= 3) EndAtOnce();
}

// Opens /dev/null for each closed standard stream. Otherwise a data file or a connection would get that
// descriptor, and lochan's messages would be written to it.
void HoldStandardStreams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Opened in the wrong direction, so that using the stream still fails.
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void PrepareProcess() {
  HoldStandardStreams();
  // Arrow's default allocator keeps freed memory for each thread, which with 64 threads triples the memory of
  // a write.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
  // Turn off glibc's fastbins: each large allocation would first merge all the small blocks that were freed
  // since the last one.
  mallopt(M_MXFAST, 0);
  // Each arena keeps the most that its threads ever held, and by default there are eight for a core. Without
  // one to spare, busy threads often share an arena and wait for its lock.
  mallopt(M_ARENA_MAX, CoreCount() + 1);

  struct sigaction action{};
  action.sa_handler = OnInterrupt;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::setlocale(LC_CTYPE, "");
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 8192));
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// Other users can read a process's arguments, so the secrets among them are blanked as soon as they are
// parsed.
void BlankSecrets(std::span<char*> arguments, const std::vector<std::string>& options,
                  std::string_view catalog, const std::vector<std::string>& commands) {
  std::vector<std::pair<std::string_view, std::size_t>> secrets;  // Each text, with where its secret starts.
  for (const std::string_view option : options) {
    const std::size_t equals = option.find('=');
    // An unknown key may be the misspelt key of a secret.
    const OptionInfo* known = LookUpOption(Trim(option.substr(0, equals)));
    if (equals != std::string_view::npos && (known == nullptr || known->type == OptionType::kSecret))
      secrets.emplace_back(option, equals + 1);
  }
  if (const std::size_t at = catalog.rfind('@'); at != std::string_view::npos && catalog.contains("://")) {
    if (const std::size_t colon = catalog.find(':', catalog.find("://") + 1); colon < at)
      secrets.emplace_back(catalog.substr(0, at), colon + 1);
  }
  for (const std::string& command : commands) {
    if (MaskAttachments(command) != command) secrets.emplace_back(command, 0);
  }
  for (char* argument : arguments) {
    for (const auto& [text, start] : secrets) {
      if (const std::size_t found = std::string_view(argument).find(text); found != std::string_view::npos)
        std::memset(argument + found + start, '*', text.size() - start);
    }
  }
}

struct Arguments {
  LakeOptions lake;
  std::optional<std::string> profile;
  std::string shell;
  std::vector<std::string> options;
  std::string format = "table";
  std::string log_format = "text";
  std::optional<std::string> summary_file;
  std::vector<std::string> variables;
  std::optional<std::int64_t> count;
  std::vector<std::string> commands;
  std::string file;
  bool echo = false;
  std::string table;
  PlanOptions plan;
  std::vector<std::string> partitions;
  std::optional<std::string> timeout;
  std::optional<std::string> newer_than;
  bool abandon = false;
  std::optional<std::string> older_than;
  server::Settings serve;
};

void AddSharedFlags(CLI::App& command, Arguments& arguments) {
  command
      .add_option("-w,--warehouse", arguments.lake.warehouse,
                  "Where the tables are: a directory, or a URL such as s3://bucket/prefix (Env: "
                  "LOCHAN_WAREHOUSE)")
      ->type_name("PATH");
  command
      .add_option(
          "--catalog", arguments.lake.catalog,
          "sqlite:FILE, postgresql://..., mysql://..., iceberg+https://..., glue, thrift://..., "
          "http(s)://... for Paimon's REST protocol, or filesystem. "
          "Default: SQLite inside a local warehouse, filesystem on an object store (Env: LOCHAN_CATALOG)")
      ->type_name("ADDRESS");
  command
      .add_option("--profile", arguments.profile,
                  "Take the warehouse, the catalog and options from this section of "
                  "~/.config/lochan/profiles.ini (Env: LOCHAN_PROFILE)")
      ->type_name("NAME");
  command
      .add_option(
          "-o,--option", arguments.options,
          "Set an option; repeatable. `lochan options` lists them. (Env: LOCHAN_OPTIONS, separated by ;)")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  command.add_option("--format", arguments.format, "How rows are printed: table, csv or jsonl")
      ->envname("LOCHAN_FORMAT")
      ->type_name("FORMAT");
  command
      .add_option("--log-format", arguments.log_format,
                  "How messages are printed: text, or json for a line with one object each")
      ->envname("LOCHAN_LOG_FORMAT")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("FORMAT");
}

void AddServeFlags(CLI::App& serve, server::Settings& settings) {
  serve
      .add_option("--listen", settings.listen,
                  "Where to listen. Port 0 picks one. Default: " + settings.listen)
      ->type_name("HOST:PORT");
  serve.add_flag("--allow-plain-http", settings.allow_plain_http, "Listen beyond loopback without TLS");
  serve
      .add_option("--token-file", settings.token_file,
                  "On each line a token, then read-only or read-write. Default: one token that lochan makes")
      ->type_name("FILE");
  CLI::Option* certificate =
      serve.add_option("--tls-cert", settings.tls_certificate, "The certificate chain, in PEM")
          ->type_name("FILE");
  certificate->needs(serve.add_option("--tls-key", settings.tls_key, "Its private key, in PEM")
                         ->needs(certificate)
                         ->type_name("FILE"));
  serve
      .add_option("--allow-prefix", settings.allowed_prefixes,
                  "Let clients name locations below this, outside the warehouse; repeatable")
      ->allow_extra_args(false)
      ->type_name("PATH");
  CLI::Option* role =
      serve
          .add_option("--vend-role", settings.role,
                      "Give clients credentials for one table at a time, by assuming this role")
          ->type_name("ARN");
  serve.add_option("--vend-seconds", settings.credential_seconds, "How long they last. Default: 3600")
      ->check(CLI::Range(900, 43200).description(""))
      ->needs(role)
      ->type_name("SECONDS");
  serve
      .add_option("--sts-endpoint", settings.sts_endpoint,
                  "Where to get them. Default: the store's endpoint, or Amazon's")
      ->needs(role)
      ->type_name("URL");
}

OutputFormat FormatOf(const std::string& name) {
  if (name == "table") return OutputFormat::kTable;
  if (name == "csv") return OutputFormat::kCsv;
  if (name == "jsonl") return OutputFormat::kJsonl;
  Fail(ErrorCode::kInvalidArgument, "--format cannot be {}. It takes table, csv or jsonl.", Excerpt(name));
}

// Flags come first. A profile is taken whole, so the variables for a warehouse and a catalog are not mixed
// into it. LOCHAN_PROFILE counts only without those two flags, lest its secrets go to another catalog.
Profile ChooseLake(const CLI::App& app, const Arguments& arguments) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  const bool has_warehouse = app.count("--warehouse") > 0;
  const bool has_catalog = app.count("--catalog") > 0;
  const std::string usual = has_warehouse || has_catalog ? "" : variable("LOCHAN_PROFILE");
  Profile chosen = arguments.profile || !usual.empty()
                       ? ReadProfile(arguments.profile.value_or(usual))
                       : Profile{variable("LOCHAN_WAREHOUSE"), variable("LOCHAN_CATALOG")};
  if (has_warehouse) chosen.warehouse = arguments.lake.warehouse;
  if (has_catalog) chosen.catalog = arguments.lake.catalog;
  return chosen;
}

CommandWords WordsOf(const CLI::App& command, std::string name) {
  CommandWords words{std::move(name)};
  for (const CLI::Option* option : command.get_options()) {
    std::vector<std::string> flags;
    for (const std::string& letter : option->get_snames()) flags.push_back("-" + letter);
    for (const std::string& word : option->get_lnames()) flags.push_back("--" + word);
    std::ranges::copy(flags, std::back_inserter(words.flags));
    if (option->get_items_expected_max() > 0)
      std::ranges::copy(flags, std::back_inserter(words.flags_with_values));
  }
  return words;
}

std::string CompletionScriptOf(const CLI::App& app, std::string_view shell) {
  std::vector<CommandWords> commands = {WordsOf(app, "")};
  for (const CLI::App* command : app.get_subcommands({}))
    commands.push_back(WordsOf(*command, command->get_name()));
  return CompletionScript(shell, commands);
}

std::map<std::string, std::string> OptionsOf(const Arguments& arguments) {
  std::vector<std::string_view> pairs;
  if (const char* variable = std::getenv("LOCHAN_OPTIONS")) pairs = Split(variable, ';');
  std::erase_if(pairs, [](std::string_view pair) { return Trim(pair).empty(); });
  pairs.insert(pairs.end(), arguments.options.begin(), arguments.options.end());
  std::map<std::string, std::string> options;
  for (const std::string_view pair : pairs) {
    const std::size_t equals = pair.find('=');
    // The message does not quote the text, which may be a secret.
    if (equals == std::string_view::npos)
      Fail(ErrorCode::kInvalidArgument, "An option has no '='. Write -o KEY=VALUE.");
    options[std::string(Trim(pair.substr(0, equals)))] = pair.substr(equals + 1);
  }
  return options;
}

Variables VariablesOf(const Arguments& arguments) {
  Variables variables;
  for (const std::string& pair : arguments.variables) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos)
      Fail(ErrorCode::kInvalidArgument, "A variable has no '='. Write --var NAME=VALUE.");
    variables[Lower(pair.substr(0, equals))] = {pair.substr(equals + 1)};
  }
  return variables;
}

void RunSql(const Arguments& arguments, ScriptRunner& runner) {
  for (const std::string& command : arguments.commands)
    runner.Run(command, &command == &arguments.commands.back() ? Part::kLast : Part::kNotLast);
  if (!arguments.commands.empty()) return;
  if (arguments.file.empty() && isatty(STDIN_FILENO) != 0) return RunShell(runner, cancellation);
  runner.Run(ReadScript(arguments.file.empty() ? "-" : arguments.file));
}

// An option's bare number is in milliseconds, but a flag's is in seconds.
std::chrono::milliseconds DurationOf(std::string_view flag, const std::string& text) {
  if (const std::optional<double> seconds = ParseNumber<double>(text)) {
    if (!(*seconds >= 0 && *seconds < 1e12))
      Fail(ErrorCode::kInvalidArgument, "{} takes seconds, 0 or more.", flag);
    return std::chrono::milliseconds(static_cast<std::int64_t>(*seconds * 1000));
  }
  const OptionInfo option{flag, OptionType::kDuration};
  return std::chrono::milliseconds(Options({{std::string(flag), text}}).Number(option));
}

WaitOptions WaitOptionsOf(const Arguments& arguments) {
  WaitOptions options{.count = arguments.count};
  if (arguments.timeout) options.timeout = DurationOf("--timeout", *arguments.timeout);
  if (!arguments.newer_than) return options;
  const std::string& text = *arguments.newer_than;
  // A smaller number is more likely a date without dashes, and a larger one milliseconds.
  if (const std::optional<double> seconds = ParseNumber<double>(text);
      seconds && *seconds >= 1e9 && *seconds < 1e10) {
    options.newer_than_millis = static_cast<std::int64_t>(*seconds * 1000);
  } else if (const std::optional<Value> time = ParseValue({TypeKind::kTimestampLtz, 9}, text)) {
    options.newer_than_millis = FloorDivide(std::get<std::int64_t>(*time), 1'000'000);
  } else if (const std::optional<Value> far = ParseValue({TypeKind::kTimestampLtz, 3}, text)) {
    options.newer_than_millis = std::get<std::int64_t>(*far);
  } else {
    Fail(ErrorCode::kInvalidArgument,
         "--newer-than cannot be {}. It takes a time such as 2026-05-01T10:00:00Z, or seconds since 1970.",
         Excerpt(text));
  }
  return options;
}

RecoverOptions RecoverOptionsOf(const Arguments& arguments) {
  if (arguments.abandon && arguments.table.empty())
    Fail(ErrorCode::kInvalidArgument, "Abandoning a commit can lose rows, so name its table.");
  RecoverOptions options{arguments.abandon};
  if (arguments.older_than) options.older_than = DurationOf("--older-than", *arguments.older_than);
  return options;
}

// The steps that succeeded are printed even if recovery then fails.
void RunRecover(Lake& lake, const Arguments& arguments, const RecoverOptions& options, OutputFormat format,
                Console& console) {
  Rows steps;
  const auto show = [&] {
    if (!steps.empty())
      PrintRows(RowsResult({{"table"}, {"action"}, {"detail"}}, steps), format,
                [&] { console.StopProgress(); });
  };
  console.StartStatement();
  try {
    lake.Recover(arguments.table, options,
                 [&](const RecoveryStep& step) { steps.push_back({step.table, step.action, step.detail}); });
  } catch (const Error&) {
    show();
    throw;
  }
  show();
  console.StopProgress();
  if (steps.empty()) console.Say("Nothing needs recovery.");
  if (!steps.empty() && arguments.lake.dry_run) console.Say("Dry run: nothing was changed.");
}

ExitCode ExitCodeOf(const Error& error) {
  if (error.code() == ErrorCode::kCommitUnknown) return kOutcomeUnknown;
  if (error.code() == ErrorCode::kTimedOut) return kTimedOut;
  return kFailed;
}

int Main(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("lochan writes, publishes and reads partitioned lake tables.", "lochan");
  app.set_version_flag("--version", "lochan " LOCHAN_VERSION);
  app.require_subcommand(1);
  app.footer("Exit codes: 0 done, 1 failed, 2 wrong usage, 3 outcome unknown, 124 timed out.");
  app.fallthrough();
  AddSharedFlags(app, arguments);

  CLI::App& sql =
      *app.add_subcommand("sql", "Run SQL statements, stopping at the first error; or open a shell");
  CLI::Option* command = sql.add_option("-c,--command", arguments.commands, "The statements to run")
                             ->allow_extra_args(false)
                             ->type_name("SQL");
  sql.add_option("file", arguments.file, "A file of statements, or - for standard input")
      ->excludes(command)
      ->type_name("");
  sql.add_flag("--dry-run", arguments.lake.dry_run,
               "Say what each write would delete and add, and change nothing")
      ->envname("LOCHAN_DRY_RUN");
  sql.add_option("--commit-id", arguments.lake.commit_id,
                 "Do not repeat a write that has already landed under this id")
      ->envname("LOCHAN_COMMIT_ID")
      ->check([](const std::string& key) { return Trim(key).empty() ? "The id is empty." : ""; })
      ->type_name("ID");
  sql.add_option("--var", arguments.variables, "What :NAME stands for in the statements; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
  sql.add_option("--summary-file", arguments.summary_file,
                 "Append a line with one JSON object for each write")
      ->envname("LOCHAN_SUMMARY_FILE")
      ->type_name("FILE");
  sql.add_flag("--echo", arguments.echo, "Print each statement, to standard error, before its result");

  CLI::App& plan =
      *app.add_subcommand("plan", "List the files that a scan would read, with their delete files");
  plan.add_option("table", arguments.table,
                  "A table's name, a Paimon or Iceberg table's directory, or an Iceberg metadata file")
      ->required()
      ->type_name("");
  plan.add_option("--where", arguments.plan.where, "Prune by this SQL condition")->type_name("EXPR");
  plan.add_flag("--summary", arguments.plan.summary,
                "Print only the counts of data files, delete files and pairs");

  CLI::App& wait = *app.add_subcommand("wait", "Wait until partitions are marked done");
  wait.add_option("table", arguments.table, "The table: orders or sales.orders")->required()->type_name("");
  wait.add_option("partition", arguments.partitions,
                  "Each as dt=2026-05-01,hh=3. None for a table without partitions")
      ->type_name("");
  wait.add_option("--count", arguments.count,
                  "Name only leading keys, and wait for this many partitions under them")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("N");
  wait.add_option("--timeout", arguments.timeout,
                  "Give up after this long, with exit code 124: 90, 2h. 0 looks once")
      ->type_name("DURATION");
  wait.add_option("--newer-than", arguments.newer_than,
                  "Count only markers written after this: ISO 8601, in UTC unless it has an offset, or "
                  "seconds since 1970")
      ->type_name("TIME");

  CLI::App& recover =
      *app.add_subcommand("recover", "Finish the commits of dead writers, and remove what they staged");
  recover.add_option("table", arguments.table, "The table. Without one, all")->type_name("");
  recover.add_flag("--dry-run", arguments.lake.dry_run, "Say what it would do, and change nothing")
      ->envname("LOCHAN_DRY_RUN");
  recover.add_flag("--abandon", arguments.abandon,
                   "Give up a commit that cannot be finished, and say what is lost");
  recover
      .add_option("--older-than", arguments.older_than,
                  "Take over from writers silent this long, their lock included: 10s, 5min")
      ->type_name("DURATION");

  CLI::App& serve = *app.add_subcommand(
      "serve", "Serve the catalog to other jobs, by Paimon's and Iceberg's REST protocols");
  AddServeFlags(serve, arguments.serve);

  const CLI::App& options = *app.add_subcommand("options", "List every option, with its default and meaning");

  CLI::App& completion =
      *app.add_subcommand("completion", "Print a script that completes commands in bash or zsh");
  completion.add_option("shell", arguments.shell, "bash or zsh")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}).description(""))
      ->type_name("");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& problem) {
    const bool is_unknown_command =
        problem.get_exit_code() != 0 && app.get_subcommands().empty() && app.remaining_size() > 0;
    if (!is_unknown_command) return app.exit(problem) == 0 ? kDone : kWrongUsage;
    app.exit(CLI::ValidationError(Format("lochan has no command {}.", Excerpt(app.remaining().front()))));
    return kWrongUsage;
  }

  BlankSecrets({argv, argv + argc}, arguments.options, arguments.lake.catalog, arguments.commands);
  PrepareProcess();
  const Cancellation never;  // The server logs its own shutdown, so the console must not.
  Console console(serve.parsed() ? never : cancellation, arguments.log_format == "json");
  std::optional<SummaryFile> summaries;
  std::optional<Lake> lake;
  std::optional<ScriptRunner> runner;
  bool serving = false;
  const auto say_what_stays = [&] {
    if (runner && runner->writes > 0) {
      console.Say(Format("{} of this script stay{} published. {}", Counted(runner->writes, "earlier write"),
                         runner->writes == 1 ? "s" : "",
                         arguments.lake.commit_id.empty()
                             ? "Running the whole script again would repeat what it wrote."
                             : "A run with the same --commit-id does not repeat what it wrote."));
    }
  };
  try {
    if (options.parsed() || completion.parsed()) {
      WriteOutput(options.parsed() ? OptionReference() : CompletionScriptOf(app, arguments.shell));
      return kDone;
    }
    const OutputFormat format = FormatOf(arguments.format);
    Profile chosen = ChooseLake(app, arguments);
    arguments.lake.warehouse = chosen.warehouse;
    arguments.lake.catalog = chosen.catalog;
    arguments.lake.options = OptionsOf(arguments);
    arguments.lake.options.merge(chosen.options);
    arguments.lake.variables = VariablesOf(arguments);
    if (arguments.summary_file && !arguments.lake.dry_run) summaries.emplace(*arguments.summary_file);
    arguments.lake.listener = &console;
    arguments.lake.cancellation = &cancellation;
    if (serve.parsed()) {
      RunServer(arguments.lake, arguments.serve, [&] { serving = true; });
      return kDone;
    }
    const WaitOptions wait_options = WaitOptionsOf(arguments);
    const RecoverOptions recover_options = RecoverOptionsOf(arguments);
    lake.emplace(arguments.lake);
    if (wait.parsed()) {
      console.StartStatement();
      lake->Wait(arguments.table, arguments.partitions, wait_options);
      console.StopProgress();
    } else if (recover.parsed()) {
      RunRecover(*lake, arguments, recover_options, format, console);
    } else if (plan.parsed()) {
      console.StartStatement();
      PrintRows(lake->Plan(arguments.table, arguments.plan), format, [&] { console.StopProgress(); });
    } else {
      RunSql(arguments,
             runner.emplace(*lake, console, format, arguments.echo, summaries ? &*summaries : nullptr));
    }
    return kDone;
  } catch (const OutputClosed&) {
    say_what_stays();
    return kFailed;
  } catch (const std::exception&) {
    const Error error = CurrentError();
    console.Report(error);
    say_what_stays();
    return lake || serving ? ExitCodeOf(error) : kWrongUsage;
  }
}

}  // namespace
}  // namespace lochan

int main(int argc, char** argv) { return lochan::Main(argc, argv); }

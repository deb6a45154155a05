#include "server/service.h"

#include <algorithm>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "options/catalog_options.h"
#include "server/log.h"
#include "server/paimon/routes.h"
#include "storage/s3/s3_storage.h"
#include "storage/stores.h"

namespace lochan::server {
namespace {

constexpr int kQuickSessions = 16;
constexpr int kSlowSessions = 4;

enum class Work : std::uint8_t { kRead, kWrite, kSlowWrite };

struct Route {
  std::string_view name;
  std::string_view method;
  std::string_view path;  // `*` is a name, `D` a database's path and `T` a table's.
  json (*answer)(const Call&);
  Work work = Work::kRead;
};

constexpr auto kRoutes = std::to_array<Route>({
    {"get_table", "GET", "T", GetTable},
    {"get_latest_snapshot", "GET", "T/snapshot", GetLatestSnapshot},
    {"commit", "POST", "T/commit", Commit, Work::kWrite},
    {"change_lock", "POST", "T/lock", ChangeLock, Work::kWrite},
    {"get_lock", "GET", "T/lock", GetLock},
    {"get_token", "GET", "T/token", GetToken},
    {"get_snapshot", "GET", "T/snapshots/*", GetSnapshot},
    {"list_snapshots", "GET", "T/snapshots", ListSnapshots},
    {"rollback", "POST", "T/rollback", RollBack, Work::kSlowWrite},
    {"list_partitions", "GET", "T/partitions", ListPartitions},
    {"list_partitions_by_filter", "POST", "T/partitions/list-by-filter", ListPartitions},
    {"list_partitions_by_names", "POST", "T/partitions/list-by-names", ListPartitionsByNames},
    {"create_partitions", "POST", "T/partitions", CreatePartitions, Work::kWrite},
    {"drop_partitions", "POST", "T/partitions/drop", DropPartitions, Work::kWrite},
    {"mark_partitions", "POST", "T/partitions/mark", MarkPartitions, Work::kWrite},
    {"alter_table", "POST", "T", AlterTable, Work::kSlowWrite},
    {"drop_table", "DELETE", "T", DropTable, Work::kSlowWrite},
    {"list_tables", "GET", "D/tables", ListTables},
    {"list_table_details", "GET", "D/table-details", ListTableDetails},
    {"create_table", "POST", "D/tables", CreateTable, Work::kWrite},
    {"register_table", "POST", "D/register", RegisterTable, Work::kWrite},
    {"list_all_tables", "GET", "tables", ListAllTables},
    {"get_table_by_id", "GET", "tables/id/*", GetTableById},
    {"rename_table", "POST", "tables/rename", RenameTable, Work::kWrite},
    {"list_views", "GET", "D/views", ListViews},
    {"get_view", "GET", "D/views/*", GetView},
    {"drop_view", "DELETE", "D/views/*", GetView, Work::kWrite},
    {"list_functions", "GET", "D/functions", ListFunctions},
    {"get_function", "GET", "D/functions/*", GetFunction},
    {"drop_function", "DELETE", "D/functions/*", GetFunction, Work::kWrite},
    {"list_databases", "GET", "databases", ListDatabases},
    {"create_database", "POST", "databases", CreateDatabase, Work::kWrite},
    {"get_database", "GET", "D", GetDatabase},
    {"drop_database", "DELETE", "D", DropDatabase, Work::kSlowWrite},
});
constexpr Route kConfig{"get_config", "GET", "", GetConfig};
constexpr std::string_view kPrefix = "lochan";

// If the parts of a path match the route, returns those that stand at its `*`, decoded.
std::optional<std::vector<std::string>> NamesIn(std::span<const std::string_view> parts, const Route& route) {
  std::string pattern(route.path);
  if (pattern[0] == 'T') pattern.replace(0, 1, "D/tables/*");
  if (pattern[0] == 'D') pattern.replace(0, 1, "databases/*");
  const std::vector<std::string_view> wanted = Split(pattern, '/');
  if (!std::ranges::equal(wanted, parts, [](auto a, auto b) { return a == "*" || a == b; }))
    return std::nullopt;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (wanted[i] == "*") names.push_back(FormDecode(parts[i]));
  }
  return names;
}

// An unknown path gets 501 and never 404, which a client would take for a missing table.
std::pair<const Route*, std::vector<std::string>> FindRoute(std::string_view method, std::string_view path) {
  if (method == kConfig.method && path == "/v1/config") return {&kConfig, {}};
  const std::vector<std::string_view> parts = Split(path, '/');
  if (parts.size() > 3 && parts[0].empty() && parts[1] == "v1") {
    if (parts[2] != kPrefix)
      throw Failure(400, Format("This catalog's prefix is '{}'. Leave out the option 'prefix', and any "
                                "path after the address's port.",
                                kPrefix));
    for (const Route& route : kRoutes) {
      if (route.method != method) continue;
      if (auto names = NamesIn(std::span(parts).subspan(3), route)) return {&route, std::move(*names)};
    }
  }
  throw Failure(501, Format("lochan's server has no {} {}.", method, Excerpt(path)));
}

std::string_view PathOf(std::string_view target) { return target.substr(0, target.find('?')); }

Options::Map QueryOf(std::string_view target) {
  Options::Map query;
  for (const std::string_view pair :
       Split(target.substr(std::min(target.size(), PathOf(target).size() + 1)), '&')) {
    if (const std::size_t equals = pair.find('='); equals != std::string_view::npos)
      query.emplace(FormDecode(pair.substr(0, equals)), FormDecode(pair.substr(equals + 1)));
  }
  return query;
}

json Parsed(const std::string& text) {
  try {
    if (json body = ParseJson(text.empty() ? "{}" : text); body.is_object()) return body;
  } catch (const Error& error) {
    throw Failure(400, Format("The request is refused: {}.", error.what()));
  } catch (const json::exception&) {
    throw Failure(400, "The request's body is not valid JSON.");
  }
  throw Failure(400, "The request's body is not a JSON object.");
}

std::string TextOf(const json& node) { return node.dump(-1, ' ', false, json::error_handler_t::replace); }

// A 5xx says that the change may have been made.
int StatusOf(ErrorCode code, const Request& request) {
  using enum ErrorCode;
  if (code == kUnsupported) return 501;
  if (code == kConflict || code == kLockUnavailable) return 409;
  if (code == kCancelled || code == kStaleRead) return 503;
  const bool about_request = request.method != "GET" && (code == kNotFound || code == kAlreadyExists);
  return code == kInvalidArgument || about_request ? 400 : 500;
}

// Call it inside a catch block.
Failure CurrentFailure(const Request& request) {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const json::exception& problem) {
    const std::string_view text = problem.what();
    return {400, Format("The request does not follow Paimon's protocol: {}.",
                        text.substr(text.find(' ') + 1, 200))};
  } catch (const std::exception&) {
    const Error error = CurrentError();
    return {StatusOf(error.code(), request), error.what()};
  }
}

Reply ReplyTo(const Failure& failure) {
  const auto or_null = [](const std::string& text) { return text.empty() ? json() : json(text); };
  Reply reply{failure.status, TextOf({{"code", failure.status},
                                      {"message", failure.what()},
                                      {"resourceType", or_null(failure.resource_type)},
                                      {"resourceName", or_null(failure.resource_name)}})};
  if (failure.status == 401) reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

Shared SharedOf(const Session& session, const LakeOptions& lake, const Settings& settings) {
  if (session.catalog().traits().keeps_files || !session.catalog().ServicesFor({}).locks->LeasesOf({})) {
    Fail(ErrorCode::kInvalidArgument,
         "The server keeps its tables in a SQL catalog. Pass --catalog sqlite:FILE, postgresql://... or "
         "mysql://....");
  }
  const std::string& warehouse = session.warehouse();
  Options options;
  for (const auto& [key, value] : lake.options) {
    if (LookUpOption(key) != nullptr) options.Set(key, value);
  }
  json defaults = {{"prefix", kPrefix}, {rest::kLockExtension, "1"}};
  if (options.Has(option::kLockEnabled) || !AbilitiesOf(warehouse).has_atomic_rename) {
    const bool locks = !options.Has(option::kLockEnabled) || options.Flag(option::kLockEnabled);
    defaults[option::kLockEnabled.key] = locks ? "true" : "false";
  }
  std::unique_ptr<Vendor> vendor;
  if (!settings.role.empty()) {
    if (&StoreTypeOf(warehouse) != &kS3)
      Fail(ErrorCode::kInvalidArgument,
           "Credentials are vended only for an s3:// warehouse. Leave out --vend-role.");
    CheckPolicyCanName(warehouse);
    const int seconds = settings.credential_seconds;
    vendor = std::make_unique<Vendor>(MakeKeyIssuer(options, settings.role, settings.sts_endpoint, seconds),
                                      seconds);
    defaults["data-token.enabled"] = "true";
  }
  return {Boundary(warehouse, settings.allowed_prefixes), std::move(defaults), std::move(vendor)};
}

}  // namespace

Service::Service(const LakeOptions& lake, const Settings& settings)
    : access_(settings.token_file),
      quick_(lake, kQuickSessions),
      slow_(lake, kSlowSessions),
      shared_(SharedOf(*quick_.Borrow(), lake, settings)) {}

void Service::CheckCatalog() { quick_.Borrow()->catalog().FindDatabase(std::string(kDefaultDatabase)); }

// The health check needs no token, so the cause of a failure goes only to the log.
Reply Service::Health() {
  try {
    CheckCatalog();
    return {.body = R"({"status":"ok"})"};
  } catch (const Error& error) {
    Log::Write(error.what());
    throw Failure(503, "The catalog's database cannot be read. See the server's log.");
  }
}

Reply Service::Dispatch(const Request& request, Trace& trace) {
  if (request.refused != 0)
    throw Failure(request.refused, "The request is not HTTP/1.1, or is larger than the server's limits.");
  const std::string_view path = PathOf(request.target);
  if (request.method == "GET" && path == "/health") {
    trace.route = "health";
    return Health();
  }

  trace.caller = access_.Admit(request);
  if (request.method == "GET" && path == "/metrics") {
    trace.route = "metrics";
    return {.body = shared_.metrics.Text(), .type = "text/plain; version=0.0.4"};
  }

  auto [route, names] = FindRoute(request.method, path);
  trace.route = route->name;
  if (route->work != Work::kRead && !trace.caller.may_write)
    throw Failure(403, "The token is read-only. Use one that is read-write.");

  const RequestMemory::Body received(memory_, request);
  json body = Parsed(received.text());

  // A request for a lock waits in the queue before it borrows a session.
  const json action = route->answer == ChangeLock ? Member(body, "action", json()) : json();
  const auto run = [&] {
    const SessionPool::Loan session = (route->work == Work::kSlowWrite ? slow_ : quick_).Borrow();
    return route->answer(
        {shared_, *session, trace.caller, std::move(names), QueryOf(request.target), std::move(body)});
  };
  const json answer = action == "acquire" ? lock_queue_.Acquire(std::string(path), run) : run();
  if (action == "release") lock_queue_.Leave(std::string(path));
  return {.body = answer.is_null() ? "{}" : TextOf(answer)};
}

Reply Service::Answer(const Request& request) {
  const Stopwatch stopwatch;
  ++shared_.metrics.in_flight;
  Trace trace;
  Reply reply;
  std::string cause;
  try {
    reply = Dispatch(request, trace);
  } catch (const std::exception&) {
    const Failure failure = CurrentFailure(request);
    if (failure.status >= 500) cause = Format(" {}", failure.what());
    reply = ReplyTo(failure);
  }
  --shared_.metrics.in_flight;
  const std::string id = Format("{:016x}", RandomBits());
  reply.headers.insert({{"x-request-id", id}, {"Cache-Control", "no-store"}});
  const double seconds = stopwatch.seconds();
  shared_.metrics.Count(trace.route, reply.status, seconds);
  Log::Write(Format("{} {} token={} {} {} {} {:.1f}ms{}", id, request.peer,
                    trace.caller.line == 0 ? "-" : std::to_string(trace.caller.line),
                    request.method.substr(0, 10), PathOf(request.target).substr(0, 1000), reply.status,
                    seconds * 1000, cause));
  return reply;
}

}  // namespace lochan::server

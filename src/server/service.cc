#include "server/service.h"

#include <algorithm>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/sql/sql_catalog.h"
#include "http/url.h"
#include "server/iceberg/protocol.h"
#include "server/log.h"
#include "server/paimon/protocol.h"
#include "storage/s3/s3_storage.h"
#include "storage/stores.h"

namespace lochan::server {
namespace {

constexpr int kQuickSessions = 16;
constexpr int kSlowSessions = 4;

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

// Call it inside a catch block.
Failure CurrentFailure(const Protocol& protocol, const Request& request) {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const json::exception& problem) {
    const std::string_view text = problem.what();
    return {400, Format("The request does not follow {}: {}.", protocol.name(),
                        text.substr(text.find(' ') + 1, 200))};
  } catch (const std::exception&) {
    const Error error = CurrentError();
    return {protocol.StatusOf(error.code(), request.method), error.what()};
  }
}

Reply ReplyTo(const Protocol& protocol, const Failure& failure) {
  Reply reply{failure.status, TextOf(protocol.Describe(failure))};
  if (failure.status == 401) reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

Shared SharedOf(const AttachedCatalog& home, const Settings& settings) {
  if (dynamic_cast<SqlCatalog*>(&home.catalog()) == nullptr) {
    Fail(ErrorCode::kInvalidArgument,
         "The server keeps its tables in a SQL catalog. Pass --catalog sqlite:FILE, postgresql://... or "
         "mysql://....");
  }
  const std::string& warehouse = home.warehouse();
  const Options& options = home.address().connection;
  std::unique_ptr<Vendor> vendor;
  if (!settings.role.empty()) {
    if (&StoreTypeOf(warehouse) != &kS3)
      Fail(ErrorCode::kInvalidArgument,
           "Credentials are vended only for an s3:// warehouse. Leave out --vend-role.");
    CheckPolicyCanName(warehouse);
    const int seconds = settings.credential_seconds;
    vendor = std::make_unique<Vendor>(MakeKeyIssuer(options, settings.role, settings.sts_endpoint, seconds),
                                      seconds);
  }
  return {Boundary(warehouse, settings.allowed_prefixes), std::move(vendor)};
}

}  // namespace

Service::Service(const LakeOptions& lake, const Settings& settings)
    : access_(settings.token_file),
      quick_(lake, kQuickSessions),
      slow_(lake, kSlowSessions),
      shared_(SharedOf(quick_.Borrow()->default_catalog(), settings)),
      paimon_(MakePaimonProtocol(shared_, quick_.Borrow()->default_catalog())),
      iceberg_(MakeIcebergProtocol()) {}

void Service::CheckCatalog() {
  quick_.Borrow()->default_catalog().catalog().FindDatabase(std::string(kDefaultDatabase));
}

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

Reply Service::Dispatch(Protocol& protocol, const Request& request, Trace& trace) {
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

  Route route = protocol.FindRoute(request.method, path);
  trace.route = route.name;
  if (route.work != Work::kRead && !trace.caller.may_write)
    throw Failure(403, "The token is read-only. Use one that is read-write.");

  const RequestMemory::Body received(memory_, request);
  Admitted admitted{shared_, trace.caller, std::move(route.names), QueryOf(request.target),
                    Parsed(received.text())};
  return route.answer(admitted, route.work == Work::kSlowWrite ? slow_ : quick_);
}

Reply Service::Answer(const Request& request) {
  const Stopwatch stopwatch;
  ++shared_.metrics.in_flight;
  Trace trace;
  Reply reply;
  std::string cause;
  Protocol& protocol = IsWithin(PathOf(request.target), kIcebergPath) ? *iceberg_ : *paimon_;
  try {
    reply = Dispatch(protocol, request, trace);
  } catch (const std::exception&) {
    const Failure failure = CurrentFailure(protocol, request);
    if (failure.status >= 500) cause = Format(" {}", failure.what());
    reply = ReplyTo(protocol, failure);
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

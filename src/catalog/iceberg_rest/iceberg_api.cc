#include "catalog/iceberg_rest/iceberg_api.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "http/url.h"
#include "options/rest_options.h"

namespace lochan::iceberg_rest {
namespace {

constexpr std::string_view kPrefixPart = "/v1/{prefix}";

// Those that a catalog has if it does not say, as far as lochan uses them.
constexpr auto kUsualEndpoints = std::to_array<std::string_view>(
    {"GET /namespaces", "POST /namespaces", "GET /namespaces/{namespace}", "DELETE /namespaces/{namespace}",
     "GET /namespaces/{namespace}/tables", "POST /namespaces/{namespace}/tables",
     "GET /namespaces/{namespace}/tables/{table}", "POST /namespaces/{namespace}/tables/{table}",
     "DELETE /namespaces/{namespace}/tables/{table}", "POST /namespaces/{namespace}/register",
     "POST /tables/rename"});

rest::Complaint ReadIcebergComplaint(int status, const json& body) {
  constexpr int kTokenExpired = 419;
  const bool is_own = body.contains("error") && body["error"].is_object();
  const json& error = is_own ? body["error"] : body;
  return {status == kTokenExpired ? 401 : status, is_own && error.contains("type"),
          rest::TextIn(error, "type"), rest::TextIn(error, "message")};
}

constexpr rest::Protocol kIcebergProtocol{"Iceberg's REST protocol", "an Iceberg REST catalog",
                                          "Give it a 'token', a 'credential' or 'rest.sigv4-enabled' that it "
                                          "accepts. The default catalog, and no other, "
                                          "also takes LOCHAN_TOKEN.",
                                          ReadIcebergComplaint,
                                          [](std::string_view text) { return PercentEncode(text); }};

void Substitute(std::string& text, std::string_view part, const std::string& with) {
  if (const std::size_t at = text.find(part); at != std::string::npos) text.replace(at, part.size(), with);
}

}  // namespace

std::vector<std::string> LevelsOf(std::string_view database) {
  return std::ranges::to<std::vector<std::string>>(Split(database, '.'));
}

json IdentifierOf(const TableName& name) {
  return {{"namespace", LevelsOf(name.database)}, {"name", name.table}};
}

IcebergApi::IcebergApi(std::string_view address, std::string warehouse, const Options& options,
                       const Context& context)
    : client_(address, kIcebergProtocol, options, context),
      login_(client_),
      warehouse_(std::move(warehouse)) {
  client_.RefuseToExpose("Tokens and the tables' credentials");
}

const IcebergApi::Configuration& IcebergApi::configuration() {
  const std::scoped_lock lock(configuring_);
  if (configuration_) return *configuration_;
  const Options& own = client_.options();
  rest::Call call = rest::Call::Get("read the catalog's configuration", "/v1/config");
  if (!warehouse_.empty()) call.query["warehouse"] = warehouse_;
  call.headers = rest::HeadersIn(own);
  const json reply = login_.Send(call);

  return configuration_.emplace(client_.Reading([&] {
    if (!reply.contains("defaults") && !reply.contains("overrides"))
      Fail(ErrorCode::kIo, "{} does not answer as an Iceberg REST catalog. Check the address.",
           client_.address());
    Options::Map merged = rest::TextMap(reply, "overrides");
    merged.insert(own.values().begin(), own.values().end());
    merged.merge(rest::TextMap(reply, "defaults"));
    if (merged.contains("lochan.lock-version")) {
      Fail(ErrorCode::kInvalidArgument,
           "{0} is where lochan serves Paimon's protocol. Write iceberg+{0}/iceberg.", client_.address());
    }
    Configuration read{.separator =
                           PercentEncode(merged.emplace("namespace-separator", "%1F").first->second, "%")};
    read.options = Options(std::move(merged));
    for (std::string endpoint : rest::Member<std::vector<std::string>>(reply, "endpoints")) {
      Substitute(endpoint, kPrefixPart, "");
      read.endpoints.insert(std::move(endpoint));
    }
    if (read.endpoints.empty()) {
      for (const std::string_view endpoint : kUsualEndpoints) read.endpoints.emplace(endpoint);
    }
    return read;
  }));
}

bool IcebergApi::Has(std::string_view endpoint) { return configuration().endpoints.contains(endpoint); }

std::string IcebergApi::AsParameter(const std::string& database) {
  return Join(LevelsOf(database), FormDecode(configuration().separator));
}

json IcebergApi::Send(const Request& request) {
  const Configuration& settings = configuration();
  if (!Has(request.endpoint)) {
    Fail(ErrorCode::kUnsupported, "Cannot {}: the catalog {} does not offer {}. Ask its operator.",
         request.what, client_.address(), request.endpoint);
  }
  const std::vector<std::string_view> parts = Split(request.endpoint, ' ');
  std::string path(parts[1]);
  std::vector<std::string> levels = LevelsOf(request.name.database);
  for (std::string& level : levels) level = PercentEncode(level);
  for (const char* part : {"{table}", "{view}"}) Substitute(path, part, PercentEncode(request.name.table));
  Substitute(path, "{namespace}", Join(levels, settings.separator));
  // A prefix is a part of a path already, and may have several levels.
  std::string prefix = PercentEncode(settings.options.Text(option::kRestPrefix), "/%:");
  while (prefix.ends_with('/')) prefix.pop_back();

  const bool is_safe = parts[0] == "GET" || request.is_repeatable;
  rest::Call call{request.what,
                  std::string(parts[0]),
                  Format("/v1{}{}{}", prefix.empty() || prefix.starts_with('/') ? "" : "/", prefix, path),
                  request.query,
                  request.body,
                  is_safe ? rest::Call::Repeat::kSafe : rest::Call::Repeat::kUnsafe,
                  request.headers};
  call.headers.merge(rest::HeadersIn(settings.options));
  return login_.Send(call);
}

std::optional<json> IcebergApi::Find(const Request& request) {
  configuration();  // Fetched first, so that a 404 for the configuration is not taken for this call's.
  try {
    return Send(request);
  } catch (const rest::Rejection& rejection) {
    // These two say that a table's metadata file is missing, or the whole warehouse.
    if (rejection.status != 404 || rejection.type == "NotFoundException" ||
        rejection.type == "NoSuchWarehouseException")
      throw;
    return std::nullopt;
  }
}

// An empty token asks for the first page. An empty page may still have a next one.
void IcebergApi::ForEachItem(Request request, const char* key, const std::function<void(const json&)>& take) {
  constexpr int kPageSize = 1000;
  request.query["pageSize"] = std::to_string(kPageSize);
  std::string& token = request.query["pageToken"];
  std::set<std::string> tokens;
  do {
    client_.context().ThrowIfCancelled();
    const json page = Send(request);
    client_.Reading([&] {
      if (!page.contains(key) && !page.contains("next-page-token"))
        Fail(ErrorCode::kIo, "Cannot {}: the reply of {} has no '{}'. Check the address.", request.what,
             client_.address(), key);
      for (const json& item : rest::Member(page, key, json::array())) take(item);
      token = rest::Member<std::string>(page, "next-page-token");
    });
    if (!tokens.insert(token).second)
      Fail(ErrorCode::kIo, "Cannot {}: {} gives the same page again and again. Check its logs.", request.what,
           client_.address());
  } while (!token.empty());
}

}  // namespace lochan::iceberg_rest

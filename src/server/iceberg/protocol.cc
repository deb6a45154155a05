#include "server/iceberg/protocol.h"

#include <array>

#include "base/format.h"
#include "base/text.h"
#include "server/iceberg/routes.h"

namespace lochan::iceberg_server {
namespace {

using server::Work;

struct Endpoint {
  std::string_view name;
  std::string_view method;
  std::string_view path;  // After `/v1/`. `N` is a namespace's path, `T` a table's and `V` a view's.
  Answer (*answer)(const Call&);
  Work work = Work::kRead;

  std::string Pattern() const {
    std::string pattern(path);
    if (pattern[0] == 'T') pattern.replace(0, 1, "N/tables/{table}");
    if (pattern[0] == 'V') pattern.replace(0, 1, "N/views/{view}");
    if (pattern[0] == 'N') pattern.replace(0, 1, "namespaces/{namespace}");
    return pattern;
  }
};

constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"iceberg_load_table", "GET", "T", LoadTable},
    {"iceberg_commit", "POST", "T", UpdateTable, Work::kWrite},
    {"iceberg_table_exists", "HEAD", "T", TableExists},
    {"iceberg_drop_table", "DELETE", "T", DropTable, Work::kSlowWrite},
    {"iceberg_unregister_table", "POST", "T/unregister", UnregisterTable, Work::kWrite},
    {"iceberg_load_credentials", "GET", "T/credentials", LoadCredentials},
    {"iceberg_report_metrics", "POST", "T/metrics", TableExists},
    {"iceberg_list_tables", "GET", "N/tables", ListTables},
    {"iceberg_create_table", "POST", "N/tables", CreateTable, Work::kWrite},
    {"iceberg_register_table", "POST", "N/register", RegisterTable, Work::kWrite},
    {"iceberg_rename_table", "POST", "tables/rename", RenameTable, Work::kWrite},
    {"iceberg_commit_transaction", "POST", "transactions/commit", CommitTransaction, Work::kWrite},
    {"iceberg_list_namespaces", "GET", "namespaces", ListNamespaces},
    {"iceberg_create_namespace", "POST", "namespaces", CreateNamespace, Work::kWrite},
    {"iceberg_load_namespace", "GET", "N", LoadNamespace},
    {"iceberg_namespace_exists", "HEAD", "N", NamespaceExists},
    {"iceberg_drop_namespace", "DELETE", "N", DropNamespace, Work::kWrite},
    {"iceberg_update_namespace", "POST", "N/properties", UpdateNamespace, Work::kWrite},
    {"iceberg_list_views", "GET", "N/views", ListViews},
    {"iceberg_create_view", "POST", "N/views", CreateView, Work::kWrite},
    {"iceberg_register_view", "POST", "N/register-view", RegisterView, Work::kWrite},
    {"iceberg_load_view", "GET", "V", LoadView},
    {"iceberg_view_exists", "HEAD", "V", ViewExists},
    {"iceberg_replace_view", "POST", "V", ReplaceView, Work::kWrite},
    {"iceberg_drop_view", "DELETE", "V", DropView, Work::kWrite},
    {"iceberg_rename_view", "POST", "views/rename", RenameView, Work::kWrite},
});

// The tokens do not expire, so Java need not try to exchange them.
Answer GetIcebergConfig(const Call& call) {
  call.CheckWarehouse(call.home.warehouse());
  json endpoints = json::array();
  for (const Endpoint& endpoint : kEndpoints)
    endpoints.push_back(Format("{} /v1/{{prefix}}/{}", endpoint.method, endpoint.Pattern()));
  return TextOf({{"defaults", {{"token-refresh-enabled", "false"}}},
                 {"overrides", call.Overrides()},
                 {"endpoints", std::move(endpoints)}});
}

constexpr Endpoint kIcebergConfig{"iceberg_get_config", "GET", "config", GetIcebergConfig};

// The tables or views whose metadata a request uses.
std::set<TableName> NamesWithMetadata(const Endpoint& endpoint, const server::Admitted& request) {
  constexpr std::size_t kMostChanges = 100;
  if (endpoint.answer == TableExists || endpoint.answer == ViewExists) return {};
  if (request.names.size() == 2) return {{DatabaseInUrl(request.names[0]), request.names[1]}};
  if (endpoint.answer != CommitTransaction) return {};
  const json& changes = request.body.at("table-changes");
  if (changes.size() > kMostChanges)
    Fail(ErrorCode::kInvalidArgument, "A transaction changes at most {} tables. Split it.", kMostChanges);
  std::set<TableName> names;
  for (const json& change : changes) names.insert(NameIn(change.at("identifier")));
  return names;
}

std::string_view ExceptionFor(int status) {
  if (status == 401) return "NotAuthorizedException";
  if (status == 403) return "ForbiddenException";
  if (status == 406) return "UnsupportedOperationException";
  if (status == 409) return "CommitFailedException";
  if (status == 503) return "ServiceUnavailableException";
  return status < 500 ? "BadRequestException" : "ServiceFailureException";
}

class IcebergProtocol final : public server::Protocol {
 public:
  std::string_view name() const override { return "Iceberg's protocol"; }

  // An unknown path gets 406 and never 404, which a client would take for a missing table.
  server::Route FindRoute(std::string_view method, std::string_view path) override {
    const std::vector<std::string_view> parts = Split(path.substr(server::kIcebergPath.size()), '/');
    if (parts.size() > 2 && parts[1] == "v1") {
      const std::span<const std::string_view> rest = std::span(parts).subspan(2);
      if (method == kIcebergConfig.method && server::NamesIn(rest, kIcebergConfig.path))
        return Bound(kIcebergConfig, {});
      for (const Endpoint& endpoint : kEndpoints) {
        if (endpoint.method != method) continue;
        if (auto names = server::NamesIn(rest, endpoint.Pattern())) return Bound(endpoint, std::move(*names));
      }
    }
    throw Failure(406, Format("lochan's server has no {} {}. /iceberg/v1/config lists what it has.", method,
                              Excerpt(path)));
  }

  // A 5xx says that the change may have been made.
  int StatusOf(ErrorCode code, std::string_view /*method*/) const override {
    using enum ErrorCode;
    if (code == kInvalidArgument) return 400;
    if (code == kUnsupported) return 406;
    if (code == kConflict) return 409;
    return code == kCancelled ? 503 : 500;
  }

  json Describe(const Failure& failure) const override {
    return {{"error",
             {{"message", failure.what()},
              {"type", failure.type.empty() ? ExceptionFor(failure.status) : failure.type},
              {"code", failure.status}}}};
  }

 private:
  server::Route Bound(const Endpoint& endpoint, std::vector<std::string> names) {
    const auto answer = [this, &endpoint](server::Admitted& request, server::SessionPool& sessions) {
      // The turns come first, so that requests which wait for one table hold up no other.
      MetadataCache::Turns turns(cache_, NamesWithMetadata(endpoint, request));
      const server::SessionPool::Loan session = sessions.Borrow();
      const AttachedCatalog& home = session->default_catalog();
      Answer body =
          endpoint.answer({std::move(request), home, static_cast<SqlCatalog&>(home.catalog()), turns});
      return body ? server::Reply{.body = std::move(*body)} : server::Reply{.status = 204};
    };
    return {endpoint.name, endpoint.work, std::move(names), answer};
  }

  MetadataCache cache_;
};

}  // namespace
}  // namespace lochan::iceberg_server

std::unique_ptr<lochan::server::Protocol> lochan::server::MakeIcebergProtocol() {
  return std::make_unique<iceberg_server::IcebergProtocol>();
}

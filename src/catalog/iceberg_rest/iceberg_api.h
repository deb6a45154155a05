#pragma once

#include <set>

#include "catalog/iceberg_rest/login.h"
#include "table/table.h"

namespace lochan::iceberg_rest {

using rest::json;

/// One of the protocol's operations on a namespace or a table.
struct Request {
  std::string what;  ///< Follows "Cannot" in a message.
  /// As a catalog lists it, without `/v1/{prefix}`: `GET /namespaces/{namespace}/tables/{table}`.
  std::string_view endpoint;
  TableName name;  ///< For the endpoint's `{namespace}` and `{table}`.
  json body;
  rest::Query query;
  HttpHeaders headers;
  /// Whether it may be sent again though it is no GET.
  bool is_repeatable = false;
};

/// Requests to an Iceberg REST catalog. The first one asks for its configuration. Thread-safe.
class IcebergApi {
 public:
  /// Checks the address and the options, and does no I/O.
  IcebergApi(std::string_view address, std::string warehouse, const Options& options, const Context& context);

  const rest::JsonClient& client() const { return client_; }
  /// The catalog's defaults, overridden by the session's options, and those by the catalog's overrides.
  const Options& options() { return configuration().options; }
  bool Has(std::string_view endpoint);

  /// As JsonClient::Send(). Refuses an endpoint that the catalog lacks.
  json Send(const Request& request);
  /// Nothing if the catalog says that the namespace or the table does not exist.
  std::optional<json> Find(const Request& request);
  /// Passes on each item of the list `key`, over all pages.
  void ForEachItem(Request request, const char* key, const std::function<void(const json&)>& take);

  /// A namespace as the query parameter `parent` has it.
  std::string AsParameter(const std::string& database);

 private:
  struct Configuration {
    Options options;
    std::string separator;  ///< Between the levels of a namespace; encoded.
    std::set<std::string, std::less<>> endpoints;
  };

  const Configuration& configuration();

  rest::JsonClient client_;
  Login login_;
  const std::string warehouse_;
  std::mutex configuring_;
  std::optional<Configuration> configuration_;
};

/// A namespace's levels, from its name with dots.
std::vector<std::string> LevelsOf(std::string_view database);
json IdentifierOf(const TableName& name);

}  // namespace lochan::iceberg_rest

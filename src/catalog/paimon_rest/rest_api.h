#pragma once

#include "catalog/paimon_rest/protocol.h"

namespace lochan::rest {

/// Requests to a Paimon REST catalog. The first one asks for its configuration. A Call's path follows the
/// catalog's prefix. Thread-safe.
class Api {
 public:
  /// Checks the address and the options, and does no I/O. `warehouse` is the catalog's name, or empty.
  Api(std::string_view address, std::string warehouse, const Options& options, const Context& context);

  const Context& context() const { return client_.context(); }
  const Options& own_options() const { return client_.options(); }
  /// The catalog's defaults, overridden by the session's options, and those by the catalog's overrides.
  const Options& options();

  /// As JsonClient::Send().
  json Send(Call call);
  /// Nothing if the catalog says that it does not exist.
  std::optional<json> Find(const Call& call);
  /// Passes on each item of the list `key`, over all pages.
  void ForEachItem(Call call, const char* key, const std::function<void(const json&)>& take);

  /// As JsonClient::Reading().
  template <typename Read>
  auto Reading(const Read& read) const {
    return client_.Reading(read);
  }

 private:
  JsonClient client_;
  const std::string warehouse_;
  const Authenticate authenticate_;
  std::mutex configuring_;
  std::optional<Options> options_;
};

std::string DatabasePath(std::string_view database);
std::string TablePath(const TableName& name);

}  // namespace lochan::rest

#pragma once

#include "catalog/iceberg_rest/iceberg_api.h"
#include "catalog/iceberg_rest/vended_storage.h"
#include "table/snapshot/metadata_service.h"

namespace lochan::iceberg_rest {

/// The table of one name in the catalog.
class RemoteTable final : public MetadataService {
 public:
  /// `api` must outlive it. `elsewhere` is for the paths for which the catalog gives nothing.
  RemoteTable(IcebergApi& api, TableName name, std::shared_ptr<Storage> elsewhere);

  /// For the table's files. Its first request asks the catalog for credentials, unless a reply has had them.
  Storage& storage() { return *storage_; }

  std::optional<State> Load() override;
  std::optional<State> Recall(const std::string& file) override;
  std::optional<State> Commit(const json& requirements, const json& updates) override;
  std::optional<State> Stage(const json& request) override;
  std::optional<State> Create(const json& request) override;
  std::optional<State> Register(const std::string& file) override;

 private:
  std::shared_ptr<const StoreGrants> Grants(bool must_be_new);
  void AskForCredentials();

  Request RequestTo(std::string_view verb, std::string_view endpoint, json body = {}) const;
  std::optional<json> Change(const Request& request);
  State Remember(json reply, bool has_settings);

  IcebergApi& api_;
  const TableName name_;
  const std::unique_ptr<Storage> storage_;
  std::mutex mutex_;  ///< Never held during a request.
  std::optional<State> last_;
  json staged_;  ///< The request that stages the table again, while it is only staged.
  Options::Map settings_;
  std::shared_ptr<const StoreGrants> grants_;
};

}  // namespace lochan::iceberg_rest

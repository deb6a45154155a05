#pragma once

#include "server/iceberg/call.h"

/// One function for each route, named as Iceberg's OpenAPI file names the operation.
namespace lochan::iceberg_server {

/// The reply's body. Nothing stands for 204.
using Answer = std::optional<std::string>;

Answer ListNamespaces(const Call& call);
Answer CreateNamespace(const Call& call);
Answer LoadNamespace(const Call& call);
Answer NamespaceExists(const Call& call);
Answer UpdateNamespace(const Call& call);
Answer DropNamespace(const Call& call);

Answer ListTables(const Call& call);
Answer TableExists(const Call& call);
Answer RenameTable(const Call& call);
Answer ListViews(const Call& call);
Answer ViewExists(const Call& call);
Answer RenameView(const Call& call);

Answer CreateTable(const Call& call);
Answer RegisterTable(const Call& call);
Answer LoadTable(const Call& call);
Answer LoadCredentials(const Call& call);
Answer UpdateTable(const Call& call);
Answer CommitTransaction(const Call& call);
Answer DropTable(const Call& call);
Answer UnregisterTable(const Call& call);

Answer CreateView(const Call& call);
Answer RegisterView(const Call& call);
Answer LoadView(const Call& call);
Answer ReplaceView(const Call& call);
Answer DropView(const Call& call);

}  // namespace lochan::iceberg_server

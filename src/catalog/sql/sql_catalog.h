#pragma once

#include "catalog/catalog.h"
#include "catalog/sql/sql_database.h"

namespace lochan {

class IcebergEntries;

/// A catalog in a SQL database, laid out as Paimon's and Iceberg's JDBC catalogs with lochan's tables beside
/// them. What it has beyond any other catalog is for the server. Those calls take names as they are stored.
class SqlCatalog : public Catalog {
 public:
  /// As SqlDatabase::Transaction(). The catalog's own calls within `body` join it.
  virtual void Transaction(const std::function<void()>& body) = 0;

  virtual std::vector<std::string> StoredDatabases() = 0;
  /// Sets a database's comment, or removes it if it is empty.
  virtual void SetComment(const std::string& database, const std::string& comment) = 0;
  virtual IcebergEntries& iceberg() = 0;
};

std::unique_ptr<Catalog> MakeSqlCatalog(const SqlConnector& connect, std::string warehouse,
                                        const Options& options, const Context& context,
                                        const std::shared_ptr<Storage>& storage = nullptr);

}  // namespace lochan

#pragma once

#include "catalog/catalog.h"
#include "catalog/sql/sql_database.h"

namespace lochan {

/// A catalog in a SQL database, laid out as Paimon's JDBC catalog with lochan's tables beside it.
std::unique_ptr<Catalog> MakeSqlCatalog(const SqlConnector& connect, std::string warehouse,
                                        const Options& options, const Context& context,
                                        std::shared_ptr<Storage> storage = nullptr);

}  // namespace lochan

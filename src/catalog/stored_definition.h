#pragma once

#include "catalog/catalog.h"
#include "table/lifecycle/stored_table.h"

namespace lochan {

/// The JSON in which lochan's own catalogs keep a database's definition.
std::string SerializeDatabase(const Database& database);
Database ParseDatabase(std::string_view text, const std::string& name);

}  // namespace lochan

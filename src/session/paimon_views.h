#pragma once

#include "session/attached_catalog.h"

/// The views that Paimon's clients keep in `lochan serve`. lochan does not run them. Each is a file in the
/// warehouse, so any catalog can have them.
namespace lochan {

std::string PaimonViewPath(const AttachedCatalog& home, const TableName& name);
/// Sorted.
std::vector<std::string> ListPaimonViews(const AttachedCatalog& home, const std::string& database);

}  // namespace lochan

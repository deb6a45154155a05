#pragma once

#include "catalog/catalog.h"

namespace lochan {

/// Puts `name` into the TableName::catalog of the tables that `real` gives, and takes it out of those that
/// it is given. So no kind of catalog needs to know under which name it is attached.
std::unique_ptr<Catalog> WithName(std::unique_ptr<Catalog> real, std::string name);

}  // namespace lochan

#pragma once

#include "base/option_list.h"

/// The options of catalogs and their locks.
namespace lochan::option {

inline constexpr OptionInfo kCatalogKey{"catalog-key", kText, kConnection, "jdbc",
                                        "Keeps apart several catalogs in one SQL database."};

inline constexpr std::array kCatalogOptions = {&kCatalogKey};

}  // namespace lochan::option

#include "catalog/view.h"

namespace lochan {
namespace {

constexpr const char* kDatabaseProperty = "lochan.database";
constexpr const char* kAliasProperty = "lochan.catalog-alias";

}  // namespace

Options::Map PropertiesOfView(const View& view) {
  return {{kDatabaseProperty, view.database}, {kAliasProperty, view.catalog_alias}};
}

void ReadViewProperties(const Options::Map& properties, View& view) {
  if (properties.contains(kDatabaseProperty)) view.database = properties.at(kDatabaseProperty);
  if (properties.contains(kAliasProperty)) view.catalog_alias = properties.at(kAliasProperty);
}

}  // namespace lochan

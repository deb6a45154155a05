#include "catalog/sql/sql_views.h"

#include "base/errors.h"
#include "catalog/iceberg_rest/iceberg_views.h"
#include "catalog/stored_names.h"

namespace lochan {

std::vector<std::string> SqlViews::List(const std::string& database) {
  std::vector<std::string> names = ViewFiles::List(database);
  std::ranges::move(iceberg_.NamesIn(database, IcebergEntries::Type::kView), std::back_inserter(names));
  return names;
}

std::optional<View> SqlViews::Find(const TableName& name) {
  if (std::optional<View> view = ViewFiles::Find(name)) return view;
  const std::optional<std::string> file = MetadataFileOf(name);
  if (!file) return std::nullopt;
  return iceberg_rest::ReadViewFile(name, *metadata_storage_, PathIfReachable(*file));
}

void SqlViews::Replace(const View& view) {
  ViewFiles::Replace(view);
  DropIcebergView(view.name);
}

void SqlViews::Drop(const TableName& name) {
  ViewFiles::Drop(name);
  DropIcebergView(name);
}

std::optional<std::string> SqlViews::MetadataFileOf(const TableName& name) {
  const std::optional<IcebergEntries::Entry> entry = iceberg_.Read(name);
  if (!entry || entry->type != IcebergEntries::Type::kView) return std::nullopt;
  return entry->metadata_file;
}

void SqlViews::DropIcebergView(const TableName& name) {
  if (!MetadataFileOf(name)) return;
  tables_.Write([&](SqlDatabase& /*database*/) {
    if (MetadataFileOf(name)) iceberg_.Drop(name);
  });
}

}  // namespace lochan

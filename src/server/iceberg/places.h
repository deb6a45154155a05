#pragma once

#include "server/iceberg/call.h"

/// Where the files of tables and views may lie.
namespace lochan::iceberg_server {

/// The location of a new table or view that was given none. Unless it `is_made_now`, another job could still
/// take the usual directory, so it gets one of its own.
std::string ChooseLocationFor(const Call& call, const TableName& name, bool is_made_now);

/// The directories into which metadata has writers put files: its location first, and then those that its
/// properties name.
std::vector<std::string> PlacesIn(const json& document);

/// Refuses metadata with a place that is outside the boundary, or overlaps another table's directory. Those
/// in `accepted` are passed over, and so is whatever lies inside the location.
void CheckPlaces(const Call& call, const TableName& name, const std::vector<std::string>& places,
                 const std::vector<std::string>& accepted = {});

/// The members `config` and `storage-credentials` of a reply about a table, which give keys for its
/// directory. There are none unless the server vends credentials, and the table is in a directory such as the
/// server chooses.
json AccessTo(const Call& call, const TableName& name, const StoredMetadata& table);

}  // namespace lochan::iceberg_server

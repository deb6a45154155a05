#pragma once

#include "server/iceberg/call.h"

/// Where the files of tables and views may lie.
namespace lochan::iceberg_server {

/// The location of a new table or view that was given none. Unless it `is_made_now`, another job could still
/// take the usual directory, so it gets one of its own.
std::string ChooseLocationFor(const Call& call, const TableName& name, bool is_made_now);

/// The directories into which metadata has writers put files, as it spells them.
struct Places {
  explicit Places(const json& document);

  std::string location;
  std::vector<std::string> others;  ///< Those that its properties name.

  bool operator==(const Places&) const = default;
  /// As paths, without those inside the location. Refuses one outside the boundary.
  std::vector<std::string> Paths(const Call& call) const;
};

/// Refuses a directory that is the catalog's own, or overlaps one of another table or view.
void CheckPlaces(const Call& call, const TableName& name, const std::vector<std::string>& paths);

/// For a transaction: records that the table or view uses these checked directories, until it is dropped.
/// Refuses one that another has just taken.
void ClaimPlaces(const Call& call, const TableName& name, const std::vector<std::string>& paths);

/// The members `config` and `storage-credentials` of a reply about a table, which give keys for its
/// directory. There are none unless the server vends credentials, and the table is in a directory such as the
/// server chooses.
json AccessTo(const Call& call, const TableName& name, const StoredMetadata& table);

}  // namespace lochan::iceberg_server

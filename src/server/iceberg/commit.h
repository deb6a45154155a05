#pragma once

#include "server/iceberg/call.h"

namespace lochan::iceberg_server {

/// What a commit does to one table or view.
struct Change {
  TableName name;
  Type type = Type::kTable;
  bool creates = false;
  /// Throws if the change may not be made to this metadata. Not called for one that creates.
  std::function<void(const StoredMetadata&)> check;
  /// Returns the next metadata, given the current, which is empty for one that creates. Empty for a change
  /// that only checks.
  std::function<json(StoredMetadata)> apply;
  /// Set if the server has chosen the location, which then needs no check.
  bool has_own_location = false;
  /// Optional. Gets the metadata after the commit.
  std::function<void(const StoredMetadata&)> committed;
};

/// Makes all of the changes or none. It writes their metadata files, and then has the catalog's entries name
/// those in one transaction, which is the step that makes them visible. If another writer of the database
/// gets in first, it checks and applies the changes again. After a failure that leads to a 4xx, nothing has
/// changed.
void Commit(const Call& call, std::vector<Change> changes);

/// Enters a table or view whose metadata file exists, as a `RegisterTableRequest` asks.
StoredMetadata Register(const Call& call, Type type, const std::function<void(const json&)>& validate);

}  // namespace lochan::iceberg_server

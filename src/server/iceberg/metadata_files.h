#pragma once

#include "server/iceberg/call.h"

/// The server's own reads and writes of metadata files, all of which stay inside its boundary.
namespace lochan::iceberg_server {

/// Throws a Failure with 404 if there is no such file, and kCorrupt if it is not that of a table, or a view.
StoredMetadata ReadMetadataFile(const Call& call, const std::string& file, Type type);

/// Brings `known` up to the current metadata of the table or view. Throws a Failure with 404.
void Refresh(const Call& call, const TableName& name, Type type, StoredMetadata& known);

/// The same, but it also fails if the file that it knows has been deleted.
void RefreshToLoad(const Call& call, const TableName& name, Type type, StoredMetadata& known);

/// Stores the metadata that follows the file `before`, which is empty for the first. Its places must have
/// passed CheckPlaces(). No entry names it yet.
StoredMetadata WriteMetadataFile(const Call& call, json document, const std::string& before);

/// Deletes a metadata file that nothing needs, if it is inside `directory`. A failure is only logged.
void DeleteMetadataFile(const Call& call, const std::string& file, const std::string& directory);

/// The directory of the next metadata file, spelled as the metadata spells it.
std::string MetadataDirectoryIn(const json& document);
/// Empty if it is not set.
std::string PropertyIn(const json& document, std::string_view key);

/// A `LoadTableResult` or its like, with the members of `more` too.
std::string ResultOf(const StoredMetadata& metadata, const json& more = json::object());

}  // namespace lochan::iceberg_server

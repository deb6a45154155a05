#pragma once

#include "storage/azure/azure_connection.h"

/// The listings of Storage.
namespace lochan::azure {

ListPage ListBlobs(Connection& connection, const ListRequest& request);
std::vector<StagedFile> ListUncommitted(Connection& connection, const std::string& directory);
std::vector<FileInfo> ListVersions(Connection& connection, const std::string& prefix);
std::vector<std::string> ListDeleted(Connection& connection, const std::string& prefix);

/// The directories below one, each before its parent. Nothing if it holds a file, even a staged one.
std::optional<std::vector<std::string>> ListEmptyDirectories(Connection& connection,
                                                             const std::string& directory);

}  // namespace lochan::azure

#pragma once

#include "table/iceberg/write/metadata_store.h"

/// Tables whose catalog is a MetadataService.
namespace lochan::iceberg {

/// `table` must outlive the result. If it has no metadata file yet, its first commit creates it.
std::unique_ptr<MetadataStore> MakeServiceStore(const IcebergTable& table);

LocatedTable LocatedIn(const MetadataService::State& state);
/// The state in which the catalog gave `table`, or else its newest.
LocatedTable LocateThrough(MetadataService& service, const TableDefinition& table);

/// The kConflict for a table that another job has dropped or renamed.
Error TableIsGone(const IcebergTable& table);

}  // namespace lochan::iceberg

#pragma once

#include <string>

#include "table/iceberg/metadata/transform.h"

/// The Avro schemas of new manifests and manifest lists. manifest_writer.cc writes the fields in their order.
namespace lochan::iceberg {

std::string SchemaOfManifest(int format_version, const PartitionSpec& spec);
std::string SchemaOfManifestList(int format_version);

/// The length of the Avro `fixed` that holds a value of this type; 0 if it is stored otherwise.
std::size_t FixedLengthOf(const DataType& type);

}  // namespace lochan::iceberg

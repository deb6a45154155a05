#pragma once

#include "base/encoding/packed.h"
#include "table/table.h"
#include "table/table_version.h"
#include "table/write_mode.h"

/// The packed form of what tables of every kind share.
template <>
struct nlohmann::adl_serializer<lochan::Value> {
  static void to_json(json& node, const lochan::Value& value);
  static void from_json(const json& node, lochan::Value& value);
};

namespace lochan {

LOCHAN_PACKABLE(FileInfo, it.path, it.size, it.modified_millis, it.etag)
LOCHAN_PACKABLE(StagedFile, it.path, it.size, it.handle, it.mark, it.parts)
LOCHAN_PACKABLE(WriteMode, it.kind, it.values, it.must_cover)
LOCHAN_PACKABLE(TableName, it.database, it.table, it.catalog)
LOCHAN_PACKABLE(TableVersion, it.snapshot_id, it.as_of_millis, it.branch, it.tag, it.name, it.guess)

/// It leaves out options that could hold a secret, and the schema of a table that keeps its own.
void to_json(nlohmann::json& node, const TableDefinition& table);
void from_json(const nlohmann::json& node, TableDefinition& table);

/// Equal for two schemas only if rows of one are rows of the other.
std::string ShapeOf(const TableSchema& schema);

}  // namespace lochan

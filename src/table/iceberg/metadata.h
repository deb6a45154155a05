#pragma once

#include <optional>

#include "format/field_ids.h"
#include "table/iceberg/transform.h"
#include "table/table_version.h"

namespace lochan::iceberg {

struct Snapshot {
  std::int64_t id = 0;
  std::int64_t timestamp_millis = 0;
  std::optional<std::int32_t> schema_id;
  std::string manifest_list;
  std::vector<std::string> manifests;  ///< Early tables have these instead of a list.
  // From the snapshot's summary. Its totals are running sums, which writers can get too high, so only whether
  // there are any files is taken from them.
  std::int64_t added_files = 0;
  bool has_files = false;
};

/// What reading needs of a metadata file, in format versions 1 to 3.
struct Metadata {
  static Metadata Parse(std::string_view json);

  struct State {
    const Snapshot* snapshot;  ///< Null if nothing was ever written.
    const std::vector<Field>* columns;
  };
  /// Chooses the snapshot and the columns to read. A branch is read with the table's current columns; a
  /// snapshot id, a tag or a time with the columns of that snapshot. From this call on, partition fields and
  /// delete keys take their types from those columns.
  State Select(const TableVersion& version);

  const PartitionSpec& Spec(std::int32_t id) const;

  /// The path to a field, as PathTo() gives it: in the selected schema, or else in the newest schema that has
  /// the field.
  std::optional<Field> FindInAnySchema(std::int32_t id) const;

  std::string uuid;
  std::string location;
  std::string metadata_directory;  ///< Empty unless the table sets one.
  std::map<std::int32_t, std::vector<Field>> schemas;
  std::map<std::int32_t, std::string> unsupported_schemas;  ///< With the reason.
  std::int32_t current_schema_id = 0;
  std::int32_t selected_schema_id = -1;
  std::map<std::int32_t, PartitionSpec> specs;
  std::shared_ptr<const NameMapping> name_mapping;
  std::shared_ptr<const std::map<std::int32_t, Value>> defaults;

  std::map<std::int64_t, Snapshot> snapshots;
  std::optional<std::int64_t> current_snapshot_id;
  std::map<std::string, std::int64_t> branches;
  std::map<std::string, std::int64_t> tags;
  /// When each snapshot became the current one, oldest first.
  std::vector<std::pair<std::int64_t, std::int64_t>> history;
};

}  // namespace lochan::iceberg

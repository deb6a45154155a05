#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "format/field_ids.h"
#include "options/options.h"
#include "table/iceberg/metadata/transform.h"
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
  std::optional<std::int64_t> parent_id;
  std::int64_t sequence_number = 0;
  const nlohmann::json* summary = nullptr;  ///< In the table's document.

  /// Empty if the summary lacks the key.
  std::string Summary(std::string_view key) const;
  std::optional<std::int64_t> Count(std::string_view key) const;
};

inline constexpr int kNewestFormatVersion = 3;
inline constexpr const char* kMainBranch = "main";
inline constexpr const char* kNameMappingKey = "schema.name-mapping.default";

/// A member of a metadata file's JSON. Null if it is missing, and a null iterates as empty.
const nlohmann::json& Optional(const nlohmann::json& node, std::string_view key);

/// A metadata file, in format versions 1 to 3.
struct Metadata {
  static Metadata Parse(std::string_view json);
  static Metadata Of(nlohmann::json document);
  static Metadata Sharing(std::shared_ptr<const nlohmann::json> document);

  struct State {
    const Snapshot* snapshot;  ///< Null if nothing was ever written.
    const std::vector<Field>* columns;
    std::string branch;  ///< Empty if a snapshot id, a tag or a time was given.
  };
  /// Chooses the snapshot and the columns to read. A branch is read with the table's current columns; a
  /// snapshot id, a tag or a time with the columns of that snapshot. From this call on, partition fields and
  /// delete keys take their types from those columns.
  State Select(const TableVersion& version);

  const PartitionSpec& Spec(std::int32_t id) const;

  /// The path to a field, as PathTo() gives it: in the selected schema, or else in the newest schema that has
  /// the field.
  std::optional<Field> FindInAnySchema(std::int32_t id) const;

  /// Null if there is no such snapshot, or no such branch. The main branch has no snapshot before its first
  /// write.
  const Snapshot* Find(std::optional<std::int64_t> id) const;
  const Snapshot* HeadOf(const std::string& branch) const;
  /// The snapshot and then its ancestors, as far back as they are kept.
  std::vector<const Snapshot*> Ancestry(const Snapshot* snapshot) const;

  /// The whole file, with what lochan does not know, so that a commit loses nothing.
  std::shared_ptr<const nlohmann::json> document;
  int format_version = 1;
  Options properties;
  std::int32_t default_spec_id = 0;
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

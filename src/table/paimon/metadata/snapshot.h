#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lochan::paimon {

/// One state of a table. Files are named without their directory, and an empty name means none.
struct Snapshot {
  static constexpr std::string_view kAppend = "APPEND";
  static constexpr std::string_view kCompact = "COMPACT";
  static constexpr std::string_view kOverwrite = "OVERWRITE";

  struct List {
    std::string name;
    std::optional<std::int64_t> size;
  };

  std::int64_t id = 0;
  std::string uuid;  ///< Older writers give none.
  std::int64_t schema_id = 0;
  List base;       ///< The manifests of the state before.
  List delta;      ///< The manifests of the change.
  List changelog;  ///< The manifests of what streaming readers get, if the table has a producer.
  std::string index_manifest;
  std::string statistics;
  std::string commit_user;
  std::int64_t commit_identifier = INT64_MAX;
  std::string commit_kind;
  std::int64_t time_millis = 0;
  /// Rows in files, before merging.
  std::optional<std::int64_t> total_rows;
  std::optional<std::int64_t> delta_rows;
  std::optional<std::int64_t> changelog_rows;
  std::optional<std::int64_t> watermark;
  std::optional<std::int64_t> next_row_id;
  /// The fingerprint of the write that made it; see TableServices.
  std::string fingerprint;
  /// What lochan notes for the history. Another engine's snapshot has none of it.
  struct Note {
    std::string operation;
    std::string user;
    std::string statement;
    std::optional<std::int64_t> rows_added;
    std::optional<std::int64_t> rows_removed;
    std::string adopted;  ///< Of a fast-forward: the delta list of the branch's snapshot whose rows it took.
  };
  Note note;
  /// The JSON that it was parsed from, which may have more keys than this struct.
  std::string text;

  /// Also reads a tag. Refuses a newer format version.
  static Snapshot Parse(std::string text);
  std::string ToJson() const;
};

}  // namespace lochan::paimon

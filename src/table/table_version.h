#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lochan {

/// Which state of a table to read. At most one is set; with none, the current one.
struct TableVersion {
  std::optional<std::int64_t> snapshot_id;
  std::optional<std::int64_t> as_of_millis;
  std::optional<std::string> branch;
  std::optional<std::string> tag;
  /// What follows VERSION AS OF: a branch, a tag or a snapshot's id.
  std::optional<std::string> name;
  /// Whether an Iceberg directory may be read at its newest metadata file, though nothing says that it is
  /// current.
  bool guess = false;

  bool is_current() const { return !snapshot_id && !as_of_millis && !branch && !tag && !name; }
};

}  // namespace lochan

#pragma once

#include <functional>
#include <vector>

#include "table/table_version.h"

/// What AS OF means, whatever the kind of snapshot table. `table` is for messages.
namespace lochan {

/// The names that a table has for its snapshots.
struct SnapshotRefs {
  std::function<bool(const std::string& name)> has_tag;
  std::function<std::vector<std::string>()> tags;
  std::function<std::vector<std::string>()> branches;  ///< With or without `main`, which is always one.
};

/// The same version without `name`, which is a tag, or else a branch, or else a snapshot's id. It is no
/// branch if the version has one already. Throws kNotFound.
TableVersion ResolveName(TableVersion version, const SnapshotRefs& refs, std::string_view table);

/// `what` is "tag" or "branch", and `names` are those that there are.
[[noreturn]] void FailNoSuchRef(std::string_view table, std::string_view what, std::string_view name,
                                const std::vector<std::string>& names);

/// For a time before the table's oldest snapshot, if it has any. `oldest_is` leads up to that one's time.
[[noreturn]] void FailNoSnapshotAsOf(std::string_view table, std::int64_t millis, std::string_view oldest_is,
                                     std::optional<std::int64_t> oldest_millis);

}  // namespace lochan

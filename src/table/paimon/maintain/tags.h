#pragma once

#include "table/paimon/write/commit.h"

namespace lochan::paimon {

/// The start of the name of the tag that keeps any engine's expiry from the files with which a branch
/// started.
inline constexpr std::string_view kStartOfBranch = "start-of-branch-";

/// Names a snapshot, whose files then outlive its expiry.
void CreateTag(const PaimonTable& table, const std::string& name, const Snapshot& snapshot,
               std::optional<std::int64_t> retained_millis = {});
/// A tag's text without what only a tag has.
std::string SnapshotTextOf(const Snapshot& tagged);
/// How long the table's options keep a new tag.
std::optional<std::int64_t> DefaultTagRetention(const PaimonTable& table);

/// When a tag with a retention was made, and how long it is kept.
struct TagLife {
  std::int64_t created_millis = 0;
  std::int64_t retained_millis = 0;
};
std::optional<TagLife> LifeOfTag(const Snapshot& tagged);
inline std::optional<std::int64_t> ExpiryOfTag(const Snapshot& tagged) {
  return LifeOfTag(tagged).transform(
      [](const TagLife& life) { return life.created_millis + life.retained_millis; });
}
/// Deletes the tags whose time is up, except in a dry run, and gives their names.
std::vector<std::string> ExpireTags(const PaimonTable& table);

/// Also deletes the files that only the tag used. Refuses a tag that still guards a rollback or a branch.
void DeleteTag(const PaimonTable& table, const std::string& name);

/// Adds a snapshot with the rows of the older snapshot `target`; no snapshot is lost. Expiry would delete the
/// restored files, because the snapshots after `target` dropped them. So a guard tag on `target` keeps those
/// files until all of those snapshots have expired.
/// With `choose`, only the partitions that it gives are restored.
Committed RollBack(const PaimonTable& table, const Snapshot& target,
                   const PartitionChooser& choose = nullptr);

struct Adoption {
  /// The snapshot of this branch whose files come back, and so need the guard. Nothing if none do.
  std::optional<Snapshot> guarded;
  std::function<void()> check;  ///< Optional. It runs in each attempt, and throws to stop the commit.
};
/// The same for any snapshot, such as another branch's.
Committed AdoptSnapshot(const PaimonTable& table, const Snapshot& target, const Adoption& how,
                        const PartitionChooser& choose = nullptr);

/// Deletes the guard tags that are no longer needed, because every snapshot before their rollback has
/// expired.
void DeleteObsoleteGuards(const PaimonTable& table);

}  // namespace lochan::paimon

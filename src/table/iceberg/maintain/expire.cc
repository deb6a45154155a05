#include "table/iceberg/maintain/expire.h"

#include "options/iceberg_options.h"

namespace lochan::iceberg {

Expiry Expiry::Of(const Metadata& table, const VacuumRequest& request, std::int64_t now_millis) {
  const Options& properties = table.properties;
  const auto setting = [&](const std::string& ref, const char* key, std::int64_t otherwise) {
    const nlohmann::json& own = Optional(Optional(Optional(*table.document, "refs"), ref), key);
    return own.is_number_integer() ? own.get<std::int64_t>() : otherwise;
  };
  // Java counts a snapshot's age from its creation. Then a mistake in a table that was idle for long could
  // not be undone, so here it counts from when the snapshot was last the table's current one, if that is
  // later.
  std::map<std::int64_t, std::int64_t> current_until;
  const nlohmann::json& log = Optional(*table.document, "snapshot-log");
  for (std::size_t i = 1; log.is_array() && i < log.size(); ++i)
    current_until[log[i - 1].value("snapshot-id", std::int64_t{0})] =
        log[i].value("timestamp-ms", std::int64_t{0});
  const auto is_young = [&](const Snapshot& snapshot, std::int64_t age) {
    return !request.erases() &&
           now_millis - std::max(snapshot.timestamp_millis, current_until[snapshot.id]) < age;
  };
  const std::int64_t snapshot_age =
      request.retain ? request.retain->count() : properties.Number(option::kMaxSnapshotAge);
  const std::int64_t ref_age =
      properties.Has(option::kMaxRefAge) ? properties.Number(option::kMaxRefAge) : INT64_MAX;

  Expiry expiry;
  std::set<std::int64_t> kept;
  std::set<std::int64_t> on_a_branch;
  for (const auto* refs : {&table.branches, &table.tags}) {
    for (const auto& [name, id] : *refs) {
      const Snapshot* newest = table.Find(id);
      if (name != kMainBranch && (newest == nullptr || now_millis - newest->timestamp_millis >
                                                           setting(name, "max-ref-age-ms", ref_age))) {
        expiry.refs.push_back(name);
        continue;
      }
      kept.insert(id);
      if (refs == &table.tags) continue;
      std::int64_t to_keep = request.erases() ? 1
                                              : setting(name, "min-snapshots-to-keep",
                                                        properties.Number(option::kSnapshotsToKeep));
      const std::int64_t age =
          request.retain ? snapshot_age : setting(name, "max-snapshot-age-ms", snapshot_age);
      bool keeps = true;
      for (const Snapshot* ancestor : table.Ancestry(newest)) {
        keeps = keeps && (to_keep-- > 0 || is_young(*ancestor, age));
        if (keeps) kept.insert(ancestor->id);
        on_a_branch.insert(ancestor->id);
      }
    }
  }
  // As in Java, one that no branch leads to, as after a restore, goes by the table's age. So a restore can be
  // undone.
  for (const auto& [id, snapshot] : table.snapshots) {
    if (!kept.contains(id) && (on_a_branch.contains(id) || !is_young(snapshot, snapshot_age)))
      expiry.snapshots.insert(id);
  }
  return expiry;
}

Updates Expiry::AsUpdates() const {
  Updates updates;
  for (const std::string& name : refs)
    updates.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});
  if (!snapshots.empty()) updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", snapshots}});
  return updates;
}

}  // namespace lochan::iceberg

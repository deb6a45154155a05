#include "table/paimon/maintain/expire.h"

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "options/paimon_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/write/receipts.h"
#include "table/snapshot/garbage.h"

namespace lochan::paimon {
namespace {

// Walks a snapshot's manifests, either to add the files that it reaches to the garbage, or to keep them out
// of it.
class Reachability {
 public:
  explicit Reachability(const PaimonTable& table)
      : table_(table), manifests_(table.manifests()), garbage_(table) {}

  void AddData(const Entry& file) {
    if (file.external_path) return;
    const std::string path = table_.layout().PathOf(file);
    std::vector<std::string> paths = {path};
    for (const std::string& extra : file.extra_files) paths.push_back(JoinPath(ParentOf(path), extra));
    garbage_.AddData(file.name, std::move(paths));
  }

  void AddMetadata(const Snapshot& snapshot) {
    const auto add = std::bind_front(&Garbage::AddMetadata, &garbage_);
    IfStillThere([&] { VisitIndex(snapshot, add); });
    for (const Snapshot::List& list : ListsOf(snapshot)) IfStillThere([&] { VisitList(list, add); });
  }

  // Adds the data files that the list's manifests delete; or, without `deleted`, those that they add.
  void AddDataIn(const Snapshot::List& list, bool deleted) {
    IfStillThere([&] {
      std::vector<Manifest> manifests = manifests_.List(list);
      if (deleted)
        std::erase_if(manifests, [](const Manifest& manifest) { return manifest.deleted_files == 0; });
      for (const Entry* entry : manifests_.Read(manifests)) {
        if (entry->deletes == deleted) AddData(*entry);
      }
    });
  }

  void Keep(const Snapshot& snapshot) {
    const auto keep = std::bind_front(&Garbage::KeepMetadata, &garbage_);
    VisitIndex(snapshot, keep);
    for (const Snapshot::List& list : {snapshot.base, snapshot.delta}) VisitList(list, keep);
    if (!garbage_.has_data()) return;
    for (const Entry* file : manifests_.Live(snapshot)) garbage_.KeepData(file->name);
  }

  // Keeps all that the other branches reach. After a fast-forward, the main branch may share files with any
  // snapshot of such a branch.
  void KeepBranches() {
    for (const std::string& name : table_.history().Branches()) KeepAllOf(*table_.history().OfBranch(name));
  }

  void KeepAllOf(const History& branch) {
    const std::vector<Snapshot> snapshots = branch.Snapshots();
    if (!snapshots.empty()) Keep(snapshots[0]);
    for (const Snapshot& snapshot : snapshots) KeepAdded(snapshot);
    for (const auto& [tag, snapshot] : branch.Tags()) Keep(snapshot);
  }

  void Delete() const { garbage_.Delete(); }

  static std::vector<Snapshot::List> ListsOf(const Snapshot& snapshot) {
    std::vector<Snapshot::List> lists = {snapshot.base, snapshot.delta};
    if (!snapshot.changelog.name.empty()) lists.push_back(snapshot.changelog);
    return lists;
  }

 private:
  using enum Garbage::Tier;
  using Visitor = std::function<void(Garbage::Tier, const std::string& path)>;

  // Keeps the files that a snapshot has and its predecessor may lack.
  void KeepAdded(const Snapshot& snapshot) {
    const auto keep = std::bind_front(&Garbage::KeepMetadata, &garbage_);
    VisitIndex(snapshot, keep);
    for (const Snapshot::List& list : {snapshot.base, snapshot.delta}) VisitList(list, keep);
    const auto keep_files = [this](const Snapshot::List& list) {
      for (const Entry* entry : manifests_.Read(manifests_.List(list))) {
        if (!entry->deletes) garbage_.KeepData(entry->name);
      }
    };
    if (garbage_.has_data()) keep_files(snapshot.delta);
    if (snapshot.changelog.name.empty()) return;
    IfStillThere([&] {
      VisitList(snapshot.changelog, keep);
      keep_files(snapshot.changelog);
    });
  }

  void VisitList(const Snapshot::List& list, const Visitor& visit) const {
    for (const Manifest& manifest : manifests_.List(list)) visit(kManifest, manifests_.PathOf(manifest.name));
    visit(kList, manifests_.PathOf(list.name));
  }

  void VisitIndex(const Snapshot& snapshot, const Visitor& visit) const {
    if (!snapshot.statistics.empty())
      visit(kManifest, Format("{}/statistics/{}", table_.location(), FileNameOf(snapshot.statistics)));
    for (const IndexFile& file : manifests_.IndexFiles(snapshot)) {
      if (!file.external_path) visit(kManifest, table_.layout().PathOf(file));
    }
    if (!snapshot.index_manifest.empty()) visit(kList, manifests_.PathOf(snapshot.index_manifest));
  }

  const PaimonTable& table_;
  const ManifestStore& manifests_;
  Garbage garbage_;
};

}  // namespace

Retention Retention::Of(const PaimonTable& table) {
  const Options& options = table.options();
  const auto most = [&](const OptionInfo& of_snapshots, const OptionInfo& of_changelogs) {
    return std::max(options.Number(of_snapshots),
                    options.Has(of_changelogs) ? options.Number(of_changelogs) : 0);
  };
  const std::int64_t min_count = most(option::kMinSnapshots, option::kMinChangelogs);
  return {min_count, std::max(min_count, most(option::kMaxSnapshots, option::kMaxChangelogs)),
          NowMillis() - most(option::kSnapshotTime, option::kChangelogTime),
          options.Number(option::kExpireLimit)};
}

Expiry FindExpiry(const PaimonTable& table, const Snapshot& latest, const Retention& retention) {
  const History& history = table.history();
  const std::optional<Snapshot> earliest =
      latest.id > retention.min_count ? history.Earliest() : std::nullopt;
  if (!earliest) return {};
  const std::int64_t most = std::min(latest.id - retention.min_count + 1 - earliest->id, retention.limit);
  Expiry expiry{earliest->id, earliest->id + std::max<std::int64_t>(most, 0)};
  for (std::int64_t id = std::max(expiry.first, latest.id - retention.max_count + 1); id < expiry.end; ++id) {
    const std::optional<Snapshot> next = history.Find(id + 1);
    if (!next || next->time_millis >= retention.older_than_millis) expiry.end = id;
  }
  if (expiry.count() > 0)
    expiry.end = std::clamp(history.FirstUnconsumed().value_or(INT64_MAX), expiry.first, expiry.end);
  return expiry;
}

// Expiry can race with CreateTag(). Expiry moves the EARLIEST hint before it reads the tags, and CreateTag()
// checks the hint after it writes the tag. So either expiry sees the tag, or CreateTag() sees that the
// snapshot has expired.
static void Expire(const PaimonTable& table, const Expiry& expiry) {
  const History& history = table.history();
  const std::optional<Snapshot> kept = expiry.count() > 0 ? history.Find(expiry.end) : std::nullopt;
  if (!kept || history.Earliest().value().id > expiry.end) return;  // Another writer got there first.

  for (const Snapshot& snapshot : history.Range(expiry.first, expiry.end - 1))
    WriteReceipt(history, snapshot);
  history.HintEarliest(expiry.end);

  // Include the snapshots that an interrupted expiry left below the hint.
  std::int64_t first = expiry.first;
  while (first > 1 && history.storage().Stat(history.SnapshotPath(first - 1))) --first;
  const std::vector<Snapshot> expired = history.Range(first, expiry.end - 1);

  // Read the manifest lists into the cache in parallel.
  ForEach(table.context(), RequestWidth(table.location()), expired.size(), [&](std::size_t i) {
    for (const Snapshot::List& list : Reachability::ListsOf(expired[i]))
      IfStillThere([&] { table.manifests().List(list); });
  });

  Reachability garbage(table);
  for (const Snapshot& snapshot : expired) {
    // The files that the oldest snapshot deletes were removed when its predecessor expired.
    if (snapshot.id > first) garbage.AddDataIn(snapshot.delta, true);
    if (!snapshot.changelog.name.empty()) garbage.AddDataIn(snapshot.changelog, false);
    garbage.AddMetadata(snapshot);
  }
  garbage.AddDataIn(kept->delta, true);

  garbage.Keep(*kept);
  garbage.Keep(history.Latest().value());  // A rollback may have brought files back.
  for (const auto& [name, tagged] : history.Tags()) garbage.Keep(tagged);
  garbage.KeepBranches();
  garbage.Delete();
  // Oldest first, since writers assume that if a snapshot exists, no later one has expired.
  for (const Snapshot& snapshot : expired) history.storage().Delete(history.SnapshotPath(snapshot.id));
}

std::int64_t ExpireSnapshots(const PaimonTable& table, const Snapshot& latest, const Retention& retention) {
  const Expiry expiry = FindExpiry(table, latest, retention);
  if (expiry.count() == 0) return 0;
  try {
    Expire(table, expiry);
    DeleteObsoleteGuards(table);
  } catch (const Error& error) {
    // If another writer is expiring further at the same time, files vanish under this one. That is no
    // failure: the other writer deletes these snapshots too.
    if (error.code() != ErrorCode::kNotFound || table.history().Earliest().value().id <= expiry.end) throw;
  }
  return expiry.count();
}

void DeleteFilesOfBranch(const PaimonTable& table, const std::vector<Snapshot>& snapshots) {
  Reachability garbage(table);
  for (const Snapshot& snapshot : snapshots) {
    // The changelog of the snapshot at which the branch started belongs to the main branch.
    Snapshot own = snapshot;
    if (snapshot.id == snapshots[0].id) own.changelog = {};
    for (const Snapshot::List& list : Reachability::ListsOf(own)) garbage.AddDataIn(list, false);
    garbage.AddMetadata(own);
  }
  garbage.KeepAllOf(table.history());
  garbage.KeepBranches();
  garbage.Delete();
}

void DeleteFilesOfTag(const PaimonTable& table, const Snapshot& tagged) {
  const History& history = table.history();
  const std::optional<Snapshot> earliest = history.Earliest();
  if (!earliest || tagged.id >= earliest->id) return;
  Reachability garbage(table);
  for (const Entry* file : table.manifests().Live(tagged)) garbage.AddData(*file);
  garbage.AddMetadata(tagged);
  garbage.Keep(*earliest);
  garbage.Keep(history.Latest().value());
  for (const auto& [name, other] : history.Tags()) garbage.Keep(other);
  garbage.KeepBranches();
  garbage.Delete();
}

}  // namespace lochan::paimon

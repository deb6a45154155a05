#include <algorithm>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "lock/lease_lock.h"
#include "server/paimon/routes.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/tags.h"

namespace lochan::server {
namespace {

using paimon::History;
using paimon::Snapshot;

Snapshot Found(std::optional<Snapshot> snapshot, const Target& target, const std::string& type,
               const std::string& name) {
  if (snapshot) return std::move(*snapshot);
  throw Failure(404, Format("{} has no {} {}.", target.table.name.ToString(), Lower(type), Excerpt(name)),
                type, name);
}

std::optional<Snapshot> Retained(const History& history, std::int64_t id) {
  const std::optional<Snapshot> earliest = history.Earliest();
  return earliest && id >= earliest->id ? history.Find(id) : std::nullopt;
}

// Parses a client's snapshot, without its null members. The snapshot's text keeps the keys that lochan does
// not know.
Snapshot ReadSnapshot(json node) {
  for (auto member = node.begin(); node.is_object() && member != node.end();)
    member = member->is_null() ? node.erase(member) : std::next(member);
  Snapshot snapshot = Snapshot::Parse(node.dump(2));
  for (const std::string& name : {snapshot.base.name, snapshot.delta.name, snapshot.changelog.name,
                                  snapshot.index_manifest, snapshot.statistics}) {
    if (name.contains('/'))
      Fail(ErrorCode::kInvalidArgument,
           "The snapshot names {}, which is not the table's. Give a file's name.", Excerpt(name));
  }
  return snapshot;
}

[[noreturn]] void FailMovedOn(std::int64_t from) {
  throw Refusal(
      {ErrorCode::kConflict, Format("Snapshot {} is not the latest, so nothing was rolled back.", from)});
}

// A commit whose first snapshot must directly follow the snapshot `from`. Later snapshots are not restricted.
class PinnedCommit final : public paimon::SnapshotCommit {
 public:
  PinnedCommit(std::unique_ptr<SnapshotCommit> commit, std::optional<std::int64_t> from)
      : SnapshotCommit(Lock::Empty()), commit_(std::move(commit)), from_(from) {}

 private:
  bool Publish(const Snapshot& snapshot, const SnapshotChange& change) override {
    if (from_ && snapshot.id - 1 != *from_) FailMovedOn(*from_);
    if (!commit_->Commit(snapshot, change)) return false;
    from_.reset();
    return true;
  }

  const std::unique_ptr<SnapshotCommit> commit_;
  std::optional<std::int64_t> from_;
};

}  // namespace

// The figures that only the manifests could give are unknown.
json GetLatestSnapshot(const Call& call) {
  const Target target = call.RequireTable();
  const Snapshot head = Found(call.HistoryOf(target)->Latest(), target, "SNAPSHOT", "LATEST");
  return {{"snapshot",
           {{"snapshot", json::parse(head.text)},
            {"recordCount", head.total_rows.value_or(-1)},
            {"fileSizeInBytes", -1},
            {"fileCount", -1},
            {"lastFileCreationTime", head.time_millis}}}};
}

json GetSnapshot(const Call& call) {
  const Target target = call.RequireTable();
  const std::shared_ptr<const History> history = call.HistoryOf(target);
  const std::string& version = call.names[2];
  const std::optional<std::int64_t> id = ParseNumber<std::int64_t>(version);
  std::optional<Snapshot> snapshot;
  if (version == "LATEST") {
    snapshot = history->Latest();
  } else if (version == "EARLIEST") {
    snapshot = history->Earliest();
  } else if (id) {
    snapshot = Retained(*history, *id);
  } else {
    snapshot = history->FindTag(version);
  }
  return {{"snapshot", json::parse(Found(std::move(snapshot), target, "SNAPSHOT", version).text)}};
}

// The newest come first.
json ListSnapshots(const Call& call) {
  const std::shared_ptr<const History> history = call.HistoryOf(call.RequireTable());
  const std::string token = call.Parameter("pageToken");
  const std::int64_t start = token.empty() ? INT64_MAX : ParseNumber<std::int64_t>(token).value_or(0);
  if (start < 1) Fail(ErrorCode::kInvalidArgument, "The pageToken is not one that this server gave.");
  json page = {{"snapshots", json::array()}, {"nextPageToken", nullptr}};
  const std::optional<Snapshot> earliest = history->Earliest();
  const std::optional<Snapshot> latest = history->Latest();
  if (!earliest || !latest) return page;
  const std::int64_t last = std::min(start, latest->id);
  const std::int64_t first = std::max(earliest->id, last - call.PageSize("maxResults") + 1);
  for (const Snapshot& snapshot : history->Range(first, last) | std::views::reverse)
    page["snapshots"].push_back(json::parse(snapshot.text));
  if (first > earliest->id) page["nextPageToken"] = std::to_string(first - 1);
  return page;
}

// Older clients send no `baseSnapshotUuid`. The request's statistics are ignored, since the manifests have
// them.
json Commit(const Call& call) {
  const Target target = call.RequireTable();
  const std::string name = target.table.name.ToString();
  const std::shared_ptr<const History> history = call.HistoryOf(target);
  if (Member(call.body, "tableId", target.table.id) != target.table.id)
    throw Failure(404, Format("The table {} that was written to has been dropped.", name), "TABLE", name);
  const Snapshot snapshot = ReadSnapshot(call.body.at("snapshot"));
  const auto base = Member<std::string>(call.body, "baseSnapshotUuid");
  const auto owner = Member<std::string>(call.body, "lockOwner");
  const bool has_lost_lock =
      !owner.empty() &&
      !call.home.catalog().ServicesFor(target.table).locks->LeasesOf(target.lock())->Renew(owner);
  // Commit without the table's lock, since the client may hold it.
  const auto commit = paimon::MakeFileCommit(Lock::Empty(), history, call.session.context());
  bool begun = false;
  bool published = false;
  try {
    commit->RunWithLock([&] {
      const Snapshot head = history->Latest().value_or(Snapshot());
      begun = !has_lost_lock && snapshot.id == head.id + 1 && (base.empty() || base == head.uuid);
      published = begun && commit->Commit(snapshot);
    });
  } catch (const Error& error) {
    // The snapshot may have been written, and only a 5xx tells the client so.
    if (begun) throw Failure(500, error.what());
    throw;
  }
  if (published) {
    ++call.shared.metrics.commits_published;
  } else {
    ++call.shared.metrics.commits_conflicted;
  }
  return {{"success", published}};
}

json RollBack(const Call& call) {
  const Target target = call.RequireTable();
  const std::shared_ptr<const History> history = call.HistoryOf(target);
  const json& instant = call.body.at("instant");
  const Snapshot wanted = instant.at("type") == "tag"
                              ? Found(history->FindTag(instant.at("tagName").get<std::string>()), target,
                                      "TAG", instant.at("tagName"))
                              : Found(Retained(*history, instant.at("snapshotId")), target, "SNAPSHOT",
                                      instant.at("snapshotId").dump());
  paimon::PaimonTable::NewCommitFunction new_commit;
  if (const json from = Member(call.body, "fromSnapshot", json()); !from.is_null()) {
    const auto id = from.get<std::int64_t>();
    if (history->Latest().value_or(Snapshot()).id != id) FailMovedOn(id);
    new_commit = [services = call.ServicesFor(target.table), id](const LockTarget& lock,
                                                                 std::shared_ptr<const History> own) {
      return std::make_unique<PinnedCommit>(paimon::MakeCommit(services, lock, std::move(own)), id);
    };
  }
  const std::shared_ptr<const paimon::PaimonTable> table = call.OpenPaimon(target, std::move(new_commit));
  paimon::CheckWritable(table->stored_schema(), table->name());
  paimon::RollBack(*table, wanted);
  return {};
}

}  // namespace lochan::server

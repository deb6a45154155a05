#include "table/paimon/write/markers.h"

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/encoding/json.h"
#include "base/format.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/paimon/write/conflicts.h"
#include "table/write/marker_rule.h"

namespace lochan::paimon {
namespace {

using nlohmann::json;
using PendingMarkers = MarkerChange::PendingMarkers;
using Names = std::vector<std::string>;

constexpr int kVersion = 1;
// A restored marker has this extra key, for the time at which the original was written. That makes it longer
// than kUsualSize, so only such markers need to be read; for the others, the file's time is enough.
constexpr const char* kMarkedAt = "lochanMarkedAt";
constexpr std::int64_t kUsualSize = 80;

std::string DirectoryOf(const PaimonTable& table, const std::string& name) {
  return JoinPath(table.layout().PartitionPath({}), name);
}

std::string MarkerPath(const PaimonTable& table, const std::string& name) {
  return JoinPath(DirectoryOf(table, name), kMarkerName);
}

std::string NotePath(const PaimonTable& table, std::string_view job) {
  return Format("{}/_lochan/markers/{}", table.location(), job);
}

// A time from a marker's JSON, or `otherwise`: another tool's marker may be empty.
std::int64_t TimeIn(const std::optional<std::string>& marker, const char* key, std::int64_t otherwise) {
  try {
    return marker ? ParseJson(*marker).at(key).get<std::int64_t>() : otherwise;
  } catch (const std::exception&) {
    return otherwise;
  }
}

// When each partition was marked. Nothing for a partition without a marker.
std::vector<std::optional<std::int64_t>> FindMarkers(const PaimonTable& table, const Names& names) {
  Storage& storage = *table.storage();
  const std::size_t width = RequestWidth(table.location());

  // On an object store, listing many partitions takes fewer requests than asking for each marker.
  std::vector<char> may_be_marked(names.size(), 1);
  if (!AbilitiesOf(table.location()).has_directories && names.size() > 4 * width) {
    Names directories;
    for (const std::string& name : names) directories.push_back(DirectoryOf(table, name));
    const std::vector<std::vector<FileInfo>> trees = ListTrees(storage, directories, table.context(), width);
    for (std::size_t i = 0; i < names.size(); ++i)
      may_be_marked[i] =
          std::ranges::contains(trees[i], MarkerPath(table, names[i]), &FileInfo::path) ? 1 : 0;
  }

  std::vector<std::optional<std::int64_t>> times(names.size());
  ForEach(table.context(), width, names.size(), [&](std::size_t i) {
    const std::optional<FileInfo> marker =
        may_be_marked[i] != 0 ? storage.Stat(MarkerPath(table, names[i])) : std::nullopt;
    if (!marker) return;
    times[i] = TimeIn(marker->size > kUsualSize ? storage.ReadAll(marker->path) : std::nullopt, kMarkedAt,
                      marker->modified_millis);
  });
  return times;
}

// Writes new markers; or, with `restoring`, restores the deleted markers with their old times. Restoring
// never replaces a marker that has appeared since.
void WriteMarkers(const PaimonTable& table, const PendingMarkers& pending, bool restoring) {
  const std::vector<std::pair<std::string, MarkerChange::PendingMarker>> all(pending.begin(), pending.end());
  const auto write = [&](std::size_t i) {
    const auto& [name, change] = all[i];
    const std::string path = MarkerPath(table, name);
    const std::int64_t time = restoring ? *change.marked_millis : NowMillis();
    json marker = {
        {"creationTime", change.marked_millis ? change.creation_millis
                                              : TimeIn(table.storage()->ReadAll(path), "creationTime", time)},
        {"modificationTime", time}};
    if (restoring) {
      marker[kMarkedAt] = time;
      table.storage()->Create(path, marker.dump(2));
    } else {
      table.storage()->Write(path, marker.dump(2));
    }
  };
  ForEach(table.context().IgnoringFirstCancel(), RequestWidth(table.location()), all.size(), write,
          "marking partitions");
}

void DeleteMarkers(const PaimonTable& table, const Names& names) {
  Names paths;
  for (const std::string& name : names) paths.push_back(MarkerPath(table, name));
  DeleteFiles(*table.storage(), paths, table.context().IgnoringFirstCancel(), RequestWidth(table.location()));
}

PartitionSet ReplacedBy(const PaimonTable& table, const std::vector<Snapshot>& snapshots) {
  PartitionSet replaced;
  for (const Snapshot& snapshot : snapshots) {
    if (snapshot.commit_kind == Snapshot::kOverwrite)
      replaced.merge(table.PartitionsOf(table.manifests().Read(table.manifests().List(snapshot.delta))));
  }
  return replaced;
}

// A marker is a plain write, so it can land after a later commit has emptied its partition. This deletes the
// markers in `marked` whose partitions were emptied after snapshot `as_of`.
void WithdrawOutdated(const PaimonTable& table, const PendingMarkers& marked, std::int64_t as_of) {
  const std::optional<Snapshot> head = marked.empty() ? std::nullopt : table.history().Latest();
  if (!head || head->id <= as_of) return;
  PartitionSet emptied = ReplacedBy(table, table.history().Range(as_of + 1, head->id));
  if (emptied.empty()) return;
  for (const Partition& partition : table.PartitionsOf(table.Files(head))) emptied.erase(partition);
  Names names;
  for (const Partition& partition : emptied) {
    if (std::string name = table.layout().PartitionName(partition); marked.contains(name))
      names.push_back(std::move(name));
  }
  DeleteMarkers(table, names);
}

// Writes the new markers if the commit was published, and otherwise restores the old. Returns how many.
std::int64_t WritePending(const PaimonTable& table, PendingMarkers pending, bool published,
                          std::int64_t as_of) {
  std::erase_if(pending, [&](const auto& change) {
    return published ? !change.second.marks : !change.second.marked_millis;
  });
  WriteMarkers(table, pending, !published);
  WithdrawOutdated(table, pending, as_of);
  return std::ssize(pending);
}

// The content of `_lochan/markers/<job>`. The commit user and the first snapshot id that the job tried let
// recovery find out whether the commit landed.
struct Note {
  std::string user;
  std::int64_t first_attempt;
  PendingMarkers pending;
};

std::optional<Note> ReadNote(const PaimonTable& table, const std::string& job) {
  const std::optional<std::string> text = table.storage()->ReadAll(NotePath(table, job));
  if (!text) return std::nullopt;
  try {
    const json stored = ParseJson(*text);
    if (stored.at("version") != kVersion)
      Fail(ErrorCode::kUnsupported, "a newer lochan wrote it. Upgrade lochan.");
    Note note{stored.at("user"), stored.at("first_attempt")};
    for (const auto& [name, change] : stored.at("partitions").items()) {
      if (std::ranges::contains(Split(name, '/'), ".."))
        Fail(ErrorCode::kCorrupt, "it names a place outside the table");
      note.pending[name] = {
          change.contains("marked") ? std::optional<std::int64_t>(change["marked"]) : std::nullopt,
          change.at("created"), change.at("marks")};
    }
    return note;
  } catch (const std::exception&) {
    throw ReadError(NotePath(table, job),
                    "Delete it, and mark its partitions with CALL sys.mark_partition_done.");
  }
}

bool IsOf(const Note& note, const Snapshot& snapshot) {
  return snapshot.commit_user == note.user && snapshot.commit_kind != Snapshot::kCompact;
}

void WriteNote(const PaimonTable& table, const std::string& job, const Note& note) {
  json stored = {{"version", kVersion},
                 {"user", note.user},
                 {"first_attempt", note.first_attempt},
                 {"partitions", json::object()}};
  for (const auto& [name, change] : note.pending) {
    json& entry = stored["partitions"][name] = {{"created", change.creation_millis}, {"marks", change.marks}};
    if (change.marked_millis) entry["marked"] = *change.marked_millis;
  }
  table.storage()->Write(NotePath(table, job), stored.dump());
}

}  // namespace

MarkerChange::MarkerChange(const PaimonTable& table, Committer& committer, PartitionSet filled,
                           bool marks_all)
    : table_(table),
      committer_(committer),
      filled_(std::move(filled)),
      rule_{.table_keeps_markers = marks_all, .is_atomic = true} {
  if (rule_.marks()) AlsoMark(filled_);
}

void MarkerChange::AlsoMark(const PartitionSet& partitions) {
  if (!table_.history().branch().empty()) return;
  for (const Partition& partition : partitions)
    pending_[table_.layout().PartitionName(partition)].marks = true;
}

void MarkerChange::RemoveOld(std::int64_t next, const PartitionSet& replaced) {
  // Branches share the partitions' directories, and the markers there describe only the main branch.
  if (!table_.history().branch().empty()) return;
  Names names;
  std::vector<bool> is_filled;
  for (const Partition& partition : replaced) {
    if (!replaced_.insert(table_.layout().PartitionName(partition)).second) continue;
    names.push_back(table_.layout().PartitionName(partition));
    is_filled.push_back(filled_.contains(partition));
    if (!is_filled.back()) emptied_.push_back(names.back());
  }
  const bool is_retry = first_attempt_ != 0;
  if (is_retry && names.empty()) return;
  if (!is_retry) first_attempt_ = next;

  const std::vector<std::optional<std::int64_t>> times = FindMarkers(table_, names);
  // An earlier run of this write may have deleted a marker and then died. Its note shows that the partition
  // should be marked again.
  std::set<std::string> left_pending;
  for (const std::string& job : names.empty() ? Names() : ListJobsWithPendingMarkers(table_)) {
    for (const auto& [name, change] : ReadNote(table_, job).value_or(Note()).pending) {
      if (change.marks) left_pending.insert(name);
    }
  }

  Names marked;
  for (std::size_t i = 0; i < names.size(); ++i) {
    MarkerRule rule = rule_;
    rule.replaces_rows = true;
    rule.was_marked = times[i].has_value();
    if (rule.unmarks()) {
      marked.push_back(names[i]);
      pending_[names[i]].marked_millis = times[i];
    }
    if (is_filled[i] && (rule.marks() || left_pending.contains(names[i]))) pending_[names[i]].marks = true;
  }
  ForEach(table_.context(), RequestWidth(table_.location()), marked.size(), [&](std::size_t i) {
    PendingMarker& change = pending_.at(marked[i]);
    change.creation_millis = TimeIn(table_.storage()->ReadAll(MarkerPath(table_, marked[i])), "creationTime",
                                    *change.marked_millis);
  });
  if (pending_.empty()) return;

  // The note is written before any marker is deleted, so that recovery can restore the markers after a crash.
  is_noted_ = true;
  committer_.job().AwaitFirstHeartbeat();
  WriteNote(table_, committer_.job().id(), {committer_.user(), first_attempt_, pending_});
  DeleteMarkers(table_, marked);
  for (const std::string& name : marked) table_.storage()->SyncDirectory(DirectoryOf(table_, name));
}

void MarkerChange::RestoreOld() {
  try {
    if (is_noted_) WritePending(table_, pending_, false, first_attempt_ - 1);
    DeleteNote();
  } catch (const Error& error) {
    table_.context().Warn(
        Format("{} Markers may be missing until `lochan recover {}`.", error.what(), table_.name()));
  }
}

std::int64_t MarkerChange::Finish(std::int64_t published) {
  // An earlier writer may have marked an emptied partition since RemoveOld() looked at it.
  DeleteMarkers(table_, emptied_);
  const std::int64_t marked = WritePending(table_, pending_, true, published);
  DeleteNote();
  return marked;
}

void MarkerChange::DeleteNote() {
  if (!is_noted_) return;
  is_noted_ = false;
  table_.storage()->Delete(NotePath(table_, committer_.job().id()));
}

void UnmarkEmptied(const PaimonTable& table, PartitionSet partitions) {
  for (const Partition& filled : table.PartitionsOf(table.Files(table.Current()))) partitions.erase(filled);
  for (const Partition& values : partitions) {
    if (!values.empty()) table.storage()->Delete(JoinPath(table.layout().PartitionPath(values), kMarkerName));
  }
}

std::vector<std::string> ListJobsWithPendingMarkers(const PaimonTable& table) {
  Names jobs;
  for (const FileInfo& file : ListAll(*table.storage(), {.prefix = NotePath(table, "")}).files) {
    if (IsJobId(FileNameOf(file.path))) jobs.emplace_back(FileNameOf(file.path));
  }
  return jobs;
}

bool HasPublished(const PaimonTable& table, const std::string& job) {
  const std::optional<Note> note = ReadNote(table, job);
  if (!note) return false;
  const std::int64_t head = table.history().Latest().value_or(Snapshot()).id;
  return std::ranges::any_of(table.history().Range(note->first_attempt, head),
                             [&](const Snapshot& snapshot) { return IsOf(*note, snapshot); });
}

std::int64_t SettleMarkers(const PaimonTable& table, const std::string& job) {
  std::optional<Note> note = ReadNote(table, job);
  const std::optional<FileInfo> noted = table.storage()->Stat(NotePath(table, job));
  if (!note || !noted) return 0;
  const std::int64_t head = table.history().Latest().value_or(Snapshot()).id;
  const std::vector<Snapshot> since = table.history().Range(note->first_attempt, head);
  const auto own =
      std::ranges::find_if(since, [&](const Snapshot& snapshot) { return IsOf(*note, snapshot); });

  // Skip the partitions that have been marked since the note was written.
  const Names names = std::ranges::to<Names>(std::views::keys(note->pending));
  const std::vector<std::optional<std::int64_t>> times = FindMarkers(table, names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (times[i] >= noted->modified_millis) note->pending.erase(names[i]);
  }
  // Skip those that a later commit has replaced too. If some snapshots have expired, there is no telling
  // which those are, so no marker is written.
  const bool is_traceable = std::ssize(since) >= head - note->first_attempt + 1;
  const bool published = own != since.end();
  for (const Partition& partition : ReplacedBy(table, {published ? own + 1 : since.begin(), since.end()}))
    note->pending.erase(table.layout().PartitionName(partition));

  const std::int64_t as_of = published ? own->id : note->first_attempt - 1;
  const std::int64_t count = is_traceable ? WritePending(table, note->pending, published, as_of) : 0;
  table.storage()->Delete(noted->path);
  return count;
}

std::int64_t PaimonTable::MarkDone(const std::vector<Partition>& partitions, bool dry_run) const {
  if (branch())
    Fail(ErrorCode::kUnsupported, "Only the main branch's partitions have markers. Leave out $branch_.");
  if (dry_run) return std::ssize(partitions);
  const Job job(*this);
  job.AwaitFirstHeartbeat();
  CheckDefinition();
  CheckIsSameTable(*this);
  PendingMarkers pending;
  for (const Partition& partition : partitions) pending[layout_.PartitionName(partition)];
  WriteMarkers(*this, pending, false);
  return std::ssize(partitions);
}

DoneMarkers::DoneTimes PaimonTable::FindDone(const std::vector<Partition>& partitions) const {
  // The notes are read before the markers. In the other order, a job that finished in between would be seen
  // with neither.
  std::map<std::string, std::string> abandoned;
  for (const std::string& job : ListJobsWithPendingMarkers(*this)) {
    const JobLiveness::Status status = JobLiveness(*this, nullptr).Check(job);
    if (!status.dead) continue;
    for (const auto& [name, change] : ReadNote(*this, job).value_or(Note()).pending)
      abandoned[name] = status.who;
  }
  Names names;
  for (const Partition& partition : partitions) names.push_back(layout_.PartitionName(partition));
  const std::vector<std::optional<std::int64_t>> times = FindMarkers(*this, names);
  DoneTimes done;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    if (times[i]) done[partitions[i]] = *times[i];
    if (times[i] || !abandoned.contains(names[i])) continue;
    Fail(ErrorCode::kLockUnavailable,
         "The writer of {}, {}, is gone, and has not marked it. Nothing is lost: run `lochan recover {}`.",
         Describe(partitions[i]), abandoned[names[i]], name());
  }

  // A marker can come before the compaction that shows the rows, as in a table that is `write-only`.
  std::vector<PartitionPattern> marked;
  for (const auto& [values, time] : done) marked.emplace_back(values.begin(), values.end());
  for (const Entry* file : layout_.may_hide_files() ? Files(Current(), marked) : Entries()) {
    if (!layout_.Hides(*file) || done.erase(layout_.PartitionOf(file->bucket)) == 0) continue;
    context().Warn(Format("{} is marked, but has rows that await a compaction.",
                          Describe(layout_.PartitionOf(file->bucket))));
  }
  return done;
}

}  // namespace lochan::paimon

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
using Debts = MarkerChange::Debts;
using Names = std::vector<std::string>;

constexpr int kVersion = 1;
// A marker that was put back says when it was first written, and is thereby longer than any other.
constexpr const char* kMarkedAt = "lochanMarkedAt";
constexpr std::int64_t kUsualSize = 80;

std::string DirectoryOf(const PaimonTable& table, const std::string& name) {
  return JoinPath(table.layout().PartitionPath({}), name);
}

std::string MarkerPath(const PaimonTable& table, const std::string& name) {
  return JoinPath(DirectoryOf(table, name), kMarkerName);
}

std::string DebtsPath(const PaimonTable& table, std::string_view job) {
  return Format("{}/_lochan/markers/{}", table.location(), job);
}

// Another tool's marker may be empty.
std::int64_t TimeIn(const std::optional<std::string>& marker, const char* key, std::int64_t otherwise) {
  try {
    return marker ? ParseJson(*marker).at(key).get<std::int64_t>() : otherwise;
  } catch (const std::exception&) {
    return otherwise;
  }
}

// When each partition was marked, if it is.
std::vector<std::optional<std::int64_t>> FindMarkers(const PaimonTable& table, const Names& names) {
  Storage& storage = *table.storage();
  const std::size_t width = RequestWidth(table.location());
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

// With `as_before`, they are those that were taken away.
void WriteMarkers(const PaimonTable& table, const Debts& debts, bool as_before) {
  const std::vector<std::pair<std::string, MarkerChange::Debt>> all(debts.begin(), debts.end());
  const auto write = [&](std::size_t i) {
    const auto& [name, debt] = all[i];
    const std::string path = MarkerPath(table, name);
    const std::int64_t time = as_before ? *debt.marked_millis : NowMillis();
    json marker = {
        {"creationTime", debt.marked_millis ? debt.creation_millis
                                            : TimeIn(table.storage()->ReadAll(path), "creationTime", time)},
        {"modificationTime", time}};
    if (as_before) marker[kMarkedAt] = time;
    as_before ? void(table.storage()->Create(path, marker.dump(2)))
              : table.storage()->Write(path, marker.dump(2));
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

// A marker cannot be fenced, so one may have come after a later commit emptied its partition.
void WithdrawOvertaken(const PaimonTable& table, const Debts& marked, std::int64_t as_of) {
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

std::int64_t Pay(const PaimonTable& table, Debts debts, bool published, std::int64_t as_of) {
  std::erase_if(
      debts, [&](const auto& debt) { return published ? !debt.second.marks : !debt.second.marked_millis; });
  WriteMarkers(table, debts, !published);
  WithdrawOvertaken(table, debts, as_of);
  return std::ssize(debts);
}

struct Note {
  std::string user;
  std::int64_t first_attempt;
  Debts debts;
};

std::optional<Note> ReadNote(const PaimonTable& table, const std::string& job) {
  const std::optional<std::string> text = table.storage()->ReadAll(DebtsPath(table, job));
  if (!text) return std::nullopt;
  try {
    const json stored = ParseJson(*text);
    if (stored.at("version") != kVersion)
      Fail(ErrorCode::kUnsupported, "a newer lochan wrote it. Upgrade lochan.");
    Note note{stored.at("user"), stored.at("first_attempt")};
    for (const auto& [name, debt] : stored.at("partitions").items()) {
      if (std::ranges::contains(Split(name, '/'), ".."))
        Fail(ErrorCode::kCorrupt, "it names a place outside the table");
      note.debts[name] = {
          debt.contains("marked") ? std::optional<std::int64_t>(debt["marked"]) : std::nullopt,
          debt.at("created"), debt.at("marks")};
    }
    return note;
  } catch (const std::exception&) {
    throw ReadError(DebtsPath(table, job),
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
  for (const auto& [name, debt] : note.debts) {
    json& entry = stored["partitions"][name] = {{"created", debt.creation_millis}, {"marks", debt.marks}};
    if (debt.marked_millis) entry["marked"] = *debt.marked_millis;
  }
  table.storage()->Write(DebtsPath(table, job), stored.dump());
}

}  // namespace

MarkerChange::MarkerChange(const PaimonTable& table, Committer& committer, PartitionSet filled,
                           bool marks_all)
    : table_(table),
      committer_(committer),
      filled_(std::move(filled)),
      rule_{.table_keeps_markers = marks_all, .is_atomic = true} {
  if (!rule_.marks() || !table.history().branch().empty()) return;
  for (const Partition& partition : filled_) debts_[table.layout().PartitionName(partition)].marks = true;
}

void MarkerChange::TakeAway(std::int64_t next, const PartitionSet& replaced) {
  // Branches share the partitions' directories, and the markers there speak of the main one's rows.
  if (!table_.history().branch().empty()) return;
  Names names;
  std::vector<bool> is_filled;
  for (const Partition& partition : replaced) {
    if (!replaced_.insert(table_.layout().PartitionName(partition)).second) continue;
    names.push_back(table_.layout().PartitionName(partition));
    is_filled.push_back(filled_.contains(partition));
    if (!is_filled.back()) emptied_.push_back(names.back());
  }
  if (std::exchange(first_attempt_, first_attempt_ == 0 ? next : first_attempt_) != 0 && names.empty())
    return;
  const std::vector<std::optional<std::int64_t>> times = FindMarkers(table_, names);
  // An earlier try of this write may have taken a marker away, and died.
  std::set<std::string> owed;
  for (const std::string& job : names.empty() ? Names() : ListMarkerDebtors(table_)) {
    for (const auto& [name, debt] : ReadNote(table_, job).value_or(Note()).debts) {
      if (debt.marks) owed.insert(name);
    }
  }
  Names marked;
  for (std::size_t i = 0; i < names.size(); ++i) {
    MarkerRule rule = rule_;
    rule.replaces_rows = true;
    rule.was_marked = times[i].has_value();
    if (rule.unmarks()) debts_[marked.emplace_back(names[i])].marked_millis = times[i];
    if (is_filled[i] && (rule.marks() || owed.contains(names[i]))) debts_[names[i]].marks = true;
  }
  ForEach(table_.context(), RequestWidth(table_.location()), marked.size(), [&](std::size_t i) {
    Debt& debt = debts_.at(marked[i]);
    debt.creation_millis =
        TimeIn(table_.storage()->ReadAll(MarkerPath(table_, marked[i])), "creationTime", *debt.marked_millis);
  });
  if (debts_.empty()) return;
  is_noted_ = true;
  committer_.job().WaitUntilKnown();
  WriteNote(table_, committer_.job().id(), {committer_.user(), first_attempt_, debts_});
  DeleteMarkers(table_, marked);
  for (const std::string& name : marked) table_.storage()->SyncDirectory(DirectoryOf(table_, name));
}

void MarkerChange::PutBack() {
  try {
    if (is_noted_) Pay(table_, debts_, false, first_attempt_ - 1);
    Forget();
  } catch (const Error& error) {
    table_.context().Warn(
        Format("{} Markers may be missing until `lochan recover {}`.", error.what(), table_.name()));
  }
}

std::int64_t MarkerChange::Finish(std::int64_t published) {
  // An earlier writer may have marked one since it was looked at.
  DeleteMarkers(table_, emptied_);
  const std::int64_t marked = Pay(table_, debts_, true, published);
  Forget();
  return marked;
}

void MarkerChange::Forget() {
  if (std::exchange(is_noted_, false)) table_.storage()->Delete(DebtsPath(table_, committer_.job().id()));
}

std::vector<std::string> ListMarkerDebtors(const PaimonTable& table) {
  Names jobs;
  for (const FileInfo& file : ListAll(*table.storage(), {.prefix = DebtsPath(table, "")}).files) {
    if (IsJobId(FileNameOf(file.path))) jobs.emplace_back(FileNameOf(file.path));
  }
  return jobs;
}

bool HasPublished(const PaimonTable& table, const std::string& job) {
  const std::optional<Note> note = ReadNote(table, job);
  return note && std::ranges::any_of(table.history().Range(note->first_attempt,
                                                           table.history().Latest().value_or(Snapshot()).id),
                                     [&](const Snapshot& snapshot) { return IsOf(*note, snapshot); });
}

std::int64_t SettleMarkers(const PaimonTable& table, const std::string& job) {
  std::optional<Note> note = ReadNote(table, job);
  const std::optional<FileInfo> noted = table.storage()->Stat(DebtsPath(table, job));
  if (!note || !noted) return 0;
  const std::int64_t head = table.history().Latest().value_or(Snapshot()).id;
  const std::vector<Snapshot> since = table.history().Range(note->first_attempt, head);
  const auto own =
      std::ranges::find_if(since, [&](const Snapshot& snapshot) { return IsOf(*note, snapshot); });
  const Names names = std::ranges::to<Names>(std::views::keys(note->debts));
  const std::vector<std::optional<std::int64_t>> times = FindMarkers(table, names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (times[i] >= noted->modified_millis) note->debts.erase(names[i]);
  }
  // Once snapshots have expired, nothing tells what became of the partitions.
  const bool is_traceable = std::ssize(since) >= head - note->first_attempt + 1;
  const bool published = own != since.end();
  for (const Partition& partition : ReplacedBy(table, {published ? own + 1 : since.begin(), since.end()}))
    note->debts.erase(table.layout().PartitionName(partition));
  const std::int64_t count =
      is_traceable ? Pay(table, note->debts, published, published ? own->id : note->first_attempt - 1) : 0;
  table.storage()->Delete(noted->path);
  return count;
}

std::int64_t PaimonTable::MarkDone(const std::vector<Partition>& partitions, bool dry_run) const {
  if (dry_run) return std::ssize(partitions);
  const Job job(*this);
  job.WaitUntilKnown();
  CheckDefinition();
  CheckIsSameTable(*this);
  Debts debts;
  for (const Partition& partition : partitions) debts[layout_.PartitionName(partition)];
  WriteMarkers(*this, debts, false);
  return std::ssize(partitions);
}

DoneMarkers::DoneTimes PaimonTable::FindDone(const std::vector<Partition>& partitions) const {
  // The debts are read first, so that one of a job that has just finished is seen with its markers.
  std::map<std::string, std::string> abandoned;
  for (const std::string& job : ListMarkerDebtors(*this)) {
    const JobLiveness::Status status = JobLiveness(*this, nullptr).Check(job);
    if (!status.dead) continue;
    for (const auto& [name, debt] : ReadNote(*this, job).value_or(Note()).debts) abandoned[name] = status.who;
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
  return done;
}

}  // namespace lochan::paimon

#include "table/directory/commit/finish.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/directory/commit/markers.h"
#include "table/directory/commit/redefine.h"
#include "table/directory/history/kept_files.h"
#include "table/write/marker_rule.h"
#include "table/write/receipts.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

using enum DirectoryChange::Data;

void RemoveStagingDirectories(const DirectoryTable& table, const std::vector<const StagedFile*>& files) {
  std::set<std::string_view> directories;
  for (const StagedFile* file : files) {
    if (AbilitiesOf(file->path).stages_in_files) directories.insert(ParentOf(file->handle));
  }
  for (const std::string_view directory : directories)
    table.storage()->RemoveDirectory(std::string(directory), Storage::Removal::kIfEmpty);
}

std::vector<const DirectoryChange*> ChangesThat(const CommitRecord& record,
                                                const std::function<bool(const DirectoryChange&)>& test) {
  std::vector<const DirectoryChange*> found;
  for (const DirectoryChange& change : record.changes) {
    if (test(change)) found.push_back(&change);
  }
  return found;
}

struct Registrations {
  std::vector<std::string> dropped;
  std::vector<RegisteredPartition> registered;
};

// Each entry has its custom location, in case a late drop has unregistered the partition and it must be added
// again.
Registrations RegistrationsOf(const CommitRecord& record) {
  Registrations result;
  for (const DirectoryChange& change : record.changes) {
    if (change.data == kDropped) result.dropped.push_back(change.name);
    if (change.statistics)
      result.registered.push_back(
          {change.name, change.custom_location ? change.path : "", *change.statistics});
  }
  return result;
}

void NotifyWatchers(const DirectoryTable& table, const CommitRecord& record,
                    const std::vector<std::string>& dropped) {
  if (table.watchers().empty()) return;
  std::vector<RegisteredPartition> written;
  for (const DirectoryChange& change : record.changes) {
    if (change.data == kUntouched || change.data == kDropped) continue;
    written.push_back({change.name, change.custom_location ? change.path : "",
                       change.statistics.value_or(PartitionStatistics())});
  }
  if (written.empty() && dropped.empty()) return;
  TableDefinition definition = table.definition();
  if (record.redefinition) definition.schema = record.redefinition->after;
  for (const auto& watcher : table.watchers()) watcher->Changed(definition, written, dropped);
}

}  // namespace

// This job can stall here too, and overwrite still later commits. So it repeats until the log shows no newer
// commit.
void RepeatLaterRegistrations(const CommitLog& log, std::int64_t since) {
  PartitionRegistry& registry = *log.table().registry();
  if (registry.has_transactions()) return;
  bool repeated = false;
  do {
    repeated = false;
    const LogState state = log.List();
    for (const auto& [number, entry] : state.entries) {
      if (number <= since || entry.decision != LogEntry::Decision::kGo) continue;
      const std::shared_ptr<const CommitRecord> record = log.Read(number);
      if (!record) continue;
      if (number > since + 1 && !state.entries.contains(since + 1)) {
        log.table().context().Warn(
            Format("{0} had so many commits meanwhile that its catalog may be out of step. Run MSCK REPAIR "
                   "TABLE {0} SYNC PARTITIONS, and ANALYZE.",
                   log.table().name()));
      }
      const auto [dropped, registered] = RegistrationsOf(*record);
      registry.Unregister(dropped);
      registry.Register(registered, PartitionRegistry::Statistics::kReplace);
      since = number;
      repeated = true;
    }
  } while (repeated);
}

void DiscardStaged(const DirectoryTable& table, const std::vector<const StagedFile*>& files) {
  // One failure should not strand the other files, but a store that is down should not be tried for each.
  constexpr std::int64_t kMostFailures = 64;
  std::atomic<std::int64_t> failures = 0;
  std::atomic<std::int64_t> discarded = 0;
  std::vector<std::optional<Error>> errors(files.size());
  const auto discard = [&](std::size_t i) {
    if (failures >= kMostFailures) return;
    try {
      table.storage()->Discard(*files[i]);
      ++discarded;
    } catch (const Error& error) {
      errors[i] = error;
      ++failures;
    }
  };
  ForEach(table.context().IgnoringFirstCancel(), table.Width(option::kStageThreads), files.size(), discard,
          "discarding files");
  for (const std::optional<Error>& error : errors) {
    if (!error) continue;
    Fail(error->code(),
         "{} could not be discarded. They are invisible, and `lochan recover {}` removes them. {}",
         Counted(std::ssize(files) - discarded, "staged file"), table.name(), error->what());
  }
  RemoveStagingDirectories(table, files);
}

Completion::Completion(const CommitLog& log, const CommitRecord& record, CommitOwnership ownership,
                       const Job& job, Lock& lock)
    : log_(log),
      table_(log.table()),
      record_(record),
      ownership_(ownership),
      job_(job),
      lock_(lock),
      context_(table_.context().IgnoringFirstCancel()) {}

// Old files are deleted before new ones are published, so that no engine ever sees both. Each step ends, on
// every thread, before the next begins.
bool Completion::Apply(std::vector<WriteSummary::Phase>& phases) {
  const auto any = [this](const auto& test) { return std::ranges::any_of(record_.changes, test); };
  TakeOverStuckFiles();
  if (record_.redefinition) Redefine(log_, ownership_.number, *record_.redefinition);
  const auto [dropped, registered] = RegistrationsOf(record_);
  if (!dropped.empty() && !Fenced([&](PartitionRegistry& registry) { registry.Unregister(dropped); }))
    return false;

  if (!cleaned_up_ &&
      any([](const DirectoryChange& change) { return !change.old_files.empty() || change.data == kDropped; }))
    Timed(phases, "clean up", [this] { CleanUp(); });
  cleaned_up_ = true;

  if (any([](const DirectoryChange& change) { return !change.new_files.empty() || change.creates; }))
    Timed(phases, "publish", [this] { Publish(); });
  bool current = true;
  if (!registered.empty()) {
    Timed(phases, "register", [&] {
      current = Fenced([&](PartitionRegistry& registry) {
        registry.Register(registered, PartitionRegistry::Statistics::kReplace);
      });
    });
  }
  if (!current) return false;

  NotifyWatchers(table_, record_, dropped);
  if (!record_.commit_id.empty())
    table_.storage()->Write(ReceiptPath(table_.location(), record_.commit_id), record_.fingerprint);
  return true;
}

// Discards what stuck commits staged for the directories that this commit takes over, so that their writers
// can publish nothing there if they wake. Files that this commit itself publishes are kept. A stuck commit
// with no directory left is closed.
void Completion::TakeOverStuckFiles() const {
  if (record_.covers.empty()) return;
  std::set<std::string> inherited;
  for (const DirectoryChange& change : record_.changes) {
    for (const StagedFile& file : change.new_files) inherited.insert(file.path);
  }
  const LogState state = log_.List();
  for (const LogEntry* stuck : state.stuck()) {
    const auto covered = record_.covers.find(stuck->number);
    if (covered == record_.covers.end()) continue;
    const std::set<std::string> names(covered->second.begin(), covered->second.end());
    const CommitRecord rest = log_.Remainder(*stuck);
    const auto taken =
        ChangesThat(rest, [&](const DirectoryChange& change) { return names.contains(change.name); });
    std::vector<const StagedFile*> files;
    for (const DirectoryChange* change : taken) {
      for (const StagedFile& file : change->new_files) {
        if (!inherited.contains(file.path)) files.push_back(&file);
      }
    }
    DiscardStaged(table_, files);
    if (taken.size() == rest.changes.size()) {
      log_.Close(stuck->number, rest.job, CommitLog::Outcome::kGivenUp);
    } else {
      log_.Cover(stuck->number, ownership_.number, covered->second);
    }
  }
}

void Completion::CleanUp() {
  Storage& storage = *table_.storage();
  std::vector<std::string> paths;
  std::map<std::string_view, std::string> moves;
  std::set<std::string> local;
  for (const DirectoryChange& change : record_.changes) {
    if (record_.keeping != CommitRecord::Keeping::kNotAtAll && AbilitiesOf(change.path).has_atomic_rename) {
      for (const FileInfo* file : change.RemovedDataFiles())
        local.emplace(
            ParentOf(moves[file->path] = PlaceOf(table_, ownership_.number, record_, change, *file).path));
    }
    for (const FileInfo& file : change.old_files) {
      if (!moves.contains(file.path)) paths.push_back(file.path);
      if (AbilitiesOf(file.path).has_directories) local.emplace(ParentOf(file.path));
    }
  }

  const std::size_t width = table_.Width(option::kCleanupThreads);
  // If this job stalls, its commit may be abandoned in favour of the old files. So while deleting, it checks
  // that it still owns the commit whenever the last check is a second old.
  std::mutex mutex;
  const auto confirm = [&] {
    const std::scoped_lock lock(mutex);
    if (since_confirmed_.seconds() < 1) return;
    const Stopwatch asked;
    if (!ownership_.IsCurrent(log_.List()))
      Fail(ErrorCode::kNotFound, "The commit has passed to another job.");
    since_confirmed_ = asked;
  };
  // These come first, so that no thread moves a file into a directory that another has yet to sync.
  std::set<std::string_view> kept_directories;
  for (const auto& [from, to] : moves) {
    if (kept_directories.insert(ParentOf(to)).second) storage.MakeDirectory(std::string(ParentOf(to)));
  }
  const std::vector<std::pair<std::string, std::string>> renames(moves.begin(), moves.end());
  ForEach(
      context_, width, renames.size(),
      [&](std::size_t i) {
        confirm();
        storage.MoveAside(renames[i].first, renames[i].second);
      },
      "keeping the old files");
  DeleteFiles(storage, paths, context_, width, confirm);
  const std::vector<std::string> directories(local.begin(), local.end());
  ForEach(context_, width, directories.size(), [&](std::size_t i) { storage.SyncDirectory(directories[i]); });

  // Remove the directories of dropped partitions, and the parents that this leaves empty.
  std::set<std::string> parents;
  for (const DirectoryChange& change : record_.changes) {
    if (change.data != kDropped || change.custom_location) continue;
    storage.RemoveDirectory(change.path, Storage::Removal::kIfWithoutFiles);
    parents.insert(table_.location());
    for (auto parent = ParentOf(change.path); parent != table_.location(); parent = ParentOf(parent))
      storage.RemoveDirectory(*parents.emplace(parent).first, Storage::Removal::kIfEmpty);
  }
  for (const std::string& parent : parents) storage.SyncDirectory(parent);
}

void Completion::Publish() {
  const bool in_order = table_.options().Flag(option::kPublishInOrder);
  std::vector<const StagedFile*> files;
  std::vector<bool> follows;  // Whether a file waits for the one before it.
  for (const DirectoryChange& change : record_.changes) {
    if (change.creates && change.new_files.empty()) table_.storage()->MakeDirectory(change.path);
    for (const StagedFile& file : change.new_files) {
      files.push_back(&file);
      follows.push_back(in_order && &file != change.new_files.data());
    }
  }
  published_.resize(files.size());

  std::atomic<std::int64_t> published = 0;
  std::function<void(std::size_t)> add;
  TaskWindow window(context_, table_.Width(option::kPublishThreads));
  add = [&](std::size_t i) {
    window.Add(i, [&, i] {
      if (published_[i] == 0) table_.storage()->Publish(*files[i]);
      published_[i] = 1;
      context_.Progress("publishing files", ++published, std::ssize(files));
      if (i + 1 < files.size() && follows[i + 1]) add(i + 1);
    });
  };
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!follows[i]) add(i);
  }
  window.Wait();
  RemoveStagingDirectories(table_, files);
}

// A later commit registers in a later transaction, so a change that passes the check cannot overwrite that
// commit's registrations.
bool Completion::Fenced(const std::function<void(PartitionRegistry&)>& change) const {
  PartitionRegistry* registry = table_.registry();
  if (registry == nullptr) return true;
  bool current = true;
  registry->Atomically([&] {
    current = ownership_.IsCurrent(log_.List());
    if (current) change(*registry);
  });
  if (current) RepeatLaterRegistrations(log_, ownership_.number);
  return current;
}

std::optional<std::int64_t> Completion::Mark() {
  const auto changes = ChangesThat(record_, [](const DirectoryChange& change) { return change.marks; });
  if (!WriteMarkers(changes)) return std::nullopt;
  std::vector<std::string> names;
  for (const DirectoryChange* change : changes) names.push_back(change->name);
  if (table_.registry() != nullptr) table_.registry()->NoteDone(names);
  return std::ssize(changes);
}

void Completion::RestoreMarkers() {
  WriteMarkers(ChangesThat(
      record_, [](const DirectoryChange& change) { return change.old_marker_millis.has_value(); }));
}

// Returns false if this job no longer owns the commit. A marker is a plain write, so the store cannot refuse
// a late one. Hence two checks of the log: before writing, if the heartbeat or the lock may have lapsed, and
// always afterwards, even after a failure.
bool Completion::WriteMarkers(const std::vector<const DirectoryChange*>& changes) {
  if (changes.empty()) return true;
  bool lapsed = job_.longest_silence() >= job_.lease() / 2;
  try {
    lock_.EnsureValid();
  } catch (const Error&) {
    lapsed = true;
  }
  if (lapsed && !ownership_.IsCurrent(log_.List())) return false;

  std::optional<Error> failure;
  try {
    ForEach(
        context_, table_.Width(option::kPublishThreads), changes.size(),
        [&](std::size_t i) {
          // If the rows are the same, the partition has been done since the old marker's time.
          table_.storage()->Write(
              JoinPath(changes[i]->path, kMarkerName),
              MarkerText(record_.keeps_rows ? changes[i]->old_marker_millis : std::nullopt));
        },
        "marking partitions");
  } catch (const Error& error) {
    failure = error;
  }
  const LogState state = log_.List();
  if (!ownership_.IsCurrent(state)) {
    WithdrawOvertakenMarkers(changes, state);
    return false;
  }
  if (failure) throw Error(*failure);
  return true;
}

// Deletes the markers that this job wrote too late. A marker stays if no later commit marks or unmarks its
// directory, or if the last that does is closed and has marked it too. A pruned commit may have unmarked any
// directory.
void Completion::WithdrawOvertakenMarkers(const std::vector<const DirectoryChange*>& changes,
                                          const LogState& state) const {
  std::map<std::string, bool> stays;
  for (const DirectoryChange* change : changes) stays[change->path] = true;
  for (std::int64_t number = ownership_.number + 1; number <= state.newest(); ++number) {
    const auto entry = state.entries.find(number);
    const auto later = state.Holds(number) ? log_.Read(number) : nullptr;
    if (!later) {
      for (auto& [path, kept] : stays) kept = false;
      continue;
    }
    const bool closed = entry->second.closed_millis && !entry->second.stuck;
    for (const DirectoryChange& change : later->changes) {
      if (!stays.contains(change.path) || (!change.unmarks && !change.marks)) continue;
      if (!closed || entry->second.decision == LogEntry::Decision::kGo)
        stays[change.path] = closed && change.marks;
    }
  }
  std::vector<std::string> paths;
  for (const auto& [path, kept] : stays) {
    if (!kept) paths.push_back(JoinPath(path, kMarkerName));
  }
  DeleteFiles(*table_.storage(), paths, context_, table_.Width(option::kCleanupThreads));
}

void Completion::Close(CommitLog::Outcome outcome) const {
  if (record_.keeping == CommitRecord::Keeping::kUntilClosed && outcome == CommitLog::Outcome::kPublished)
    DeleteKeptFiles(table_, record_, Held::kDelete);
  log_.Close(ownership_.number, record_.job, outcome);
}

}  // namespace lochan

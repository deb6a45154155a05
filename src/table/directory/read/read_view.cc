#include "table/directory/read/read_view.h"

#include <algorithm>

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "table/directory/commit/inspect.h"
#include "table/directory/commit/settle.h"
#include "table/directory/history/kept_files.h"

namespace lochan {
namespace {

using enum LogEntry::Decision;

// Lists the log, the files, and the log again, and repeats until no commit in between can have spoiled the
// listing of the files.
class ViewFinder {
 public:
  ViewFinder(const DirectoryTable& table, ChangeTest selects, Purpose purpose)
      : table_(table),
        selects_(std::move(selects)),
        purpose_(purpose),
        log_(table),
        liveness_(table, nullptr),
        waiter_(table) {}

  // With `pinned`, the listing is as of that commit.
  SettledListing Run(const Lister& list, std::optional<std::int64_t> pinned = {}) && {
    LogState before = log_.List();
    while (true) {
      while (WaitIfBlocked(before)) before = log_.List();
      const std::vector<DirectoryChange> held = HeldByStuckCommits(before);
      log_.RefuseAbortedCreation(before);
      // The definition was looked up before a commit rewrote the files for other columns.
      if (before.columns_version > table_.schema().options.Number(option::kColumnsVersion) &&
          !table_.definition().id.empty())
        table_.FailOutdated("altered");
      SettledListing listing{list(), pinned.value_or(before.newest_settled())};
      LogState after = log_.List();
      if (LeaveOutLaterCommits(after, listing)) {
        for (const DirectoryChange& change : held)
          listing.directories.push_back({change.values, change.name, change.path});
        return listing;
      }
      if (pinned) {
        Fail(ErrorCode::kStaleRead, "A commit changed {} between two scans of this statement. Run it again.",
             table_.name());
      }
      waiter_.Pause("other jobs");
      before = std::move(after);
    }
  }

 private:
  std::vector<DirectoryChange> Selected(const CommitRecord& record) const {
    std::vector<DirectoryChange> changes;
    std::ranges::copy_if(record.changes, std::back_inserter(changes), [this](const DirectoryChange& change) {
      return change.data != DirectoryChange::Data::kUntouched && selects_(change);
    });
    return changes;
  }

  // Until it is decided a commit has changed no rows, so its record need not be readable.
  std::shared_ptr<const CommitRecord> ReadOpen(const LogEntry& open) const {
    try {
      return log_.Read(open.number);
    } catch (const Error& error) {
      if (open.decision == kGo ||
          (error.code() != ErrorCode::kCorrupt && error.code() != ErrorCode::kUnsupported))
        throw;
      return nullptr;
    }
  }

  // Whether the open commit may be changing the selected partitions, so that the log must be listed again. If
  // so, this has first waited a little for a live writer, or recovered a dead writer's commit.
  bool WaitIfBlocked(const LogState& state) {
    const LogEntry* open = state.open();
    if (open == nullptr || open->decision == kAbort || open->published) return false;
    const std::shared_ptr<const CommitRecord> record = ReadOpen(*open);
    const std::optional<std::string> owner = record ? log_.OwnerOf(*open) : std::nullopt;
    if (!owner) return false;  // Pruned; the second listing of the log notices that.
    const std::vector<DirectoryChange> changes = Selected(*record);
    if (changes.empty()) return false;

    const bool left_out = purpose_ == Purpose::kRows && record->only_adds();
    const JobLiveness::Status status = liveness_.Check(*owner);
    // A commit that creates the table is decided by the catalog's entry. And if a decision was lost from the
    // log, the files still show it.
    const bool decided =
        open->decision == kGo || (!record->creates.empty() && record->creates == table_.definition().id) ||
        (status.dead && table_.has_definition() && record->covers.empty() && ShowsDecision(table_, *record));
    if (!decided) return false;
    if (!status.dead) {
      if (left_out) return false;
      waiter_.Pause(status.who);
      return true;
    }

    // A job that has closed its commit and exited looks dead too, so check that the commit is still open.
    if (!CommitOwnership{open->number, open->takeovers}.IsCurrent(log_.List())) return true;
    if (table_.is_writer() && table_.has_definition()) {
      SettleWithOwnJob(table_);
      return true;
    }
    const std::string message =
        Format("{} has an unfinished commit to {}, and its writer, {}, is gone. Nothing is lost: run {}.",
               table_.name(), DescribeChanges(table_, changes), status.who, table_.RecoverCommand());
    if (!left_out || open->decision != kGo) throw Error(ErrorCode::kLockUnavailable, message);
    table_.context().Warn(message + " Until then its rows are left out.");
    return false;
  }

  std::vector<DirectoryChange> HeldByStuckCommits(const LogState& state) const {
    std::vector<DirectoryChange> held;
    for (const LogEntry* stuck : state.stuck()) {
      const std::vector<DirectoryChange> changes = Selected(log_.Remainder(*stuck));
      if (!changes.empty() && purpose_ != Purpose::kPartitions)
        FailStuck(table_, stuck->number, log_.WhyStuck(stuck->number), changes);
      held.insert(held.end(), changes.begin(), changes.end());
    }
    return held;
  }

  // Takes the files that later appends added out of the listing. Returns false if a later commit may have
  // changed the listing in a way that cannot be undone.
  bool LeaveOutLaterCommits(const LogState& after, SettledListing& listing) const {
    if (after.newest() < listing.as_of) return false;
    std::set<std::string, std::less<>> added;  // No name is used twice.
    for (std::int64_t number = listing.as_of + 1; number <= after.newest(); ++number) {
      if (!after.Holds(number)) return false;
      // Only the newest commit can be undecided. An older one without a decision is being pruned.
      const LogEntry::Decision decision = after.entries.at(number).decision;
      if (decision == kAbort || (decision == kNone && number == after.newest())) continue;
      const std::shared_ptr<const CommitRecord> record = log_.Read(number);
      if (!record) return false;
      for (const DirectoryChange& change : Selected(*record)) {
        if (purpose_ != Purpose::kRows || !record->only_adds()) return false;
        for (const StagedFile& file : change.new_files) added.emplace(FileNameOf(file.path));
      }
    }
    for (PartitionDirectory& directory : listing.directories)
      std::erase_if(directory.files,
                    [&](const FileInfo& file) { return added.contains(FileNameOf(file.path)); });
    return true;
  }

  const DirectoryTable& table_;
  const ChangeTest selects_;
  const Purpose purpose_;
  const CommitLog log_;
  JobLiveness liveness_;
  CommitWaiter waiter_;
};

// Equal for the same files, in any order of the directories.
std::string DigestOf(const std::vector<PartitionDirectory>& directories) {
  std::vector<std::string> files;
  for (const PartitionDirectory& directory : directories) {
    for (const FileInfo& file : directory.files) files.push_back(IdentityOf(file));
  }
  std::ranges::sort(files);
  return Digest(Join(files, "\n"));
}

}  // namespace

SettledListing ListSettled(const DirectoryTable& table, const PartitionSelector& selector, Purpose purpose,
                           const Lister& list) {
  const auto selects = [&](const DirectoryChange& change) { return selector.may_contain(change.values); };
  return ViewFinder(table, selects, purpose).Run(list);
}

std::vector<PartitionDirectory> ListPinned(const DirectoryTable& table, const ChangeTest& selects,
                                           Purpose purpose, const Lister& list) {
  Pin& pin = table.pin();
  const std::scoped_lock lock(pin.mutex);
  SettledListing listing = ViewFinder(table, selects, purpose).Run(list, pin.version);
  pin.version = listing.as_of;
  return std::move(listing.directories);
}

std::int64_t PinVersion(const DirectoryTable& table) {
  Pin& pin = table.pin();
  const std::scoped_lock lock(pin.mutex);
  if (!pin.version) {
    // A stuck commit stops only the scans of its own partitions, but a decided one is waited for.
    ViewFinder finder(table, [](const DirectoryChange& /*change*/) { return true; }, Purpose::kPartitions);
    pin.version = std::move(finder).Run([] { return std::vector<PartitionDirectory>(); }).as_of;
  }
  return *pin.version;
}

void NoteRead(const DirectoryTable& table, const std::vector<PartitionDirectory>& seen, Lister list_again) {
  if (!table.is_writer()) return;
  const std::scoped_lock lock(table.pin().mutex);
  table.pin().listings.emplace_back(
      [digest = DigestOf(seen), list = std::move(list_again)] { return DigestOf(list()) == digest; });
}

bool HasReadOwnTable(const DirectoryTable& table) {
  const std::scoped_lock lock(table.pin().mutex);
  return !table.pin().listings.empty();
}

void CheckReadsAreCurrent(const DirectoryTable& table) {
  const std::scoped_lock lock(table.pin().mutex);
  for (const std::function<bool()>& is_current : table.pin().listings) {
    if (!is_current()) table.FailOutdated("changed what this statement read of");
  }
}

std::vector<PartitionDirectory> ListSettledPartitions(const DirectoryTable& table,
                                                      const PartitionSelector& selector, Purpose purpose,
                                                      std::size_t width) {
  return ListSettled(table, selector, purpose, [&] { return ListPartitions(table, selector, width); })
      .directories;
}

std::vector<Partition> DirectoryTable::Partitions(const std::vector<PartitionPattern>& patterns) const {
  const PartitionSelector selector = PartitionSelector::WithAny(patterns);
  std::set<Partition, PartitionLess> distinct;
  const SettledListing listing =
      ListSettled(*this, selector, Purpose::kPartitions, [&] { return FindPartitions(*this, selector); });
  for (const PartitionDirectory& directory : listing.directories) distinct.insert(directory.values);
  return {distinct.begin(), distinct.end()};
}

void ChangeRegistry(const DirectoryTable& table, const SettledListing& listing,
                    const std::function<void(const Touched&)>& change) {
  const CommitLog log(table);
  std::int64_t newest = 0;
  table.registry()->Atomically([&] {
    const LogState state = log.List();
    newest = state.newest();
    Touched touched;
    for (std::int64_t number = listing.as_of + 1; number <= state.newest(); ++number) {
      if (state.Holds(number) && state.entries.at(number).decision == kAbort) continue;
      const std::shared_ptr<const CommitRecord> record = state.Holds(number) ? log.Read(number) : nullptr;
      if (!record) {
        Fail(ErrorCode::kConflict,
             "{} had too many commits meanwhile, so nothing was stored. Run the statement again.",
             table.name());
      }
      for (const DirectoryChange& later : record->changes) {
        if (later.data != DirectoryChange::Data::kUntouched) touched.insert(later.values);
      }
    }
    change(touched);
  });
  RepeatLaterRegistrations(log, newest);
}

}  // namespace lochan

#include "table/directory/read_view.h"

#include <algorithm>

#include "base/errors.h"
#include "table/directory/settle.h"

namespace lochan {
namespace {

using enum LogEntry::Decision;

class ViewFinder {
 public:
  ViewFinder(const DirectoryTable& table, const PartitionSelector& selector, Purpose purpose)
      : table_(table),
        selector_(selector),
        purpose_(purpose),
        log_(table),
        coroner_(table, nullptr),
        vigil_(table) {}

  SettledListing Run(const Lister& list) && {
    for (LogState before = log_.List();;) {
      while (IsInTheWay(before)) before = log_.List();
      const std::vector<DirectoryChange> held = HeldByStuckCommits(before);
      const LogEntry* open = before.open();
      SettledListing listing{list(), before.newest() - (open != nullptr && !open->published ? 1 : 0)};
      LogState after = log_.List();
      if (LeaveOutLaterCommits(after, listing)) {
        for (const DirectoryChange& change : held)
          listing.directories.push_back({change.values, change.name, change.path});
        return listing;
      }
      vigil_.Pause("other jobs");
      before = std::move(after);
    }
  }

 private:
  std::vector<DirectoryChange> Selected(const CommitRecord& record) const {
    std::vector<DirectoryChange> changes;
    std::ranges::copy_if(record.changes, std::back_inserter(changes), [this](const DirectoryChange& change) {
      return change.data != DirectoryChange::Data::kUntouched && selector_.may_contain(change.values);
    });
    return changes;
  }

  // Until it is decided, a commit has changed no rows.
  bool IsInTheWay(const LogState& state) {
    const LogEntry* open = state.open();
    if (open == nullptr || open->decision != kGo || open->published) return false;
    const std::shared_ptr<const CommitRecord> record = log_.Read(open->number);
    const std::optional<std::string> owner = log_.OwnerOf(*open);
    if (!record || !owner) return false;  // Pruned, which the second look notices.
    const std::vector<DirectoryChange> changes = Selected(*record);
    if (changes.empty()) return false;
    const bool left_out = purpose_ == Purpose::kRows && record->only_adds();
    const Coroner::Verdict verdict = coroner_.Examine(*owner);
    if (!verdict.dead && !left_out) vigil_.Pause(verdict.who);
    if (!verdict.dead) return !left_out;
    // A job that has closed its commit and gone looks dead too.
    if (!Tenure{open->number, open->takeovers}.IsCurrent(log_.List())) return true;
    if (table_.is_writer()) {
      SettleOnTheWay(table_);
      return true;
    }
    const std::string news = std::format(
        "{0} has an unfinished commit to {1}, and its writer, {2}, is gone. Nothing is lost: run `lochan "
        "recover {0}`.",
        table_.name(), DescribeChanges(table_, changes), verdict.who);
    if (!left_out) throw Error(ErrorCode::kLockUnavailable, news);
    table_.context().Warn(news + " Until then its rows are left out.");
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

  // Returns false if one of them may have changed the listing in a way that cannot be taken out of it.
  bool LeaveOutLaterCommits(const LogState& after, SettledListing& listing) const {
    if (after.newest() < listing.as_of) return false;
    std::set<std::string> added;
    for (std::int64_t number = listing.as_of + 1; number <= after.newest(); ++number) {
      if (!after.Holds(number)) return false;
      // Only the newest can be undecided. Any other is being pruned.
      const LogEntry::Decision decision = after.entries.at(number).decision;
      if (decision == kAbort || (decision == kNone && number == after.newest())) continue;
      const std::shared_ptr<const CommitRecord> record = log_.Read(number);
      if (!record) return false;
      for (const DirectoryChange& change : Selected(*record)) {
        if (purpose_ != Purpose::kRows || !record->only_adds()) return false;
        for (const StagedFile& file : change.new_files) added.insert(file.path);
      }
    }
    for (PartitionDirectory& directory : listing.directories)
      std::erase_if(directory.files, [&](const FileInfo& file) { return added.contains(file.path); });
    return true;
  }

  const DirectoryTable& table_;
  const PartitionSelector& selector_;
  const Purpose purpose_;
  const CommitLog log_;
  Coroner coroner_;
  Vigil vigil_;
};

}  // namespace

SettledListing ListSettled(const DirectoryTable& table, const PartitionSelector& selector, Purpose purpose,
                           const Lister& list) {
  return ViewFinder(table, selector, purpose).Run(list);
}

std::vector<PartitionDirectory> ListSettledPartitions(const DirectoryTable& table,
                                                      const PartitionSelector& selector, Purpose purpose,
                                                      std::size_t width) {
  return ListSettled(table, selector, purpose, [&] { return ListPartitions(table, selector, width); })
      .directories;
}

std::vector<Partition> DirectoryTable::Partitions(const PartitionPattern& pattern) const {
  const PartitionSelector selector = PartitionSelector::With(pattern);
  std::set<Partition, PartitionLess> distinct;
  for (const PartitionDirectory& directory : ListSettled(*this, selector, Purpose::kPartitions, [&] {
                                               return FindPartitions(*this, selector);
                                             }).directories)
    distinct.insert(directory.values);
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

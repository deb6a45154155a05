#include "table/directory/commit/commit_log.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/clock.h"
#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "table/job/job.h"

namespace lochan {
namespace {

using enum LogEntry::Decision;

// The two decisions differ in length, so a listing tells them apart without reading the file.
constexpr std::string_view kGoText = "go";
constexpr std::string_view kAbortText = "abort";
constexpr std::string_view kRevoked = "revoked-";
constexpr std::string_view kFormatMark = "version-";
constexpr std::string_view kOldestMark = "oldest-";
constexpr auto kOutcomes = std::to_array<std::string_view>({"published", "aborted", "given-up"});

constexpr std::size_t kMostPrunedAtOnce = 128;
constexpr std::int64_t kWeekMillis = std::int64_t{7} * 86'400'000;

std::string DirectoryOf(const DirectoryTable& table) { return table.location() + "/_lochan/log/"; }

// It has the table's id, since another table in the same directory has its own columns.
std::string ColumnsMarkOf(const DirectoryTable& table) {
  return Format("columns-{}-", Digest(table.definition().id));
}

// Takes a mark's number from its name, after `start`. The names sort by number, so a later one supersedes.
void NoteMark(const FileInfo& file, std::string_view start, std::int64_t& number, LogState& state) {
  if (number > 0) state.superseded_marks.push_back(Format("{}/{}{:012}", ParentOf(file.path), start, number));
  number = ParseNumber<std::int64_t>(FileNameOf(file.path).substr(start.size())).value_or(number);
}

// Adds one of a commit's files to its entry. `part` is what follows the dot in the file's name.
void Note(LogEntry& entry, std::string_view part, const FileInfo& file) {
  constexpr std::string_view kOwner = "owner-";
  entry.files.push_back(file.path);
  entry.has_record = entry.has_record || part == "commit";
  entry.published = entry.published || part == "published";
  entry.stuck = entry.stuck || part == "stuck";
  if (part == "decision") entry.decision = std::cmp_equal(file.size, kAbortText.size()) ? kAbort : kGo;
  if (part == "closed") entry.closed_millis = file.modified_millis;
  if (part.starts_with("covered-")) entry.covers.push_back(file.path);
  if (part.starts_with(kOwner))
    entry.takeovers = std::max(entry.takeovers, ParseNumber<int>(part.substr(kOwner.size())).value_or(0));
}

}  // namespace

std::int64_t LogState::newest() const {
  for (const auto& [number, entry] : entries | std::views::reverse) {
    if (entry.has_record) return number;
  }
  return 0;
}

bool LogState::Holds(std::int64_t number) const {
  const auto found = entries.find(number);
  return found != entries.end() && found->second.has_record &&
         (number == newest() || found->second.closed_millis || found->second.stuck);
}

const LogEntry* LogState::open() const {
  const auto found = entries.find(newest());
  if (found == entries.end() || found->second.closed_millis || found->second.stuck) return nullptr;
  return &found->second;
}

std::int64_t LogState::newest_settled() const {
  return newest() - (open() != nullptr && !open()->published ? 1 : 0);
}

std::vector<const LogEntry*> LogState::stuck() const {
  std::vector<const LogEntry*> found;
  for (const auto& [number, entry] : entries) {
    if (entry.has_record && entry.stuck && !entry.closed_millis) found.push_back(&entry);
  }
  return found;
}

std::vector<const LogEntry*> LogState::Unfinished() const {
  std::vector<const LogEntry*> found = stuck();
  if (open() != nullptr) found.push_back(open());
  return found;
}

bool CommitOwnership::IsCurrent(const LogState& state) const {
  const LogEntry* open = state.open();
  return open != nullptr && open->number == number && open->takeovers == takeovers;
}

std::string CommitLog::Path(std::int64_t number, std::string_view part) const {
  return Format("{}{:012}.{}", DirectoryOf(table_), number, part);
}

// A stalled creator can enter its table in the catalog after another job has aborted its commit. The log then
// has that abort, and no "go".
bool CommitLog::HasAbortedCreation(const LogState& state) const {
  const auto entries = std::views::values(state.entries);
  if (table_.services().create || table_.definition().id.empty() ||
      std::ranges::contains(entries, kGo, &LogEntry::decision))
    return false;
  return std::ranges::any_of(entries, [this](const LogEntry& entry) {
    const std::shared_ptr<const CommitRecord> record =
        entry.decision == kAbort ? Read(entry.number) : nullptr;
    return record && record->creates == table_.definition().id;
  });
}

void CommitLog::RefuseAbortedCreation(const LogState& state) const {
  if (HasAbortedCreation(state))
    Fail(ErrorCode::kNotFound, "The creation of {} was cut short. Run its CREATE TABLE again, or drop it.",
         table_.name());
}

bool DirectoryTable::HasAbortedCreation() const {
  const CommitLog log(*this);
  return log.HasAbortedCreation(log.List());
}

LogState CommitLog::List() const {
  LogState state;
  const std::string columns_mark = ColumnsMarkOf(table_);
  for (FileInfo& file : ListAll(*table_.storage(), {.prefix = DirectoryOf(table_)}).files) {
    const std::string_view name = FileNameOf(file.path);
    const std::size_t dot = name.find('.');
    if (const auto number = ParseNumber<std::int64_t>(name.substr(0, dot));
        number > 0 && number < INT64_MAX / 2) {
      Note(state.entries.try_emplace(*number, *number).first->second, name.substr(dot + 1), file);
    } else if (name.starts_with(kRevoked) && IsJobId(name.substr(kRevoked.size()))) {
      state.revoked.emplace(name.substr(kRevoked.size()), file);
    } else if (name.starts_with(kOldestMark)) {
      NoteMark(file, kOldestMark, state.oldest_version, state);
    } else if (name.starts_with(columns_mark)) {
      NoteMark(file, columns_mark, state.columns_version, state);
    } else if (name == Format("{}{}", kFormatMark, CommitRecord::kVersion)) {
      state.has_format_mark = true;
    } else if (name.starts_with(kFormatMark)) {
      Fail(ErrorCode::kUnsupported,
           "The log of {} has format {}, and this lochan reads up to {}. Upgrade lochan.", table_.name(),
           name, CommitRecord::kVersion);
    } else if (name.ends_with(".tmp")) {
      state.temporary_files.push_back(std::move(file));
    }
  }
  if (state.entries.empty()) return state;

  // The last commit is never pruned, so if it has a "go" it must have a record. The listing may only have
  // missed the record, since a listing of a directory can miss a file that is added meanwhile.
  if (LogEntry& last = state.entries.rbegin()->second; !last.has_record && last.decision == kGo) {
    last.has_record = true;
    if (!table_.storage()->Stat(Path(last.number, "commit"))) lost_record_ = last.number;
  }
  return state;
}

void CommitLog::Check(std::int64_t number, const std::function<void()>& check) const {
  try {
    check();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kIo) throw;
    throw ReadError(Path(number, "commit"), Format("Nothing was deleted. Restore the file, or give the "
                                                   "commit up with `lochan recover {} --abandon`.",
                                                   table_.name()));
  }
}

std::shared_ptr<const CommitRecord> CommitLog::Read(std::int64_t number) const {
  if (const auto found = records_.find(number); found != records_.end()) return found->second;
  const std::optional<std::string> text = table_.storage()->ReadAll(Path(number, "commit"));
  if (!text && number == lost_record_) Check(number, [] { Fail(ErrorCode::kCorrupt, "it is missing"); });
  if (!text) return nullptr;
  Check(number,
        [&] { records_[number] = std::make_shared<const CommitRecord>(CommitRecord::Parse(*text, table_)); });
  return records_[number];
}

CommitRecord CommitLog::Remainder(const LogEntry& entry) const {
  const std::shared_ptr<const CommitRecord> whole = Read(entry.number);
  CommitRecord rest = whole ? *whole : CommitRecord();
  for (const std::string& path : entry.covers) {
    const std::string text = table_.storage()->ReadAll(path).value_or("");
    const std::vector<std::string_view> lines = Split(text, '\n');
    const std::set<std::string_view> names(lines.begin(), lines.end() - 1);
    std::erase_if(rest.changes, [&](const DirectoryChange& change) { return names.contains(change.name); });
  }
  Check(entry.number, [&] { CheckLocations(rest, table_); });
  return rest;
}

std::optional<std::string> CommitLog::OwnerOf(const LogEntry& open) const {
  if (open.takeovers > 0) {
    const auto job = table_.storage()->ReadAll(Path(open.number, Format("owner-{}", open.takeovers)));
    return job && !IsJobId(*job) ? "unknown" : job;
  }
  const std::shared_ptr<const CommitRecord> record = Read(open.number);
  return record ? std::optional(record->job) : std::nullopt;
}

std::string CommitLog::WhyStuck(std::int64_t number) const {
  return table_.storage()->ReadAll(Path(number, "stuck")).value_or("");
}

bool CommitLog::Add(std::int64_t number, const CommitRecord& record) const {
  return table_.storage()->Create(Path(number, "commit"), record.Serialize());
}

bool CommitLog::TakeOver(const CommitOwnership& ownership, const std::string& job) const {
  return table_.storage()->Create(Path(ownership.number, Format("owner-{}", ownership.takeovers)), job);
}

LogEntry::Decision CommitLog::Decide(std::int64_t number, LogEntry::Decision wanted) const {
  const std::string path = Path(number, "decision");
  if (table_.storage()->Create(path, wanted == kGo ? kGoText : kAbortText)) return wanted;
  const std::optional<std::string> text = table_.storage()->ReadAll(path);
  if (!text) return kNone;
  if (text != kGoText && text != kAbortText) {
    Fail(ErrorCode::kCorrupt,
         "{} is damaged, so nothing was deleted. Give the commit up with `lochan recover {} --abandon`.",
         path, table_.name());
  }
  return text == kGoText ? kGo : kAbort;
}

void CommitLog::MarkPublished(std::int64_t number) const {
  table_.storage()->Create(Path(number, "published"), "");
}

void CommitLog::MarkStuck(std::int64_t number, std::string_view why) const {
  table_.storage()->Create(Path(number, "stuck"), why);
}

void CommitLog::Cover(std::int64_t stuck, std::int64_t by, const std::vector<std::string>& names) const {
  table_.storage()->Create(Path(stuck, Format("covered-{}", by)), Join(names, "\n") + "\n");
}

void CommitLog::Revoke(const std::string& job) const {
  table_.storage()->Create(Format("{}{}{}", DirectoryOf(table_), kRevoked, job), "");
}

void CommitLog::MarkFormat() const {
  table_.storage()->Write(Format("{}{}{}", DirectoryOf(table_), kFormatMark, CommitRecord::kVersion), "");
}

void CommitLog::MarkOldestVersion(std::int64_t version) const {
  table_.storage()->Write(Format("{}{}{:012}", DirectoryOf(table_), kOldestMark, version), "");
}

void CommitLog::MarkColumnsVersion(std::int64_t number) const {
  table_.storage()->Write(Format("{}{}{:012}", DirectoryOf(table_), ColumnsMarkOf(table_), number), "");
}

void CommitLog::Close(std::int64_t number, const std::string& job, Outcome outcome) const {
  table_.storage()->Create(Path(number, "closed"),
                           Format("{} {}", kOutcomes[static_cast<int>(outcome)], job));
}

std::optional<std::pair<CommitLog::Outcome, std::string>> CommitLog::ParseOutcome(std::string_view text) {
  const std::vector<std::string_view> words = Split(text, ' ');
  const auto* const outcome = std::ranges::find(kOutcomes, words[0]);
  if (outcome == kOutcomes.end() || words.size() != 2) return std::nullopt;
  return std::pair(static_cast<Outcome>(outcome - kOutcomes.begin()), std::string(words[1]));
}

std::optional<CommitLog::Outcome> CommitLog::OutcomeOf(std::int64_t number, const std::string& job) const {
  const auto closed = ParseOutcome(table_.storage()->ReadAll(Path(number, "closed")).value_or(""));
  return closed && closed->second == job ? std::optional(closed->first) : std::nullopt;
}

CommitLog::Prunable CommitLog::FindPrunable(const LogState& state, std::int64_t newest) {
  std::vector<const LogEntry*> commits;
  std::vector<std::string> paths = state.superseded_marks;
  for (const auto& [number, entry] : state.entries) {
    if (number > newest - kKept || (entry.is_troubled() && number > newest - kKeptAfterTrouble)) break;
    if (commits.size() == kMostPrunedAtOnce) break;
    // A stuck commit stays until it is closed. Its `.closed` file is left for a later pruning, or a partial
    // deletion could make the commit look stuck again.
    const bool was_stuck = entry.stuck && entry.has_record;
    if (was_stuck && !entry.closed_millis) continue;
    commits.push_back(&entry);
    for (const std::string& path : entry.files) {
      if (!was_stuck || !path.ends_with(".closed")) paths.push_back(path);
    }
  }

  const auto add_if_old = [&](const FileInfo& file) {
    if (file.modified_millis < NowMillis() - kWeekMillis) paths.push_back(file.path);
  };
  std::ranges::for_each(state.revoked | std::views::values, add_if_old);
  std::ranges::for_each(state.temporary_files, add_if_old);
  return {std::move(commits), std::move(paths)};
}

}  // namespace lochan

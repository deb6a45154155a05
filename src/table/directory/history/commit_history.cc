#include "table/directory/history/commit_history.h"

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/history_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/job/job.h"

namespace lochan {
namespace {

using Outcome = CommitLog::Outcome;

constexpr std::string_view kArchivePart = "commit";
constexpr std::string_view kStatementPart = "statement-";

}  // namespace

std::string CommitHistory::ArchivePath(std::int64_t number) const {
  return Format("{}{:012}.{}", Directory(), number, kArchivePart);
}

std::string CommitHistory::StatementPath(std::int64_t number, const std::string& staged_by) const {
  return Format("{}{:012}.{}{}", Directory(), number, kStatementPart, staged_by);
}

// Gives a closed commit of the log in the form of its archive: a line with its outcome, a line with the time
// at which it was closed, and its record. Nothing if it is being pruned, and so has been archived.
std::optional<std::string> CommitHistory::ReadClosed(const LogEntry& entry) const {
  Storage& storage = *table().storage();
  const std::optional<std::string> closed = storage.ReadAll(log_.Path(entry.number, "closed"));
  const auto outcome = closed ? CommitLog::ParseOutcome(*closed) : std::nullopt;
  if (!outcome) return std::nullopt;
  std::string head = Format("{}\n{}\n", *closed, entry.closed_millis.value());
  if (outcome->first == Outcome::kAborted) return head;
  const std::optional<std::string> record = storage.ReadAll(log_.Path(entry.number, "commit"));
  // After a partial pruning, the record may be that of a stalled writer who took the free number.
  if (!record || (outcome->first == Outcome::kPublished && !record->contains(outcome->second)))
    return std::nullopt;
  return head + *record;
}

void CommitHistory::Archive(const LogEntry& entry) const {
  if (!entry.closed_millis || !entry.has_record) return;
  if (const std::optional<std::string> text = ReadClosed(entry))
    table().storage()->Create(ArchivePath(entry.number), *text);
}

std::shared_ptr<const CommitRecord> CommitHistory::ParseIfOwn(std::string_view text) const {
  try {
    CommitRecord head = CommitRecord::ParseHead(text);
    const std::string& id = table().definition().id;
    if (head.version < 2 || (head.table_id != id && !head.table_id.empty() && !id.empty())) return nullptr;
    return std::make_shared<const CommitRecord>(CommitRecord::Parse(text, table()));
  } catch (const Error&) {
    return nullptr;
  }
}

std::optional<PastCommit> CommitHistory::Find(std::int64_t number) const {
  const LogEntry* entry = state_.Holds(number) ? &state_.entries.at(number) : nullptr;
  if (entry != nullptr && !entry->closed_millis) {
    if (entry->decision != LogEntry::Decision::kGo && !entry->stuck) return PastCommit{number};
    if (const std::optional<std::string> record = table().storage()->ReadAll(log_.Path(number, "commit")))
      return PastCommit{number, entry->stuck ? Outcome::kGivenUp : Outcome::kPublished, std::nullopt,
                        ParseIfOwn(*record)};
  }

  std::optional<std::string> text =
      entry != nullptr && entry->closed_millis ? ReadClosed(*entry) : std::nullopt;
  if (!text) text = table().storage()->ReadAll(ArchivePath(number));
  if (!text) return std::nullopt;
  const std::size_t first_end = text->find('\n');
  const std::size_t second_end = text->find('\n', first_end + 1);
  const auto outcome = CommitLog::ParseOutcome(text->substr(0, first_end));
  if (!outcome || second_end == std::string::npos) return PastCommit{number, Outcome::kGivenUp};
  return PastCommit{number, outcome->first,
                    ParseNumber<std::int64_t>(text->substr(first_end + 1, second_end - first_end - 1)),
                    outcome->first == Outcome::kAborted
                        ? nullptr
                        : ParseIfOwn(std::string_view(*text).substr(second_end + 1))};
}

void CommitHistory::Walk(std::int64_t newest, std::int64_t oldest,
                         const std::function<bool(PastCommit)>& visit) const {
  const auto most = static_cast<std::int64_t>(std::max<std::size_t>(RequestWidth(table().location()), 4));
  oldest = std::max<std::int64_t>(oldest, 1);
  for (std::int64_t ahead = 4; newest >= oldest; ahead = std::min(ahead * 2, most)) {
    std::vector<std::optional<PastCommit>> commits(std::min(ahead, newest - oldest + 1));
    ForEach(table().context(), commits.size(), commits.size(),
            [&](std::size_t i) { commits[i] = Find(newest - static_cast<std::int64_t>(i)); });
    for (std::optional<PastCommit>& commit : commits) {
      if (!commit || !visit(std::move(*commit))) return;
    }
    newest -= std::ssize(commits);
  }
}

std::vector<PastCommit> CommitHistory::Since(std::int64_t version, std::int64_t newest) const {
  if (version < 0 || version > newest) {
    Fail(ErrorCode::kNotFound, "{} has no version {}. Its newest is {}; DESCRIBE HISTORY lists them.",
         table().name(), version, newest);
  }
  CheckNotExpired(table(), state_, version);
  std::vector<PastCommit> commits;
  std::int64_t reached = newest;
  std::string_view obstacle = "is no longer in its history";
  Walk(newest, version + 1, [&](PastCommit commit) {
    if (commit.starts_history()) {
      obstacle = "was made by an older lochan or through another table, or its record is damaged";
      return false;
    }
    --reached;
    if (!commit.is_aborted()) commits.push_back(std::move(commit));
    return true;
  });
  if (reached > version) {
    Fail(ErrorCode::kNotFound,
         "Cannot read {0} at version {1}: commit {2} {3}. Choose a version from {2} to {4}.", table().name(),
         version, reached, obstacle, newest);
  }
  return commits;
}

std::map<std::int64_t, HistoryFiles> CommitHistory::ListFiles(Extent extent) const {
  const ListRequest request{.prefix = Directory()};
  ListPage page =
      extent == Extent::kAll ? ListAll(*table().storage(), request) : table().storage()->List(request);
  std::map<std::int64_t, HistoryFiles> found;
  for (FileInfo& file : page.files) {
    const std::string name(FileNameOf(file.path));
    const std::size_t dot = name.find('.');
    const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(name.substr(0, dot));
    const std::string part = name.substr(dot + 1);
    if (number && part == kArchivePart) {
      found[*number].archive = std::move(file);
    } else if (number && part.starts_with(kStatementPart) && IsJobId(part.substr(kStatementPart.size()))) {
      found[*number].statements.emplace(part.substr(kStatementPart.size()), std::move(file));
    }
  }
  // The last commit of a page may have more files on the next.
  if (!page.next_page.empty() && !found.empty()) found.erase(std::prev(found.end()));
  return found;
}

void CheckNotExpired(const DirectoryTable& table, const LogState& state, std::int64_t version) {
  if (version >= state.oldest_version) return;
  Fail(ErrorCode::kNotFound,
       "Cannot read {} at version {}: it has expired, by '{}' or VACUUM. Choose a version from {} to {}.",
       table.name(), version, option::kHistoryRetention.key, state.oldest_version, state.newest_settled());
}

}  // namespace lochan

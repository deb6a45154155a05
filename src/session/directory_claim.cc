#include "session/directory_claim.h"

#include <algorithm>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "catalog/stored_definition.h"
#include "sql/own_files.h"
#include "storage/bulk.h"
#include "table/job/sweep.h"
#include "table/paimon/write/commit.h"

namespace lochan {
namespace {

using nlohmann::json;
using Purpose = DirectoryClaim::Purpose;

constexpr int kVersion = 1;
constexpr auto kPurposes = std::to_array<std::string_view>({"create", "drop", "clear"});

std::vector<FileInfo> ListFilesOf(Storage& storage, const TableDefinition& table) {
  return ListAll(storage, {.prefix = table.location + "/", .recursive = true, .links_as_files = true}).files;
}

std::vector<std::string> ListClaims(Storage& storage, const std::string& location) {
  std::vector<std::string> jobs;
  for (const FileInfo& file : ListAll(storage, {.prefix = ClaimsPrefix(location)}).files) {
    if (IsJobId(FileNameOf(file.path))) jobs.emplace_back(FileNameOf(file.path));
  }
  return jobs;
}

}  // namespace

// The directory is opened without a schema, so that a table can be dropped whatever is wrong with that.
DirectoryClaim::DirectoryClaim(const Session& session, TableDefinition table, Purpose purpose)
    : session_(session),
      table_(std::move(table)),
      purpose_(purpose),
      directory_(session.OpenDirectoryAt(table_.name, table_.location)) {
  Take(purpose);
  try {
    for (const std::string& other : ListClaims(*directory_->storage(), table_.location)) {
      if (other != job() && JobLiveness(*directory_, &*job_).Check(other).dead) ClearAfter(other);
    }
  } catch (const Error&) {
    directory_->storage()->Delete(ClaimsPrefix(table_.location) + job());
    throw;
  }
}

DirectoryClaim::~DirectoryClaim() {
  try {
    if (!is_held_) directory_->storage()->Delete(ClaimsPrefix(table_.location) + job());
    job_.reset();
    Storage& storage = *directory_->storage();
    if (!is_held_) storage.RemoveDirectory(table_.location + "/_lochan/claims", Storage::Removal::kIfEmpty);
    if (has_deleted_) storage.RemoveDirectory(table_.location, Storage::Removal::kIfWithoutFiles);
  } catch (const std::exception& problem) {
    session_.context().Warn(Format("{} `lochan recover` removes it.", problem.what()));
  }
}

// Of two that write their claims at once, both may see the other's, and then both try again.
void DirectoryClaim::Take(Purpose purpose) {
  Storage& storage = *directory_->storage();
  const json claim = {{"version", kVersion},
                      {"purpose", kPurposes[static_cast<std::size_t>(purpose)]},
                      {"catalog", session_.catalog_identity()},
                      {"table", SerializeTable(table_, "/(none)")}};
  JobLiveness liveness(*directory_, nullptr);
  const auto find_holder = [&]() -> std::optional<std::string> {
    for (const std::string& other : ListClaims(storage, table_.location)) {
      if (job_ && other == job()) continue;
      if (const JobLiveness::Status status = liveness.Check(other); !status.dead) return status.who;
    }
    return std::nullopt;
  };
  for (CommitWaiter waiter(*directory_);;) {
    job_.emplace(*directory_).WaitUntilKnown();
    storage.Write(ClaimsPrefix(table_.location) + job(), claim.dump());
    std::optional<std::string> holder = find_holder();
    if (!holder) return;
    storage.Delete(ClaimsPrefix(table_.location) + job());
    job_.reset();
    for (; holder; holder = find_holder()) waiter.Pause(*holder);
  }
}

void DirectoryClaim::ClearAfter(const std::string& dead_job) {
  Storage& storage = *directory_->storage();
  const std::string path = ClaimsPrefix(table_.location) + dead_job;
  const std::optional<std::string> text = storage.ReadAll(path);
  if (!text) return;
  TableDefinition table;
  std::string purpose;
  try {
    const json claim = ParseJson(*text);
    if (claim.at("version") != kVersion || claim.at("catalog") != session_.catalog_identity()) return;
    purpose = claim.at("purpose");
    table = ParseTable(claim.at("table").get<std::string>(), table_.name, "/(none)");
  } catch (const std::exception&) {
    throw ReadError(path, "Delete it.");
  }
  const auto has_files_here = [&](const TableDefinition& other) {
    return IsWithin(other.location, table_.location);
  };
  const auto is_absent = [&] { return std::ranges::none_of(session_.catalog().AllTables(), has_files_here); };
  if (purpose == "drop" && table.location == table_.location && is_absent()) DeleteDropped(table);
  if (purpose == "create" && table.location == table_.location && is_absent()) {
    // A creator looks for this after it has made its entry, so either it sees this, or its entry is seen
    // here.
    storage.Write(paimon::RevocationPath(table_.location, dead_job), "");
    if (is_absent()) DeleteCreated(table, dead_job);
  }
  storage.Delete(path);
  storage.Delete(HeartbeatPath(*directory_, dead_job));
}

void DirectoryClaim::RefuseWriters() const {
  constexpr double kGraceSeconds = 0.5;
  JobLiveness liveness(*directory_, &*job_);
  for (const Stopwatch stopwatch; const std::optional<std::string> who = liveness.FindLiveJob();) {
    if (stopwatch.seconds() > kGraceSeconds) {
      Fail(ErrorCode::kConflict,
           "Dropping {0} would delete the files of {1}, which may be alive. Wait for that job; or, if it is "
           "dead, run "
           "`lochan recover {0} --older-than 0s`.",
           table_.name.ToString(), *who);
    }
    session_.context().Sleep(std::chrono::milliseconds(50));
  }
}

void DirectoryClaim::EnsureHeld() const {
  if (job_->longest_silence() > job_->lease() / 2 &&
      !directory_->storage()->Stat(ClaimsPrefix(table_.location) + job()))
    Fail(ErrorCode::kConflict, "This job stalled, and another has cleared {}.", table_.location);
}

void DirectoryClaim::Delete(const std::vector<std::string>& paths) const {
  lochan::DeleteFiles(*directory_->storage(), paths, session_.context(),
                      directory_->Width(option::kCleanupThreads), [this] { EnsureHeld(); });
}

void DirectoryClaim::SweepStaged(const TableDefinition& table) {
  const Recovery quietly{.report = [](std::string_view /*action*/, const std::string& /*what*/) {}};
  try {
    Sweep(*directory_, {table.location}, [this] { return &*job_; }, quietly).Run();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kPermissionDenied) throw;
    session_.context().Warn(Format("{} Any open uploads of dead jobs are left.", error.what()));
  }
}

std::vector<std::string> DirectoryClaim::DeleteDropped(const TableDefinition& table) {
  Storage& storage = *directory_->storage();
  // A job that began just before the drop is about to find its table gone, or to end its commit.
  JobLiveness liveness(*directory_, &*job_);
  for (CommitWaiter waiter(*directory_); const auto who = liveness.FindLiveJob();) waiter.Pause(*who);
  SweepStaged(table);
  const std::vector<FileInfo> files = ListFilesOf(storage, table);
  SortedFiles sorted = SortFiles(table, files);
  const std::string own = table.location + "/_lochan/";
  for (const FileInfo& file : files) {
    if (file.path.starts_with(own) && !file.path.starts_with(own + "claims/") &&
        !file.path.starts_with(own + "jobs/"))
      sorted.reusable.push_back(file.path);
  }
  // If the directory is a link, that goes in its place.
  if (std::ranges::contains(sorted.reusable, table.location)) {
    storage.Delete(ClaimsPrefix(table.location) + job());
    storage.Delete(HeartbeatPath(*directory_, job()));
  }
  has_deleted_ = true;
  Delete(sorted.reusable);
  Delete(sorted.data);
  return std::move(sorted.kept);
}

// Other engines take no claim, so one may have made its own table here meanwhile. Only what is the creator's
// goes.
void DirectoryClaim::DeleteCreated(const TableDefinition& table, const std::string& creator) {
  Storage& storage = *directory_->storage();
  const auto is_own = [&](std::string_view name) { return FindJobMark(name) == MarkOfJob(creator); };
  const paimon::History history(directory_->storage(), table.location, "", session_.context());
  const std::optional<paimon::Snapshot> first = history.Find(1);
  const bool has_own_snapshot = first && is_own(first->delta.name);
  const bool is_in_use = storage.Stat(history.SnapshotPath(2)) || (first && !has_own_snapshot);
  if (is_in_use && has_own_snapshot) return;
  const bool has_own_schema = !is_in_use && history.NewestSchemaId() == 0 &&
                              history.Schema(0).schema.ToJson() == table.schema.ToJson();
  SweepStaged(table);
  std::vector<std::string> numbered;
  std::vector<std::string> marked;
  for (FileInfo& file : ListFilesOf(storage, table)) {
    const std::string_view directory = FileNameOf(ParentOf(file.path));
    if ((directory == "snapshot" && has_own_snapshot) || (directory == "schema" && has_own_schema)) {
      numbered.push_back(std::move(file.path));
    } else if (is_own(FileNameOf(file.path)) && directory != "claims" && directory != "jobs" &&
               directory != "revoked") {
      marked.push_back(std::move(file.path));
    }
  }
  has_deleted_ = true;
  Delete(numbered);
  Delete(marked);
}

std::vector<std::string> DirectoryClaim::DeleteFiles() {
  std::vector<std::string> kept;
  if (purpose_ == Purpose::kDrop) {
    kept = DeleteDropped(table_);
  } else {
    DeleteCreated(table_, job());
  }
  Release();
  return kept;
}

bool ClearRemains(const Session& session, const std::string& location) {
  if (session.dry_run() || ListClaims(*session.storage(), location).empty()) return false;
  const DirectoryClaim claim(session, {.name = {.table = location}, .location = location}, Purpose::kClear);
  return true;
}

}  // namespace lochan

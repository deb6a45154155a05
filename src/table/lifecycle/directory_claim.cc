#include "table/lifecycle/directory_claim.h"

#include <algorithm>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "storage/bulk.h"
#include "table/job/sweep.h"
#include "table/lifecycle/own_files.h"
#include "table/lifecycle/stored_table.h"

namespace lochan {
namespace {

using nlohmann::json;
using Purpose = DirectoryClaim::Purpose;

constexpr int kClaimVersion = 1;
constexpr auto kPurposes = std::to_array<std::string_view>({"create", "drop", "clear"});

// The table without its schema, so that even a table with a broken schema can be dropped.
TableDefinition PlaceOf(const TableDefinition& table) {
  return {.name = table.name, .location = table.location};
}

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

DirectoryClaim::DirectoryClaim(const TableHost& host, TableDefinition table, Purpose purpose)
    : host_(host),
      table_(std::move(table)),
      purpose_(purpose),
      directory_(PlaceOf(table_), host.services_for(PlaceOf(table_))) {
  Take(purpose);
  try {
    for (const std::string& other : ListClaims(*directory_.storage(), table_.location)) {
      if (other != job() && JobLiveness(directory_, &*job_).Check(other).dead) ClearAfter(other);
    }
  } catch (const Error&) {
    directory_.storage()->Delete(ClaimsPrefix(table_.location) + job());
    throw;
  }
}

DirectoryClaim::~DirectoryClaim() {
  try {
    if (!is_held_) directory_.storage()->Delete(ClaimsPrefix(table_.location) + job());
    job_.reset();
    Storage& storage = *directory_.storage();
    if (!is_held_) storage.RemoveDirectory(table_.location + "/_lochan/claims", Storage::Removal::kIfEmpty);
    if (has_deleted_) storage.RemoveDirectory(table_.location, Storage::Removal::kIfWithoutFiles);
  } catch (const std::exception& problem) {
    host_.context.Warn(Format("{} `lochan recover` removes it.", problem.what()));
  }
}

// Two jobs that write their claims at once may each see the other's. Then both withdraw, and try again.
void DirectoryClaim::Take(Purpose purpose) {
  Storage& storage = *directory_.storage();
  const json claim = {{"version", kClaimVersion},
                      {"purpose", kPurposes[static_cast<std::size_t>(purpose)]},
                      {"catalog", host_.catalog_identity},
                      {"table", SerializeTable(table_, "/(none)")}};
  JobLiveness liveness(directory_, nullptr);
  const auto find_holder = [&]() -> std::optional<std::string> {
    for (const std::string& other : ListClaims(storage, table_.location)) {
      if (job_ && other == job()) continue;
      if (const JobLiveness::Status status = liveness.Check(other); !status.dead) return status.who;
    }
    return std::nullopt;
  };
  CommitWaiter waiter(directory_);
  while (true) {
    job_.emplace(directory_).AwaitFirstHeartbeat();
    storage.Write(ClaimsPrefix(table_.location) + job(), claim.dump());
    std::optional<std::string> holder = find_holder();
    if (!holder) return;
    storage.Delete(ClaimsPrefix(table_.location) + job());
    job_.reset();
    for (; holder; holder = find_holder()) waiter.Pause(*holder);
  }
}

// Finishes a dead job's drop, or undoes its creation. A claim of another catalog or version is left alone.
void DirectoryClaim::ClearAfter(const std::string& dead_job) {
  Storage& storage = *directory_.storage();
  const std::string path = ClaimsPrefix(table_.location) + dead_job;
  const std::optional<std::string> text = storage.ReadAll(path);
  if (!text) return;
  TableDefinition table;
  std::string purpose;
  try {
    const json claim = ParseJson(*text);
    if (claim.at("version") != kClaimVersion || claim.at("catalog") != host_.catalog_identity) return;
    purpose = claim.at("purpose");
    table = ParseTable(claim.at("table").get<std::string>(), table_.name, "/(none)");
  } catch (const std::exception&) {
    throw ReadError(path, "Delete it.");
  }

  const auto has_files_here = [&](const TableDefinition& other) {
    return IsWithin(other.location, table_.location);
  };
  const auto is_absent = [&] { return std::ranges::none_of(host_.catalog.AllTables(), has_files_here); };
  if (purpose == "drop" && table.location == table_.location && is_absent()) DeleteDropped(table);
  if (purpose == "create" && table.location == table_.location && is_absent()) {
    // The creator may only have stalled. It looks for this revocation after entering its table in the
    // catalog, so either it sees the revocation, or its entry is seen here.
    storage.Write(RevocationPath(table_.location, dead_job), "");
    if (is_absent()) DeleteCreated(table, dead_job);
  }
  storage.Delete(path);
  storage.Delete(HeartbeatPath(directory_, dead_job));
}

void DirectoryClaim::RefuseWriters() const {
  constexpr double kGraceSeconds = 0.5;
  JobLiveness liveness(directory_, &*job_);
  const Stopwatch stopwatch;
  while (const std::optional<std::string> who = liveness.FindLiveJob()) {
    if (stopwatch.seconds() > kGraceSeconds) {
      Fail(ErrorCode::kConflict,
           "Dropping {0} would delete the files of {1}, which may be alive. Wait for that job; or, if it is "
           "dead, run `lochan recover {0} --older-than 0s`.",
           table_.name.ToString(), *who);
    }
    host_.context.Sleep(kRequestBackoff.AfterWaiting(stopwatch.elapsed()));
  }
}

void DirectoryClaim::EnsureHeld() const {
  if (job_->longest_silence() > job_->lease() / 2 &&
      !directory_.storage()->Stat(ClaimsPrefix(table_.location) + job()))
    Fail(ErrorCode::kConflict, "This job stalled, and another has cleared {}.", table_.location);
}

void DirectoryClaim::Delete(const std::vector<std::string>& paths) const {
  lochan::DeleteFiles(*directory_.storage(), paths, host_.context, directory_.Width(option::kCleanupThreads),
                      [this] { EnsureHeld(); });
}

void DirectoryClaim::SweepStaged(const TableDefinition& table) {
  const Recovery quietly;
  try {
    Sweep(directory_, {table.location}, [this] { return &*job_; }, quietly).Run();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kPermissionDenied) throw;
    host_.context.Warn(Format("{} Any open uploads of dead jobs are left.", error.what()));
  }
}

std::vector<std::string> DirectoryClaim::DeleteDropped(const TableDefinition& table) {
  Storage& storage = *directory_.storage();
  // A job that began just before the drop is about to find its table gone, or to end its commit.
  JobLiveness liveness(directory_, &*job_);
  CommitWaiter waiter(directory_);
  while (const std::optional<std::string> who = liveness.FindLiveJob()) waiter.Pause(*who);
  SweepStaged(table);
  const std::vector<FileInfo> files = ListFilesOf(storage, table);
  SortedFiles sorted = SortFiles(table, files);
  const std::string own = table.location + "/_lochan/";
  for (const FileInfo& file : files) {
    if (file.path.starts_with(own) && !file.path.starts_with(own + "claims/") &&
        !file.path.starts_with(own + "jobs/"))
      sorted.reusable.push_back(file.path);
  }
  // If the table's directory is a link, the link is deleted instead of the files behind it. This job's own
  // files must go first, while they can be reached.
  if (std::ranges::contains(sorted.reusable, table.location)) {
    storage.Delete(ClaimsPrefix(table.location) + job());
    storage.Delete(HeartbeatPath(directory_, job()));
  }
  has_deleted_ = true;
  Delete(sorted.reusable);
  Delete(sorted.data);
  return std::move(sorted.kept);
}

void DirectoryClaim::DeleteCreated(const TableDefinition& table, const std::string& creator) {
  const TableKind::FateByPath fate_of = table.kind().FatesAfterFailedCreation(directory_, table, creator);
  if (!fate_of) return;
  SweepStaged(table);
  SortedFiles sorted;
  for (const FileInfo& file : ListFilesOf(*directory_.storage(), table))
    sorted.Add(fate_of(file.path), file.path);
  has_deleted_ = true;
  Delete(sorted.reusable);
  Delete(sorted.data);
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

bool ClearRemains(const TableHost& host, const std::string& location) {
  if (host.dry_run || ListClaims(*host.storage, location).empty()) return false;
  const DirectoryClaim claim(host, {.name = {.table = location}, .location = location}, Purpose::kClear);
  return true;
}

}  // namespace lochan

#include "table/job/job.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/process.h"
#include "base/random.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "options/catalog_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"

namespace lochan {
namespace {

using nlohmann::json;
using std::chrono::milliseconds;

constexpr int kVersion = 1;
constexpr std::string_view kFourthGroup = "-a10c-";

// `process` is 0 for a job that many processes share.
std::string HeartbeatText(pid_t process, milliseconds lease, bool ended) {
  return json{{"version", kVersion},
              {"host", HostName()},
              {"process_space", PidNamespaceId()},
              {"process", process},
              {"lease_millis", lease.count()},
              {"ended", ended}}
      .dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

Job::Job(const TableHandle& table, std::string id)
    : table_(table), id_(std::move(id)), lease_(table.options().Number(option::kHeartbeatLease)) {
  std::promise<void> known;
  known_ = known.get_future().share();
  beating_ = std::jthread([this, known = std::move(known)](const std::stop_token& stop) mutable {
    Beat(stop, std::move(known));
  });
}

Job::~Job() {
  beating_.request_stop();
  beating_.join();
  bool known = false;
  try {
    known_.get();
    known = true;
    const std::string path = HeartbeatPath(table_, id_);
    if (keeps_heartbeat_) {
      table_.storage()->WriteHint(path, Text(true));
    } else {
      table_.storage()->Delete(path);
    }
  } catch (const std::exception& problem) {
    if (known) table_.context().Warn(Format("{} `lochan recover` removes that file.", problem.what()));
  }
}

std::string Job::Text(bool ended) const { return HeartbeatText(getpid(), lease_, ended); }

void Job::Beat(const std::stop_token& stop, std::promise<void> known) {
  const std::string path = HeartbeatPath(table_, id_);
  try {
    // Probe the store now, in the background. The answer is cached for the job's create-only writes.
    table_.storage()->HonoursCreateOnly(table_.location());
    // The heartbeat need not be durable: after a power cut the job is dead, whether or not the file survives.
    table_.storage()->WriteHint(path, Text(false));
    known.set_value();
  } catch (const std::exception&) {
    return known.set_exception(std::current_exception());
  }

  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  while (!never.wait_for(lock, stop, lease_ / 4, [&] { return stop.stop_requested(); })) {
    try {
      table_.storage()->WriteHint(path, Text(false));
      longest_gap_millis_ = longest_silence().count();
      last_beat_millis_ = NowMillis();
    } catch (const std::exception&) {
      continue;  // The job's own requests meet the same trouble, and report it.
    }
  }
}

milliseconds Job::longest_silence() const {
  return milliseconds(std::max(longest_gap_millis_.load(), NowMillis() - last_beat_millis_));
}

// The heartbeat is a little old by the time it is read, so the result is early, and errs towards taking jobs
// for alive.
std::int64_t Job::StoreTime() const {
  if (!clock_offset_) {
    AwaitFirstHeartbeat();
    table_.storage()->WriteHint(HeartbeatPath(table_, id_), Text(false));
    const std::optional<FileInfo> beat = table_.storage()->Stat(HeartbeatPath(table_, id_));
    clock_offset_ = beat ? beat->modified_millis - NowMillis() : 0;
  }
  return NowMillis() + *clock_offset_;
}

std::string Job::NewId() {
  return RandomUuid().replace(14, 1, "8").replace(18, kFourthGroup.size(), kFourthGroup);
}

std::string NewIdWithMarkOf(std::string_view id) {
  return std::string(MarkOfJob(id)) + Job::NewId().substr(23);
}

void StartSharedJob(const TableHandle& table, const std::string& id, milliseconds lease) {
  table.storage()->Write(HeartbeatPath(table, id), HeartbeatText(0, lease, false));
}

std::string StagingPlaceOf(const std::string& root) {
  return AbilitiesOf(root).stages_in_files ? root + "/_lochan" : root;
}

std::string StagingDirectoryIn(const std::string& place, std::string_view job) {
  return Format("{}/staging-{}", place, job);
}

std::string_view FindJobMark(std::string_view name) {
  const std::size_t group = name.rfind(kFourthGroup);
  if (group == std::string_view::npos || group < 18 || !IsJobId(name.substr(group - 18, 36)) ||
      name[group - 4] != '8')
    return "";
  return MarkOfJob(name.substr(group - 18));
}

bool IsJobId(std::string_view text) {
  return text.size() == 36 && text.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

std::string HeartbeatPath(const TableHandle& table, std::string_view job) {
  return Format("{}/_lochan/jobs/{}", table.location(), job);
}

std::string RevocationPath(std::string_view location, std::string_view job) {
  return Format("{}/_lochan/revoked/{}", location, MarkOfJob(job));
}

std::vector<std::string> ListJobs(const TableHandle& table) {
  std::vector<std::string> jobs;
  for (const FileInfo& file : ListAll(*table.storage(), {.prefix = HeartbeatPath(table, "")}).files) {
    if (IsJobId(FileNameOf(file.path))) jobs.emplace_back(FileNameOf(file.path));
  }
  return jobs;
}

JobLiveness::Status JobLiveness::Check(const std::string& job) {
  const std::string path = HeartbeatPath(table_, job);
  const bool by_own_beat = own_ != nullptr && !AbilitiesOf(path).is_remote;
  const std::int64_t before = by_own_beat ? own_->StoreTime() : 0;
  const Stopwatch asked;
  const std::optional<FileInfo> beat = table_.storage()->Stat(path);
  // Use the time from before the request, so that a pause of this process does not count as the other job's
  // silence.
  const std::int64_t now = by_own_beat ? before : table_.storage()->Now(path) - asked.elapsed().count();
  const std::optional<std::string> text = beat ? table_.storage()->ReadAll(path) : std::nullopt;
  Status status{!text, "job " + job};
  if (!text) return status;

  std::int64_t lease = table_.options().Number(option::kHeartbeatLease);
  try {
    const json said = ParseJson(*text);
    lease = said.at("lease_millis");
    const pid_t process = said.at("process");
    status.who =
        Format("{} on {}", process != 0 ? Format("process {}", process) : "a job of many workers begun",
               Excerpt(said.at("host").get<std::string>()));
    // Of a newer lochan's heartbeat, only the lease is trusted.
    status.dead = said.at("version") == kVersion &&
                  (said.at("ended") == true ||
                   (!PidNamespaceId().empty() && said.at("process_space") == PidNamespaceId() &&
                    HasProcessEnded(process)));
  } catch (const std::exception&) {
    status.dead = false;  // A power cut can empty the file. Its time still counts.
  }

  const auto watched = static_cast<std::int64_t>(watched_[{job, beat->modified_millis}].seconds() * 1000);
  const std::int64_t silence = std::max(now - beat->modified_millis, watched);
  status.dead = status.dead || silence >= lease_override_.value_or(milliseconds(lease)).count();
  return status;
}

std::optional<std::string> JobLiveness::FindLiveJob() {
  for (const std::string& job : ListJobs(table_)) {
    if (own_ != nullptr && job == own_->id()) continue;
    if (const Status status = Check(job); !status.dead) return status.who;
  }
  return std::nullopt;
}

void CommitWaiter::Pause(std::string_view who) {
  const std::int64_t limit = table_.options().Number(option::kCommitWaitTimeout);
  if (stopwatch_.seconds() * 1000 >= static_cast<double>(limit)) {
    Fail(ErrorCode::kLockUnavailable,
         "{} has been in a commit for {:.0f} s, now by {}. Try again later, or raise '{}'.", table_.name(),
         stopwatch_.seconds(), who, option::kCommitWaitTimeout.key);
  }
  if (stopwatch_.seconds() >= 1 && !warned_) {
    warned_ = true;
    table_.context().Warn(Format("Waiting for {} to finish its commit to {}.", who, table_.name()));
  }
  const BackoffPolicy backoff{milliseconds(2),
                              milliseconds(AbilitiesOf(table_.location()).is_remote ? 1500 : 75)};
  table_.context().Sleep(backoff.AfterAttempt(++polls_));
  table_.context().ThrowIfCancelled();
}

}  // namespace lochan

#include "cli/json_reports.h"

#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "storage/local/local_file.h"

namespace lochan {
namespace {

using Report = nlohmann::ordered_json;

std::string LineOf(const Report& report) {
  return report.dump(-1, ' ', false, Report::error_handler_t::replace) + "\n";
}

Report NumberOrNull(const std::optional<std::int64_t>& number) { return number ? Report(*number) : Report(); }

std::string_view NameOfCode(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case kInvalidArgument:
      return "invalid_argument";
    case kNotFound:
      return "not_found";
    case kAlreadyExists:
      return "already_exists";
    case kUnsupported:
      return "unsupported";
    case kPermissionDenied:
      return "permission_denied";
    case kIo:
      return "io";
    case kCorrupt:
      return "corrupt";
    case kCancelled:
      return "cancelled";
    case kTimedOut:
      return "timed_out";
    case kConflict:
      return "conflict";
    case kLockUnavailable:
      return "lock_unavailable";
    case kStaleRead:
      return "stale_read";
    case kCommitUnknown:
      break;
  }
  return "commit_unknown";
}

}  // namespace

std::string LogLine(std::string_view level, std::string_view message) {
  return LineOf({{"level", level}, {"message", message}});
}

std::string LogLine(const Error& error) {
  return LineOf({{"level", "error"},
                 {"code", NameOfCode(error.code())},
                 {"message", error.what()},
                 {"also", error.attached()}});
}

SummaryFile::SummaryFile(std::string path)
    : path_(std::move(path)), fd_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (fd_ < 0) FailWithErrno("open the summary file", path_);
}

SummaryFile::~SummaryFile() { close(fd_); }

// As in a table's history, an updated row is both removed and added, and a compaction changes none.
void SummaryFile::Add(const WriteSummary& write) const {
  const std::int64_t updated = write.updated_rows.value_or(0);
  const bool keeps_rows = write.operation == "OPTIMIZE";
  Report seconds = Report::object();
  Report cpu_seconds = Report::object();
  for (const WriteSummary::Phase& phase : write.phases) {
    seconds[phase.name] = seconds.value(phase.name, 0.0) + phase.seconds;
    cpu_seconds[phase.name] = cpu_seconds.value(phase.name, 0.0) + phase.cpu_seconds;
  }
  const std::string line =
      LineOf({{"table", write.table},
              {"operation", write.operation},
              {"version", NumberOrNull(write.version)},
              {"landed_before", write.landed_before},
              {"rows_added", keeps_rows ? 0 : write.inserted_rows.value_or(write.rows) + updated},
              {"rows_removed",
               keeps_rows ? Report(0) : NumberOrNull(write.deleted_rows.transform([&](std::int64_t rows) {
                 return rows + updated;
               }))},
              {"files_added", write.files},
              {"files_removed", write.deleted_files},
              {"bytes_added", write.bytes},
              {"partitions", write.partitions},
              {"seconds", seconds},
              {"cpu_seconds", cpu_seconds}});
  if (::write(fd_, line.data(), line.size()) != std::ssize(line))
    FailWithErrno("write the summary file", path_);
}

}  // namespace lochan

#include "base/process.h"
#include "base/errors.h"
#include "base/format.h"

#include <sys/stat.h>

#include <malloc.h>
#include <pwd.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

namespace lochan {
namespace {

std::string FirstLine(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

}  // namespace

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string ReadLocalFile(const std::string& path, std::string_view what) {
  std::ifstream file(path);
  if (!file)
    Fail(ErrorCode::kPermissionDenied, "Cannot read {} in {}: {}. Check that file.", what, path,
         std::strerror(errno));
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string UserName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : "lochan";
}

const std::string& HostName() {
  static const std::string name = FirstLine("/proc/sys/kernel/hostname");
  return name;
}

const std::string& PidNamespaceId() {
  static const std::string space = [] {
    const std::string boot = FirstLine("/proc/sys/kernel/random/boot_id");
    struct stat pids{};
    if (boot.empty() || stat("/proc/self/ns/pid", &pids) != 0) return std::string();
    return Format("{}/{}/{}", HostName(), boot, pids.st_ino);
  }();
  return space;
}

bool HasProcessEnded(int process) {
  if (process <= 0) return false;
  if (kill(process, 0) != 0) return errno == ESRCH;
  // A zombie has ended but still takes signals. Its state, Z, follows the program's name in parentheses.
  const std::string status = FirstLine(Format("/proc/{}/stat", process));
  return status.contains(')') && status.substr(status.rfind(')')).starts_with(") Z");
}

void ReturnFreedMemory() { malloc_trim(0); }

void ReleaseLargeBlocksEagerly() {
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

}  // namespace lochan

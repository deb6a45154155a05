#include "options/memory_shares.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "options/option_list.h"

namespace lochan {
namespace {

using option::kMiB;

// The memory that the program, its libraries and its threads take before any data is loaded.
constexpr std::int64_t kBaseline = 128 * kMiB;

// The machine's memory, or the lowest limit among this process's control group and those above it.
std::int64_t MemoryOfMachine() {
  std::int64_t bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const auto lower_to = [&](const std::string& path) {
    if (std::int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  };
  lower_to("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  lower_to("/sys/fs/cgroup/memory.max");

  // Under cgroup v2, the line "0::<path>" names this process's group. Walk up from there to the root.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (std::string group = line.substr(3); group.size() > 1 && group.contains('/');
         group.resize(group.rfind('/')))
      lower_to("/sys/fs/cgroup" + group + "/memory.max");
  }
  return bytes;
}

std::int64_t LimitOf(const Options& session) {
  if (session.Has(option::kMemoryLimit)) return session.Number(option::kMemoryLimit);
  static const std::int64_t by_default = std::max(MemoryOfMachine() / 5 * 4, option::kMemoryLimit.min);
  return by_default;
}

}  // namespace

MemoryShares::MemoryShares(const Options& session) {
  const std::int64_t usable = LimitOf(session) - kBaseline;
  write = std::min(usable / 8 * 3, session.Number(option::kWriteBufferSize));
  read_ahead = std::min(usable / 16, 256 * kMiB);
  query = usable / 4 * 3 - write;
}

}  // namespace lochan

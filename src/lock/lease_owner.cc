#include "lock/lease_owner.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <format>

#include "base/random.h"
#include "base/text.h"

namespace lochan {
namespace {

bool IsHostCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '-' || c == '_' || c == '~'; }

// The first label of its name. A long one loses its middle, as the machines of a fleet differ at the end.
std::string HostName(std::size_t most) {
  std::array<char, 256> buffer{};
  gethostname(buffer.data(), buffer.size() - 1);
  std::string host(buffer.begin(), std::ranges::find_if_not(buffer, IsHostCharacter));
  if (host.size() > most) host.replace(most / 2, host.size() - most + 1, "~");
  return host.empty() ? "unnamed" : host;
}

}  // namespace

std::string NewLeaseOwner() {
  constexpr std::size_t kLength = 36;
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::string end = std::format(":{}:", getpid());
  std::uint64_t bits = RandomBits();
  for (int i = 0; i < 9; ++i, bits /= kDigits.size()) end += kDigits[bits % kDigits.size()];
  return HostName(kLength - end.size()) + end;
}

std::string DescribeLeaseOwner(std::string_view owner) {
  if (owner.empty()) return "a writer that gave no name";
  const std::vector<std::string_view> parts = Split(owner, ':');
  if (parts.size() == 3 && std::ranges::all_of(parts[0], IsHostCharacter) && ParseNumber<int>(parts[1]))
    return std::format("process {} on {}", parts[1], parts[0]);
  return "the writer " + Excerpt(owner);
}

}  // namespace lochan

#include "lock/lease_owner.h"

#include <unistd.h>

#include <algorithm>

#include "base/encoding/digest.h"
#include "base/format.h"
#include "base/process.h"
#include "base/random.h"
#include "base/text.h"

namespace lochan {
namespace {

bool IsHostCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '-' || c == '_' || c == '~'; }

// The first label of the host name, in at most `most` characters. A long label loses its middle, because the
// names in a fleet differ at the end.
std::string ShortHostName(std::size_t most) {
  std::string host(HostName().begin(), std::ranges::find_if_not(HostName(), IsHostCharacter));
  if (host.size() > most) host.replace(most / 2, host.size() - most + 1, "~");
  return host.empty() ? "unnamed" : host;
}

constexpr std::size_t kRandomDigits = 5;

// An owner without its random digits.
std::string OwnerStart(int process) {
  constexpr std::size_t kLength = 36;
  static const std::string space = Digest(PidNamespaceId()).substr(0, 6);
  const std::string end = Format(":{}:{}", process, space);
  return ShortHostName(kLength - end.size() - kRandomDigits) + end;
}

}  // namespace

std::string NewLeaseOwner() {
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::string owner = OwnerStart(getpid());
  std::uint64_t bits = RandomBits();
  for (std::size_t i = 0; i < kRandomDigits; ++i, bits /= kDigits.size())
    owner += kDigits[bits % kDigits.size()];
  return owner;
}

bool HasLeaseOwnerEnded(std::string_view owner) {
  const std::vector<std::string_view> parts = Split(owner, ':');
  const int process = parts.size() == 3 ? ParseNumber<int>(parts[1]).value_or(0) : 0;
  return !PidNamespaceId().empty() && owner.starts_with(OwnerStart(process)) && HasProcessEnded(process);
}

std::string DescribeLeaseOwner(std::string_view owner) {
  if (owner.empty()) return "a writer that gave no name";
  const std::vector<std::string_view> parts = Split(owner, ':');
  if (parts.size() == 3 && std::ranges::all_of(parts[0], IsHostCharacter) && ParseNumber<int>(parts[1]))
    return Format("process {} on {}", parts[1], parts[0]);
  return "the writer " + Excerpt(owner);
}

}  // namespace lochan

#include "server/request_memory.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/process.h"
#include "base/text.h"
#include "server/failure.h"

namespace lochan::server {
namespace {

// Bodies up to this size never wait, so that a lock can always be renewed. The limit on connections bounds
// their total size.
constexpr std::int64_t kSmallBody = 4 << 10;
constexpr std::int64_t kMostValues = 1'000'000;
constexpr std::int64_t kBytesPerValue = 128;

std::int64_t AnnouncedSize(const Request& request) {
  if (!request.header("Transfer-Encoding").empty() || !request.header("Content-Encoding").empty())
    return kMaxBodyBytes;
  return std::min<std::uint64_t>(ParseNumber<std::uint64_t>(request.header("Content-Length")).value_or(0),
                                 kMaxBodyBytes);
}

// Each JSON value but the first follows one of these, outside a string.
std::int64_t CountValues(std::string_view json) {
  std::int64_t count = 1;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (in_string && json[i] == '\\') {
      ++i;
    } else if (json[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && (json[i] == ',' || json[i] == ':' || json[i] == '[')) {
      ++count;
    }
  }
  return count;
}

}  // namespace

RequestMemory::Body::Body(RequestMemory& memory, const Request& request) {
  // A string that grows is held twice for a moment.
  if (const std::int64_t size = AnnouncedSize(request); size > kSmallBody)
    reading_.emplace(memory.reading_, 2 * size);
  text_ = request.read_body();
  if (std::ssize(text_) <= kSmallBody) return;
  const std::int64_t values = CountValues(text_);
  if (values > kMostValues)
    throw Failure(413, Format("A request's body has at most {}. Send fewer items at a time.",
                              Counted(kMostValues, "JSON value")));
  parsing_.emplace(memory.parsing_, 4 * std::ssize(text_) + values * kBytesPerValue);
  reading_.reset();
}

// After a large body, return freed memory to the system. glibc would keep it in this thread's arena, where
// the next request may not run.
RequestMemory::Body::~Body() {
  constexpr std::size_t kWorthReturning = 256 << 10;
  if (std::exchange(text_, {}).size() >= kWorthReturning) ReturnFreedMemory();
}

}  // namespace lochan::server

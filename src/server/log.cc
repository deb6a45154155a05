#include "server/log.h"
#include "base/format.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace lochan::server {

void Log::Write(std::string_view text) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  std::string line = Format("{:%FT%T}Z {}", now, text.substr(0, 2000));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace lochan::server

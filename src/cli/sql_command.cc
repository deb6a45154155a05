#include "cli/sql_command.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/errors.h"
#include "base/sql_cursor.h"
#include "base/text.h"
#include "storage/local/local_file.h"

namespace lochan {
namespace {

bool HasStatementAfter(std::string_view script, std::string_view statement) {
  Token next = ReadToken(script, statement.data() + statement.size() - script.data());
  while (next.Is(";")) next = ReadToken(script, next.end());
  return next.kind != Token::Kind::kEnd;
}

// What describes a table or the catalog is asked for whole, so it keeps its rows.
Room RoomFor(std::string_view statement) {
  constexpr int kOtherLines = 5;  // The heading, the row count, the time and the prompt.
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return {};
  const Token first = ReadToken(statement, 0);
  const bool describes = first.Is("SHOW") || first.Is("DESCRIBE") || first.Is("DESC") || first.Is("EXPLAIN");
  return {size.ws_col, describes ? 0 : std::max(kOtherLines, size.ws_row - kOtherLines)};
}

}  // namespace

void ScriptRunner::Run(std::string_view script, Part part) {
  Stopwatch running;
  console.StartStatement();
  lake.Script(script, [&](std::string_view statement, Result& result) {
    if (echo) console.Say(Format("\n> {};", MaskAttachments(statement)));
    if (result.write) ++writes;
    try {
      if (result.rows)
        PrintRows(
            result, format, [this] { console.StopProgress(); }, fits_terminal ? RoomFor(statement) : Room());
    } catch (const OutputClosed&) {
      if (part == Part::kLast && !HasStatementAfter(script, statement)) throw;
      Fail(ErrorCode::kIo, "Standard output was closed, so the statements after {} were not run.",
           Excerpt(statement));
    }
    console.Report(result);
    if (shows_times && !result.write) console.Say(Format("{:.3f} s", running.seconds()));
    running = Stopwatch();
    try {
      if (result.write && summaries != nullptr) summaries->Add(*result.write);
    } catch (const Error& error) {
      // A scheduler that saw an error would write the rows again.
      console.OnWarning(Format("{} The write itself is published.", error.what()));
    }
    console.StartStatement();
  });
  console.StopProgress();
}

std::string ReadScript(const std::string& path) {
  const int fd = path == "-" ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  std::string script;
  std::array<char, 65536> buffer{};
  ssize_t count = fd < 0 ? -1 : 1;
  while (count > 0 && (count = read(fd, buffer.data(), buffer.size())) > 0)
    script.append(buffer.data(), count);
  if (count < 0) FailWithErrno("read the script", path == "-" ? "from standard input" : path);
  if (fd != STDIN_FILENO) close(fd);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return script.starts_with(kByteOrderMark) ? script.substr(kByteOrderMark.size()) : script;
}

}  // namespace lochan

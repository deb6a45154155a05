#include "cli/sql_command.h"

#include <fcntl.h>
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

}  // namespace

void ScriptRunner::Run(std::string_view script, Part part) {
  console.StartStatement();
  lake.Script(script, [&](std::string_view statement, Result& result) {
    if (echo) console.Say(Format("\n> {};", MaskAttachments(statement)));
    if (result.write) ++writes;
    try {
      if (result.rows) PrintRows(result, format, [this] { console.StopProgress(); });
    } catch (const OutputClosed&) {
      if (part == Part::kLast && !HasStatementAfter(script, statement)) throw;
      Fail(ErrorCode::kIo, "Standard output was closed, so the statements after {} were not run.",
           Excerpt(statement));
    }
    console.Report(result);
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

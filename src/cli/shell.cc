#include <editline/readline.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/sql_cursor.h"
#include "base/text.h"
#include "cli/sql_command.h"

namespace lochan {
namespace {

constexpr std::string_view kHelp =
    "End each statement with a semicolon. For example:\n"
    "  CREATE TABLE orders USING parquet PARTITIONED BY (dt) AS SELECT * FROM 'orders.csv';\n"
    "  INSERT OVERWRITE orders SELECT * FROM 'fixed.csv';\n"
    "  SELECT dt, count(*) FROM orders GROUP BY dt;\n"
    "  SHOW TABLES;  DESCRIBE orders;\n"
    "Ctrl-C cancels a statement. Ctrl-D or `quit` leaves. The arrow keys and Ctrl-R recall earlier "
    "statements.";

Token LastToken(std::string_view text) {
  Token last;
  for (Token token = ReadToken(text, 0); token.kind != Token::Kind::kEnd;
       token = ReadToken(text, token.end()))
    last = token;
  return last;
}

class History {
 public:
  History() {
    if (const char* home = std::getenv("HOME")) path_ = std::string(home) + "/.lochan_history";
    using_history();
    stifle_history(1000);
    if (!path_.empty()) read_history(path_.c_str());
  }

  void Add(const std::string& statement) const {
    const std::string lower = Lower(statement);
    if (MaskAttachments(statement) != statement ||
        std::ranges::any_of(std::array{"secret", "password", "token"},
                            [&](const char* word) { return lower.contains(word); }))
      return;
    add_history(statement.c_str());
    if (!path_.empty() && write_history(path_.c_str()) == 0) chmod(path_.c_str(), 0600);
  }

 private:
  std::string path_;
};

std::optional<std::string> ReadLine(const char* prompt) {
  const std::unique_ptr<char, void (*)(void*)> line(readline(prompt), std::free);
  return line ? std::optional<std::string>(line.get()) : std::nullopt;
}

}  // namespace

void RunShell(ScriptRunner& runner, Cancellation& cancellation) {
  const History history;
  runner.console.Say("lochan shell. Type `help` for help.");
  std::string text;
  while (true) {
    cancellation.Reset();
    const std::optional<std::string> line = ReadLine(text.empty() ? "lochan> " : "   ...> ");
    if (!line) {
      runner.console.Say("");
      if (cancellation.requests() == 0) return;
      text.clear();
      continue;
    }
    const std::string word = Lower(Trim(line->substr(0, line->find(';'))));
    if (text.empty() && (word == "quit" || word == "exit" || word == "\\q")) return;
    if (text.empty() && word == "help") {
      runner.console.Say(kHelp);
      continue;
    }
    text += (text.empty() ? "" : "\n") + *line;
    const Token last = LastToken(text);
    if (last.kind == Token::Kind::kEnd) text.clear();
    if (!last.Is(";")) continue;
    history.Add(text);
    try {
      cancellation.Reset();
      runner.Run(std::exchange(text, {}));
    } catch (const Error& error) {
      runner.console.Report(error);
    }
  }
}

}  // namespace lochan

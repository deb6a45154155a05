#include <editline/readline.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/sql_cursor.h"
#include "base/text.h"
#include "cli/sql_command.h"
#include "cli/sql_completion.h"

namespace lochan {
namespace {

constexpr std::string_view kHelp =
    "End each statement with a semicolon. For example:\n"
    "  CREATE TABLE orders USING parquet PARTITIONED BY (dt) AS SELECT * FROM 'orders.csv';\n"
    "  INSERT OVERWRITE orders SELECT * FROM 'fixed.csv';\n"
    "  SELECT dt, count(*) FROM orders GROUP BY dt;\n"
    "  SHOW TABLES;  DESCRIBE orders;\n"
    "Tab completes keywords, tables and columns. `fit off` shows results whole, and `fit on` cuts them to "
    "the "
    "terminal.\n"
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

// While it lives, the Tab key completes SQL. libedit's callback takes no argument, so the state is static.
class TabCompletion {
 public:
  TabCompletion(Lake& lake, const std::string& earlier_lines) : lake_(lake), earlier_lines_(earlier_lines) {
    static std::array word_breaks = std::to_array(" \t\n,;()=<>+-*/'\"`|");
    active_ = this;
    rl_basic_word_break_characters = rl_completer_word_break_characters = word_breaks.data();
    rl_attempted_completion_function = Complete;
  }
  TabCompletion(const TabCompletion&) = delete;
  TabCompletion& operator=(const TabCompletion&) = delete;
  ~TabCompletion() { rl_attempted_completion_function = nullptr; }

 private:
  // libedit frees what this returns: the text that replaces the word, then the choices.
  static char** Complete(const char* word, int /*begin*/, int /*end*/) {
    rl_attempted_completion_over = 1;
    const std::string_view line = rl_line_buffer;
    const std::size_t end = std::min<std::size_t>(rl_point, line.size());
    const std::string before =
        active_->earlier_lines_ + "\n" + std::string(line.substr(0, end - std::min(end, std::strlen(word))));
    std::vector<std::string> choices = CompleteSql(active_->lake_, before, word, line.substr(end));
    if (choices.empty()) return nullptr;
    std::string common = choices[0];
    for (const std::string& choice : choices)
      common.erase(std::ranges::mismatch(common, choice).in1, common.end());
    choices.insert(choices.begin(), common.size() < std::strlen(word) ? word : common);
    auto** list = static_cast<char**>(std::calloc(choices.size() + 1, sizeof(char*)));
    for (std::size_t i = 0; list != nullptr && i < choices.size(); ++i) list[i] = strdup(choices[i].c_str());
    return list;
  }

  static inline const TabCompletion* active_ = nullptr;
  Lake& lake_;
  const std::string& earlier_lines_;
};

std::optional<std::string> ReadLine(const char* prompt) {
  const std::unique_ptr<char, void (*)(void*)> line(readline(prompt), std::free);
  return line ? std::optional<std::string>(line.get()) : std::nullopt;
}

}  // namespace

void RunShell(ScriptRunner& runner, Cancellation& cancellation) {
  const History history;
  runner.console.Say("lochan shell. Type `help` for help.");
  runner.fits_terminal = runner.shows_times = true;
  std::string text;
  const TabCompletion completion(runner.lake, text);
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
    if (text.empty() && (word == "fit on" || word == "fit off")) {
      runner.fits_terminal = word == "fit on";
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

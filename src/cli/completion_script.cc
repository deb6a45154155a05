#include "cli/completion_script.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace lochan {
namespace {

// Both shells run this function. It sets `choices` from the words before the cursor, and leaves that empty
// where a file's name is due.
constexpr std::string_view kChoose = R"script(_lochan_choose() {{
  local current=$1 previous= command= word
  shift
  for word in "$@"; do
    case "$previous" in
      {0}) ;;
      *) case "$command,$word" in {1}) command=$word ;; esac ;;
    esac
    previous=$word
  done
  choices=
  case "$previous" in
    --format) choices='table csv jsonl' ;;
    --log-format) choices='text json' ;;
    -o | --option) choices=$(command lochan options 2>/dev/null | sed -n 's/^| `\([a-z0-9._-]*\)`.*/\1=/p') ;;
    {0}) ;;
    *)
      case "$command,$current" in
{2}        completion,*) choices='bash zsh' ;;
        ,*) choices='{3}' ;;
      esac
      ;;
  esac
}}
)script";

constexpr std::string_view kForBash = R"script(_lochan() {
  local choices
  _lochan_choose "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[@]:1:COMP_CWORD-1}"
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${COMP_WORDS[COMP_CWORD]}")
  case "${COMPREPLY[0]}" in *=) compopt -o nospace ;; esac
}
complete -o default -F _lochan lochan
)script";

constexpr std::string_view kForZsh = R"script(_lochan() {
  local choices
  _lochan_choose "${words[CURRENT]}" "${(@)words[2,CURRENT-1]}"
  case "$choices" in
    '') _files ;;
    *=) compadd -S '' -- ${=choices} ;;
    *) compadd -- ${=choices} ;;
  esac
}
compdef _lochan lochan
)script";

}  // namespace

std::string CompletionScript(std::string_view shell, const std::vector<CommandWords>& commands) {
  std::vector<std::string> names;
  std::vector<std::string> patterns;
  std::vector<std::string> with_values;
  std::string flag_cases;
  for (const CommandWords& command : commands) {
    with_values.insert(with_values.end(), command.flags_with_values.begin(), command.flags_with_values.end());
    flag_cases += Format("        {},-*) choices='{}' ;;\n", command.name, Join(command.flags, " "));
    if (command.name.empty()) continue;
    names.push_back(command.name);
    patterns.push_back("," + command.name);
  }
  std::ranges::sort(with_values);
  with_values.erase(std::ranges::unique(with_values).begin(), with_values.end());
  return Format(kChoose, Join(with_values, " | "), Join(patterns, " | "), flag_cases, Join(names, " ")) +
         std::string(shell == "bash" ? kForBash : kForZsh);
}

}  // namespace lochan

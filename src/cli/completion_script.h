#pragma once

#include <string>
#include <vector>

namespace lochan {

/// What may follow one of the program's commands.
struct CommandWords {
  std::string name;  ///< Empty for what may precede it.
  std::vector<std::string> flags;
  std::vector<std::string> flags_with_values;
};

/// A script for `bash` or `zsh` that completes commands, flags, formats and the keys of options.
std::string CompletionScript(std::string_view shell, const std::vector<CommandWords>& commands);

}  // namespace lochan

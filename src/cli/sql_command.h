#pragma once

#include "cli/console.h"
#include "cli/json_reports.h"
#include "cli/output.h"

namespace lochan {

enum class Part : std::uint8_t { kLast, kNotLast };

/// Runs scripts and prints what they give.
struct ScriptRunner {
  Lake& lake;
  Console& console;
  OutputFormat format = OutputFormat::kTable;
  bool echo = false;
  const SummaryFile* summaries = nullptr;  ///< Optional.
  std::int64_t writes = 0;                 ///< How many statements have published a write.

  bool fits_terminal = false;  ///< Whether tables are cut to the terminal's size.
  bool shows_times = false;

  void Run(std::string_view script, Part part = Part::kLast);
};

/// A script from a file, or from standard input for `-`.
std::string ReadScript(const std::string& path);

/// Reads statements from the terminal until the user leaves. A failure is reported, and the shell goes on.
void RunShell(ScriptRunner& runner, Cancellation& cancellation);

}  // namespace lochan

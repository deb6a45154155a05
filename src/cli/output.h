#pragma once

#include <cstdint>
#include <functional>

#include "lochan/lake.h"

namespace lochan {

enum class OutputFormat : std::uint8_t { kTable, kCsv, kJsonl };

/// Thrown when whoever reads standard output has gone, as `head` does.
struct OutputClosed : std::exception {};

void WriteOutput(std::string_view text);

/// The room that a table has on a terminal. Zero is no limit.
struct Room {
  std::size_t width = 0;
  std::int64_t rows = 0;
};

/// Streams a result's rows to standard output. `before_output` is called before each write to it. Only the
/// format `table` heeds `room`, and says what it has left out.
void PrintRows(const Result& result, OutputFormat format, const std::function<void()>& before_output,
               Room room = {});

}  // namespace lochan

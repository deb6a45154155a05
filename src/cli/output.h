#pragma once

#include <cstdint>
#include <functional>

#include "lochan/lake.h"

namespace lochan {

enum class OutputFormat : std::uint8_t { kTable, kCsv, kJsonl };

/// Thrown when whoever reads standard output has gone, as `head` does.
struct OutputClosed : std::exception {};

void WriteOutput(std::string_view text);

/// Streams a result's rows to standard output. `before_output` is called before each write to it.
void PrintRows(const Result& result, OutputFormat format, const std::function<void()>& before_output);

}  // namespace lochan

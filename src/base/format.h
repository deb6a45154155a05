#pragma once

#include <format>
#include <string>

namespace lochan {

std::string FormatArguments(std::string_view text, std::format_args args);

/// Use this instead of std::format, which adds two seconds to the build of each file that calls it directly.
template <typename... Args>
std::string Format(std::format_string<const Args&...> text, const Args&... args) {
  return FormatArguments(text.get(), std::make_format_args(args...));
}

}  // namespace lochan

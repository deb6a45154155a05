#pragma once

#include <string>

#include "base/format.h"
#include "lochan/error.h"

namespace lochan {

[[noreturn]] void ThrowFormatted(ErrorCode code, std::string_view text, std::format_args args);

/// Throws an Error whose message is formatted as by std::format.
template <typename... Args>
[[noreturn]] void Fail(ErrorCode code, std::format_string<const Args&...> text, const Args&... args) {
  ThrowFormatted(code, text.get(), std::make_format_args(args...));
}

/// A copy of `error` with a new code and message. It keeps the attached errors and the transient flag.
Error Reworded(const Error& error, ErrorCode code, std::string message);

/// Marks a failure that a later retry may not meet, such as throttling or a connection that is down.
Error Transient(Error error);
bool IsTransient(const Error& error);

/// The exception being handled, as an Error. Call it inside a catch block.
Error CurrentError();

}  // namespace lochan

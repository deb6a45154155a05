#pragma once

#include "lochan/error.h"

namespace lochan {

/// Thrown by Storage::Create() when it is certain that the write has not taken effect and never will.
class NotWritten : public Error {
 public:
  explicit NotWritten(const Error& cause) : Error(cause) {}
};

}  // namespace lochan

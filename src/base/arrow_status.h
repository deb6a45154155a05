#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include "base/errors.h"

namespace lochan {

/// Throws a failed status as an Error. A status made by ToStatus() throws the original Error again.
void Check(const arrow::Status& status);

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).MoveValueUnsafe();
}

/// Carries an Error through Arrow's code.
arrow::Status ToStatus(const Error& error);

/// Runs `body` and returns any exception as a status, for callbacks from Arrow that must not throw.
template <typename Body>
arrow::Status Guarded(Body&& body) {
  try {
    std::forward<Body>(body)();
    return arrow::Status::OK();
  } catch (const std::exception&) {
    return ToStatus(CurrentError());
  }
}

}  // namespace lochan

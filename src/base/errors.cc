#include "base/errors.h"

#include <new>

namespace lochan {

void Error::Attach(const Error& other) {
  attached_.push_back(other.message_);
  attached_.insert(attached_.end(), other.attached_.begin(), other.attached_.end());
}

Error Reworded(const Error& error, ErrorCode code, std::string message) {
  Error result(code, std::move(message));
  result.attached_ = error.attached_;
  result.transient_ = error.transient_;
  return result;
}

Error Transient(Error error) {
  error.transient_ = true;
  return error;
}

bool IsTransient(const Error& error) { return error.transient_; }

void ThrowFormatted(ErrorCode code, std::string_view text, std::format_args args) {
  throw Error(code, FormatArguments(text, args));
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::kIo, "The machine ran out of memory. Set a lower memory-limit."};
  } catch (const std::exception& error) {
    return {ErrorCode::kIo, error.what()};
  }
}

}  // namespace lochan

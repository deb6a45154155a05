#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace lochan {

/// One code for each thing a caller would do differently.
enum class ErrorCode : std::uint8_t {
  kInvalidArgument,   ///< The statement, an option or the rows to write are wrong.
  kNotFound,          ///< A database, table, partition or file does not exist.
  kAlreadyExists,     ///< Something that was to be created exists.
  kUnsupported,       ///< The request is valid, but lochan lacks the feature.
  kPermissionDenied,  ///< The store refused the credentials or the operation.
  kIo,                ///< The store or the catalog failed, even after retries.
  kCorrupt,           ///< Stored data cannot be read as what it should be.
  kCancelled,         ///< The caller asked to stop.
  kTimedOut,          ///< What was waited for did not happen in time.
  kConflict,          ///< Another writer changed the same data first. It is safe to start again.
  kLockUnavailable,   ///< The table's lock could not be acquired, or was lost.
  kStaleRead,         ///< A commit replaced files while they were read. It is safe to start again.
  kCommitUnknown,     ///< A write may be partly visible. With any other code, it published nothing.
};

/// Every failure that lochan reports. The message names the thing, the cause and the remedy.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  const char* what() const noexcept override { return message_.c_str(); }
  ErrorCode code() const { return code_; }

  /// Further failures that happened beside this one or while undoing its work.
  const std::vector<std::string>& attached() const { return attached_; }
  void Attach(const Error& other);

 private:
  friend Error Reworded(const Error& error, ErrorCode code, std::string message);
  friend Error Transient(Error error);
  friend bool IsTransient(const Error& error);

  ErrorCode code_;
  std::string message_;
  std::vector<std::string> attached_;
  bool transient_ = false;
};

}  // namespace lochan

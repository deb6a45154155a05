#pragma once

#include <unistd.h>

#include "python/call.h"
#include "session/session.h"

namespace lochan::python {

class Rows;

/// A session, and the rows that are being read from it.
struct Seat {
  explicit Seat(LakeOptions options);

  const pid_t process = getpid();
  Cancellation cancellation;
  Session session;
  std::timed_mutex mutex;
  std::atomic<std::thread::id> caller;  ///< For whom it is locked.
  std::shared_ptr<arrow::RecordBatchReader> reader;
  std::weak_ptr<Rows> rows;  ///< Whose `reader` is.
};

/// The sole use of a seat. Without a call, nothing can interrupt it.
class Turn {
 public:
  Turn(Call* call, std::shared_ptr<Seat> seat);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  const std::shared_ptr<Seat>& seat() const { return seat_; }
  Session& session() const { return seat_->session; }

 private:
  Call* call_;
  std::shared_ptr<Seat> seat_;
};

/// A session runs one thing at a time. So a lake has one for its SQL, and as many more as its other calls
/// need, which have the settings of the first. Thread-safe. A forked child opens its own.
class Sessions : public std::enable_shared_from_this<Sessions> {
 public:
  explicit Sessions(LakeOptions options);
  Sessions(const Sessions&) = delete;
  Sessions& operator=(const Sessions&) = delete;
  ~Sessions();

  std::shared_ptr<Seat> Main();
  /// It comes back when the last holder lets go.
  std::shared_ptr<Seat> Spare();

  /// Takes note of what SET and USE have done.
  void Follow(const Session& main);
  void Close();

 private:
  void CheckOpen();
  void Bring(Session& session) const;
  std::unique_ptr<Seat> NewSeat() const;

  std::mutex mutex_;
  const LakeOptions options_;
  Options::Map settings_;
  std::string database_;
  std::shared_ptr<Seat> main_;
  std::vector<std::unique_ptr<Seat>> idle_;
};

}  // namespace lochan::python

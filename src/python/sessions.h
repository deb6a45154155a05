#pragma once

#include <unistd.h>

#include "python/call.h"
#include "session/session.h"

namespace lochan::python {

class Rows;

/// A session, and the rows that are being read from it.
struct SessionSlot {
  explicit SessionSlot(LakeOptions options);

  const pid_t process = getpid();
  Cancellation cancellation;
  CallListener listener;
  Session session;
  std::timed_mutex mutex;
  std::atomic<std::thread::id> caller;  ///< The Python thread for which `mutex` is held.
  std::shared_ptr<arrow::RecordBatchReader> reader;
  std::weak_ptr<Rows> rows;  ///< The result that `reader` belongs to.
};

/// Exclusive use of a slot's session. If `call` is null, nothing can interrupt the wait or the work.
class SessionLock {
 public:
  SessionLock(Call* call, std::shared_ptr<SessionSlot> slot);
  SessionLock(const SessionLock&) = delete;
  SessionLock& operator=(const SessionLock&) = delete;
  ~SessionLock();

  const std::shared_ptr<SessionSlot>& slot() const { return slot_; }
  Session& session() const { return slot_->session; }

 private:
  Call* call_;
  std::shared_ptr<SessionSlot> slot_;
};

/// The sessions of one Python lake. A session runs one thing at a time, so there is a main session for SQL,
/// and a pool of spare ones, with the same settings, for the other calls. Thread-safe. A forked child opens
/// its own.
class Sessions : public std::enable_shared_from_this<Sessions> {
 public:
  explicit Sessions(LakeOptions options);
  Sessions(const Sessions&) = delete;
  Sessions& operator=(const Sessions&) = delete;
  ~Sessions();

  std::shared_ptr<SessionSlot> Main();
  /// A spare session, which returns to the pool when the last pointer to it is gone.
  std::shared_ptr<SessionSlot> Spare();

  /// Records the main session's settings, attached catalogs and current database, for the spare sessions to
  /// copy.
  void RecordSettings(const Session& main);
  void Close();

 private:
  void CheckOpen();
  void ApplySettings(Session& session) const;
  std::unique_ptr<SessionSlot> NewSlot() const;

  std::mutex mutex_;
  const LakeOptions options_;
  Options::Map settings_;
  std::string database_;
  std::vector<CatalogAddress> attachments_;
  std::shared_ptr<SessionSlot> main_;
  std::vector<std::unique_ptr<SessionSlot>> idle_;
};

}  // namespace lochan::python

#pragma once

#include <optional>
#include <vector>

#include "base/errors.h"
#include "table/job/job.h"
#include "table/snapshot/publisher.h"
#include "table/snapshot/retry_limit.h"

namespace lochan {

/// One commit to a snapshot table, over all its attempts. A kind supplies the steps at the end. `Version` is
/// what it publishes: something with an `id` that is one more than that of the version before.
///
/// Each attempt takes the lock, reads the head, prepares the next version and publishes it. After a lost
/// race, an unavailable lock or a failed publication, the loop backs off outside the lock and retries. A
/// failed publication may have landed, or may yet land, so each later attempt first looks for it.
template <typename Version>
class CommitLoop {
 public:
  using Head = std::optional<Version>;

  CommitLoop(const CommitLoop&) = delete;
  CommitLoop& operator=(const CommitLoop&) = delete;
  virtual ~CommitLoop() = default;

  /// Returns the version that it published, or nothing if Prepare() gave none. Throws Error with code
  ///   kCommitUnknown  a version may be visible, so every file that one names must be kept.
  ///   any other       none is, and none ever will be.
  Head Run() {
    try {
      Start();
      while (!Attempt()) limit_.PauseOrGiveUp(attempts_, *last_failure_);
    } catch (const std::exception&) {
      const Error cause = CurrentError();
      if (!LandedAfterAll(cause)) {
        DiscardMetadata();
        throw Error(cause);
      }
    }
    return std::move(published_);
  }

  std::int64_t attempts() const { return attempts_; }

 protected:
  CommitLoop(const TableHandle& table, Job& job, const RetryLimit& limit)
      : table_(table), job_(job), limit_(limit) {}

  /// What is done once, outside the lock.
  virtual void Start() = 0;
  virtual void RunWithLock(const std::function<void()>& body) = 0;
  /// Nothing before the first commit.
  virtual Head ReadHead() = 0;
  /// Nothing if it has expired.
  virtual Head Find(std::int64_t id) = 0;
  /// Checks the change against the head, and writes its metadata. Nothing if there is nothing to publish.
  virtual Head Prepare(const Head& head) = 0;
  /// The step that makes the version visible. False if its id is taken. After kLockUnavailable or a Refusal
  /// the version is not published; after any other failure it may be.
  virtual bool Publish(const Version& next) = 0;
  /// Whether `found`, which has the id of `tried`, is that very version and remains valid. See
  /// WithdrawIfIdExpired().
  virtual bool HasLanded(const Version& tried, const Version& found) = 0;
  /// Whether `tried` has landed by now or never will, which HasLanded() can then tell apart.
  virtual bool IsDecided(const Version& tried, const Version& head) { return head.id >= tried.id; }
  /// Whether a publication can still land after its call has failed.
  virtual bool may_land_late() const = 0;
  /// Deletes what the attempts wrote, once it is certain that none has landed.
  virtual void DiscardMetadata() = 0;
  /// Tells a user how to find out whether the commit has landed: `look for ...`.
  virtual std::string HowToFindIt() const = 0;

 private:
  // Returns whether the commit is over.
  bool Attempt() {
    ++attempts_;
    bool is_over = false;
    try {
      RunWithLock([&] { is_over = AttemptWithLock(); });
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kLockUnavailable) throw;
      last_failure_ = error;
    }
    return is_over;
  }

  bool AttemptWithLock() {
    table_.context().ThrowIfCancelled();
    const Head head = ReadHead();
    if (FindEarlierAttempt(head)) return true;
    Head next = Prepare(head);
    if (!next) return true;
    try {
      if (Publish(*next)) {
        published_ = std::move(next);
        return true;
      }
      last_failure_ = Error(ErrorCode::kConflict, "Other writers kept getting in first.");
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kLockUnavailable) throw;
      in_doubt_.push_back(std::move(*next));
      is_untraceable_ = error.code() == ErrorCode::kCommitUnknown;
      if (is_untraceable_ || error.code() == ErrorCode::kPermissionDenied) throw;
      last_failure_ = error;
    }
    return false;
  }

  // Whether an earlier attempt has landed though its call failed. Such an attempt stays in doubt until
  // another version is seen with its id, unless the store cannot land a publication late.
  bool FindEarlierAttempt(const Head& head) {
    for (auto tried = in_doubt_.begin(); tried != in_doubt_.end();) {
      Head found;
      if (head && IsDecided(*tried, *head)) {
        found = head->id == tried->id ? head : Find(tried->id);
        if (!found) {
          is_untraceable_ = true;
          Fail(ErrorCode::kCommitUnknown, "Snapshot {} expired before it could be looked at.", tried->id);
        }
      }
      if (found && HasLanded(*tried, *found)) {
        published_ = std::move(found);
        return true;
      }
      const bool is_settled = found || !may_land_late();
      tried = is_settled ? in_doubt_.erase(tried) : tried + 1;
    }
    return false;
  }

  // After the last attempt. Throws if the outcome is still unknown.
  bool LandedAfterAll(const Error& cause) {
    try {
      if (!in_doubt_.empty() && !is_untraceable_ && FindEarlierAttempt(ReadHead())) return true;
    } catch (const Error& error) {
      table_.context().Warn(error.what());
    }
    if (in_doubt_.empty()) return false;
    job_.KeepHeartbeat();
    throw Reworded(cause, ErrorCode::kCommitUnknown,
                   Format("{}\nIt is unknown whether the commit to {} was published, so its files are kept. "
                          "Before writing again, {}.",
                          cause.what(), table_.name(), HowToFindIt()));
  }

  const TableHandle& table_;
  Job& job_;
  const RetryLimit limit_;
  std::int64_t attempts_ = 0;
  std::optional<Error> last_failure_;  // Why the last attempt failed.
  std::vector<Version> in_doubt_;
  bool is_untraceable_ = false;  // It can no longer be found out whether one of `in_doubt_` has landed.
  Head published_;
};

}  // namespace lochan

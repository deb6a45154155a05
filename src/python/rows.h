#pragma once

#include <atomic>

#include "python/sessions.h"
#include "table/scan/frame.h"

/// Rows that cross to and from Python, through Arrow's PyCapsule interface.
namespace lochan::python {

/// A statement's rows. They can be streamed once; or, once kept, any number of times. Thread-safe, and never
/// called with the GIL, except for Discard().
class Rows {
 public:
  /// `reader` may be null.
  static std::shared_ptr<Rows> Of(const SessionLock& locked,
                                  std::shared_ptr<arrow::RecordBatchReader> reader);
  /// Frees the session for another statement. If its last result is still referenced, the remaining rows are
  /// read into memory.
  static void DetachFromSession(const SessionLock& locked);

  explicit Rows(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  /// Computes the first `bytes` of rows, and returns whether those are all. Throws the query's error if it
  /// has met one. `locked` is the query's session.
  bool ComputeAhead(const SessionLock& locked, std::int64_t bytes);
  /// Computes the remaining rows without using up the stream, and throws the query's error.
  void Finish(Call* call);
  /// Says that nobody will read the rows, so those that are still computed are not kept. It never waits.
  void Discard() { discarded_ = true; }

  struct Preview {
    std::vector<std::shared_ptr<arrow::RecordBatch>> batches;
    std::optional<std::int64_t> total_rows;  ///< Known once the query has ended.
  };
  /// The batches that hold the first `rows` rows, without using up the stream. Nothing if it is used up.
  std::optional<Preview> Peek(Call* call, std::int64_t rows);

  /// Reads all rows into memory, so that they can be read repeatedly.
  void Keep(Call* call);
  /// The next batch, or null at the end. `position` is how many batches this reader has had.
  std::shared_ptr<arrow::RecordBatch> Next(Call* call, std::size_t position);

 private:
  void Fetch(Call* call, std::size_t most);
  void Fetch(SessionSlot& slot, std::size_t most);
  void FetchOne(SessionSlot& slot);
  void RefuseIfTaken() const;

  const std::shared_ptr<arrow::Schema> schema_;
  std::mutex mutex_;
  std::shared_ptr<SessionSlot> slot_;  ///< Null once the query's last batch has been fetched.
  std::deque<std::shared_ptr<arrow::RecordBatch>> fetched_;
  std::optional<Error> failure_;  ///< Thrown after `fetched_` has been read.
  bool taken_ = false;
  bool kept_ = false;
  std::atomic<bool> discarded_ = false;
};

/// These need the GIL.
nb::capsule ExportSchema(const arrow::Schema& schema);
nb::tuple ExportBatch(const arrow::RecordBatch& batch);
nb::capsule ExportStream(std::shared_ptr<Rows> rows);
/// The frame is read on the thread of `call`, and only until that ends.
Frame ImportFrame(nb::handle object, Call& call);
/// A frame without rows.
Frame ImportSchema(nb::handle object);

/// A frame that is a stream has a StreamHandle as its attribute `lochan_stream_state`.
struct StreamHandle {
  std::shared_ptr<StreamState> state = std::make_shared<StreamState>();
};

}  // namespace lochan::python

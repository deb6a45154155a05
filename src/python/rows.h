#pragma once

#include "python/sessions.h"
#include "table/scan/frame.h"

/// Rows that cross to and from Python, through Arrow's PyCapsule interface.
namespace lochan::python {

/// A statement's rows. They can be streamed once; or, once kept, any number of times. Thread-safe, and never
/// called with the GIL.
class Rows {
 public:
  /// `reader` may be null.
  static std::shared_ptr<Rows> Of(const Turn& turn, std::shared_ptr<arrow::RecordBatchReader> reader);
  /// Frees the seat for another statement. Rows that somebody may still want go to memory.
  static void MakeWay(const Turn& turn);

  explicit Rows(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  void Keep(Call* call);
  /// `position` counts one reader's batches. Null at the end.
  std::shared_ptr<arrow::RecordBatch> Next(Call* call, std::size_t position);

 private:
  void Fetch(Call* call, std::size_t most);
  void Fetch(Seat& seat, std::size_t most);
  void RefuseIfTaken() const;

  const std::shared_ptr<arrow::Schema> schema_;
  std::mutex mutex_;
  std::shared_ptr<Seat> seat_;  ///< Null once all are fetched.
  std::deque<std::shared_ptr<arrow::RecordBatch>> fetched_;
  std::optional<Error> failure_;  ///< It comes after `fetched_`.
  bool taken_ = false;
  bool kept_ = false;
};

/// These need the GIL.
nb::capsule ExportSchema(const arrow::Schema& schema);
nb::tuple ExportBatch(const arrow::RecordBatch& batch);
nb::capsule ExportStream(std::shared_ptr<Rows> rows);
/// The frame is read on the thread of `call`, and only until that ends.
Frame ImportFrame(nb::handle object, Call& call);
/// A frame without rows.
Frame ImportSchema(nb::handle object);

/// A frame that is a stream has one as its attribute `lochan_stream_state`.
struct StreamHandle {
  std::shared_ptr<StreamState> state = std::make_shared<StreamState>();
};

}  // namespace lochan::python

#include "python/rows.h"

#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/util/byte_size.h>

#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"

namespace lochan::python {
namespace {

template <typename Struct>
nb::capsule Wrap(const char* name, const std::function<arrow::Status(Struct*)>& fill) {
  auto exported = std::make_unique<Struct>();
  Check(fill(exported.get()));
  return {exported.release(), name, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

template <typename Struct>
Struct* Unwrapped(const nb::object& capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  return static_cast<Struct*>(pointer);
}

nb::object CapsuleOf(nb::handle object, const char* method, std::string_view what, std::string_view remedy) {
  if (nb::hasattr(object, method)) return object.attr(method)();
  Fail(ErrorCode::kInvalidArgument, "A {} is no {}: it lacks {}. {}", nb::inst_name(object).c_str(), what,
       method, remedy);
}

// Arrow's C stream carries a failure only as text. This keeps the Error with its code, for a write that reads
// lochan's own rows.
thread_local std::optional<Error> last_exported_failure;

// Any thread may read it, with the GIL or without.
class ExportedRows final : public arrow::RecordBatchReader {
 public:
  explicit ExportedRows(std::shared_ptr<Rows> rows) : rows_(std::move(rows)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      *batch = PyGILState_GetThisThreadState() == nullptr ? rows_->Next(nullptr, position_) : NextInPython();
      ++position_;
      return arrow::Status::OK();
    } catch (const std::exception&) {
      return arrow::Status::IOError(last_exported_failure.emplace(CurrentError()).what());
    }
  }

 private:
  // A stream carries a failure only as text, so Ctrl-C is signalled again for the reader's caller to see.
  std::shared_ptr<arrow::RecordBatch> NextInPython() const {
    const nb::gil_scoped_acquire held;
    try {
      Call call;
      return call.Run([&] { return rows_->Next(&call, position_); });
    } catch (const nb::python_error& raised) {
      if (!raised.matches(PyExc_KeyboardInterrupt)) throw Error(ErrorCode::kCancelled, raised.what());
      PyErr_SetInterrupt();
      throw Error(ErrorCode::kCancelled, "The query was interrupted.");
    }
  }

  std::shared_ptr<Rows> rows_;
  std::size_t position_ = 0;
};

// A generator or a database cursor behind a stream may work only on the thread that made it.
class ImportedRows final : public arrow::RecordBatchReader {
 public:
  ImportedRows(const std::shared_ptr<arrow::RecordBatchReader>& batches, Call& call)
      : batches_(*batches), schema_(batches->schema()), call_(call) {
    call.Hold(batches);
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    arrow::Status status;
    std::optional<Error> own;
    call_.OnCaller([&] {
      last_exported_failure.reset();
      status = batches_.ReadNext(batch);
      own = std::exchange(last_exported_failure, std::nullopt);
    });
    if (status.ok()) return status;
    if (own) throw Error(*own);
    // Ctrl-C came while the stream ran Python, which turned it into text.
    if (Trim(status.message()).ends_with("\nKeyboardInterrupt")) PyErr_SetInterrupt();
    return arrow::Status::Invalid("The frame could not be read: ", status.message());
  }

 private:
  arrow::RecordBatchReader& batches_;
  std::shared_ptr<arrow::Schema> schema_;
  Call& call_;
};

}  // namespace

std::shared_ptr<Rows> Rows::Of(const SessionLock& locked, std::shared_ptr<arrow::RecordBatchReader> reader) {
  auto rows = std::make_shared<Rows>(reader ? reader->schema() : arrow::schema(arrow::FieldVector()));
  if (!reader) return rows;
  rows->slot_ = locked.slot();
  locked.slot()->reader = std::move(reader);
  locked.slot()->rows = rows;
  return rows;
}

void Rows::DetachFromSession(const SessionLock& locked) {
  if (const std::shared_ptr<Rows> rows = std::exchange(locked.slot()->rows, {}).lock())
    rows->Fetch(*locked.slot(), SIZE_MAX);
  locked.slot()->reader.reset();
}

// Frees the query's reader. If the session is locked, its next statement does that in DetachFromSession().
Rows::~Rows() {
  if (!slot_ || slot_->process != getpid()) return;
  const std::unique_lock lock(slot_->mutex, std::try_to_lock);
  if (lock && slot_->rows.expired()) slot_->reader.reset();
}

void Rows::Fetch(Call* call, std::size_t most) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<SessionSlot> slot = slot_;
  lock.unlock();
  if (!slot) return;
  const SessionLock locked(call, slot);
  Fetch(*slot, most);
}

void Rows::Fetch(SessionSlot& slot, std::size_t most) {
  const std::scoped_lock lock(mutex_);
  while (slot_ && fetched_.size() < most) {
    FetchOne(slot);
    if (discarded_) fetched_.clear();
  }
}

// Called with the mutex held.
void Rows::FetchOne(SessionSlot& slot) {
  std::shared_ptr<arrow::RecordBatch> batch;
  try {
    Check(slot.reader->ReadNext(&batch));
  } catch (const std::exception&) {
    failure_ = CurrentError();
  }
  if (batch) {
    fetched_.push_back(std::move(batch));
  } else {
    slot.reader.reset();
    slot_.reset();
  }
}

bool Rows::ComputeAhead(const SessionLock& locked, std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  while (slot_ && bytes > 0) {
    FetchOne(*locked.slot());
    // A column of nulls has no buffer, so each row counts as at least a byte.
    if (slot_) bytes -= std::max(arrow::util::TotalBufferSize(*fetched_.back()), fetched_.back()->num_rows());
  }
  if (failure_) throw Error(*failure_);
  return !slot_;
}

void Rows::Finish(Call* call) {
  Fetch(call, SIZE_MAX);
  const std::scoped_lock lock(mutex_);
  if (failure_) throw Error(*failure_);
}

std::optional<Rows::Preview> Rows::Peek(Call* call, std::int64_t rows) {
  Preview preview;
  for (std::int64_t found = 0; found < rows;) {
    const std::size_t next = preview.batches.size();
    std::unique_lock lock(mutex_);
    if (!taken_ && next == fetched_.size()) {
      lock.unlock();
      Fetch(call, next + 1);
      lock.lock();
    }
    if (taken_) return std::nullopt;
    if (next == fetched_.size()) break;
    preview.batches.push_back(fetched_[next]);
    found += fetched_[next]->num_rows();
  }
  const std::scoped_lock lock(mutex_);
  if (taken_) return std::nullopt;
  if (failure_) throw Error(*failure_);
  if (slot_) return preview;
  std::int64_t total = 0;
  for (const std::shared_ptr<arrow::RecordBatch>& batch : fetched_) total += batch->num_rows();
  preview.total_rows = total;
  return preview;
}

void Rows::RefuseIfTaken() const {
  if (!taken_) return;
  Fail(ErrorCode::kInvalidArgument,
       "These rows have been streamed already. Run the statement again, or keep its rows with to_arrow() "
       "first.");
}

void Rows::Keep(Call* call) {
  std::unique_lock lock(mutex_);
  RefuseIfTaken();
  lock.unlock();
  Fetch(call, SIZE_MAX);
  lock.lock();
  RefuseIfTaken();
  if (failure_) throw Error(*failure_);
  kept_ = true;
}

std::shared_ptr<arrow::RecordBatch> Rows::Next(Call* call, std::size_t position) {
  std::unique_lock lock(mutex_);
  if (kept_) return position < fetched_.size() ? fetched_[position] : nullptr;
  if (position == 0) RefuseIfTaken();
  taken_ = true;
  lock.unlock();
  Fetch(call, 1);
  lock.lock();
  if (fetched_.empty() && failure_) throw Error(*failure_);
  if (fetched_.empty()) return nullptr;
  std::shared_ptr<arrow::RecordBatch> batch = std::move(fetched_.front());
  fetched_.pop_front();
  return batch;
}

nb::capsule ExportSchema(const arrow::Schema& schema) {
  return Wrap<ArrowSchema>("arrow_schema",
                           [&](ArrowSchema* out) { return arrow::ExportSchema(schema, out); });
}

nb::tuple ExportBatch(const arrow::RecordBatch& batch) {
  return nb::make_tuple(ExportSchema(*batch.schema()), Wrap<ArrowArray>("arrow_array", [&](ArrowArray* out) {
                          return arrow::ExportRecordBatch(batch, out);
                        }));
}

nb::capsule ExportStream(std::shared_ptr<Rows> rows) {
  return Wrap<ArrowArrayStream>("arrow_array_stream", [&](ArrowArrayStream* out) {
    return arrow::ExportRecordBatchReader(std::make_shared<ExportedRows>(std::move(rows)), out);
  });
}

Frame ImportFrame(nb::handle object, Call& call) {
  const nb::object capsule =
      CapsuleOf(object, "__arrow_c_stream__", "frame",
                "Give a pandas or Polars DataFrame, or something of pyarrow's, such as pyarrow.table(...) "
                "or, for a generator, RecordBatchReader.from_batches(...).");
  auto batches = arrow::ImportRecordBatchReader(Unwrapped<ArrowArrayStream>(capsule, "arrow_array_stream"));
  if (!batches.ok()) {
    Fail(ErrorCode::kInvalidArgument, "The {} gives no table of named columns: {}",
         nb::inst_name(object).c_str(), batches.status().message());
  }
  const nb::object state = nb::getattr(object, "lochan_stream_state", nb::none());
  return Frame(std::make_shared<ImportedRows>(*batches, call),
               state.is_none() ? nullptr : nb::cast<StreamHandle>(state).state);
}

Frame ImportSchema(nb::handle object) {
  const nb::object capsule = CapsuleOf(object, "__arrow_c_schema__", "schema", "Give a pyarrow.schema(...).");
  return Frame(Unwrap(arrow::RecordBatchReader::Make(
      {}, Unwrap(arrow::ImportSchema(Unwrapped<ArrowSchema>(capsule, "arrow_schema"))))));
}

}  // namespace lochan::python

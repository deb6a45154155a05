#include "python/sessions.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace lochan::python {
namespace {

LakeOptions WithCallbacks(LakeOptions options, Listener& listener, const Cancellation& cancellation) {
  options.listener = &listener;
  options.cancellation = &cancellation;
  return options;
}

// After a fork, the parent's sessions are leaked on purpose: their threads do not exist in the child, and
// their connections still belong to the parent.
void Destroy(SessionSlot* slot) {
  if (slot->process == getpid()) std::default_delete<SessionSlot>()(slot);
}

}  // namespace

SessionSlot::SessionSlot(LakeOptions options)
    : session(WithCallbacks(std::move(options), listener, cancellation)) {}

SessionLock::SessionLock(Call* call, std::shared_ptr<SessionSlot> slot)
    : call_(call), slot_(std::move(slot)) {
  const std::thread::id caller = call != nullptr ? call->caller() : std::this_thread::get_id();
  if (slot_->process != getpid())
    Fail(ErrorCode::kInvalidArgument, "These rows belong to the parent process. Run the query in this one.");
  if (slot_->caller == caller) {
    Fail(ErrorCode::kInvalidArgument,
         "A frame's rows call sql() on the lake whose statement is reading them. Use a second "
         "lochan.connect().");
  }
  while (!slot_->mutex.try_lock_for(std::chrono::milliseconds(20))) {
    if (call != nullptr && call->interrupted())
      Fail(ErrorCode::kCancelled, "The call was stopped before it began.");
  }
  slot_->caller = caller;
  slot_->listener.SetCall(call);
  if (call != nullptr) call->SetCancellation(&slot_->cancellation);
}

SessionLock::~SessionLock() {
  if (call_ != nullptr) call_->SetCancellation(nullptr);
  slot_->listener.SetCall(nullptr);
  slot_->cancellation.Reset();
  slot_->caller = std::thread::id();
  slot_->mutex.unlock();
}

Sessions::Sessions(LakeOptions options)
    : options_(std::move(options)), main_(std::make_unique<SessionSlot>(options_).release(), Destroy) {
  settings_ = main_->session.settings().values();
  database_ = main_->session.current_database();
}

Sessions::~Sessions() { Close(); }

std::unique_ptr<SessionSlot> Sessions::NewSlot() const { return std::make_unique<SessionSlot>(options_); }

void Sessions::ApplySettings(Session& session) const {
  const Options own = session.settings();
  for (const auto& [key, value] : own.values()) {
    if (!settings_.contains(key)) session.Set(key, std::nullopt);
  }
  for (const auto& [key, value] : settings_) {
    if (!own.values().contains(key) || own.values().at(key) != value) session.Set(key, value);
  }
  const std::vector<CatalogAddress> attached = session.attachments();
  for (const CatalogAddress& one : attached) {
    if (!std::ranges::contains(attachments_, one)) session.Detach(one.name);
  }
  for (const CatalogAddress& one : attachments_) {
    if (!std::ranges::contains(attached, one)) session.Attach(one);
  }
  session.Use(database_);
}

void Sessions::CheckOpen() {
  if (!main_) Fail(ErrorCode::kInvalidArgument, "The lake has been closed. Call lochan.connect() again.");
  if (main_->process == getpid()) return;
  for (std::unique_ptr<SessionSlot>& slot : std::exchange(idle_, {})) Destroy(slot.release());
  main_ = {NewSlot().release(), Destroy};
  ApplySettings(main_->session);
}

std::shared_ptr<SessionSlot> Sessions::Main() {
  const std::scoped_lock lock(mutex_);
  CheckOpen();
  return main_;
}

std::shared_ptr<SessionSlot> Sessions::Spare() {
  const std::scoped_lock lock(mutex_);
  CheckOpen();
  if (idle_.empty()) idle_.push_back(NewSlot());
  std::unique_ptr<SessionSlot> slot = std::move(idle_.back());
  idle_.pop_back();
  ApplySettings(slot->session);
  return {slot.release(), [weak = weak_from_this()](SessionSlot* done) {
            const std::shared_ptr<Sessions> self = done->process == getpid() ? weak.lock() : nullptr;
            if (!self) return Destroy(done);
            done->reader.reset();
            done->session.EndStatement(false);
            const std::scoped_lock returning(self->mutex_);
            if (self->main_) {
              self->idle_.emplace_back(done);
            } else {
              Destroy(done);
            }
          }};
}

void Sessions::RecordSettings(const Session& main) {
  const std::scoped_lock lock(mutex_);
  settings_ = main.settings().values();
  database_ = main.current_database();
  attachments_ = main.attachments();
}

void Sessions::Close() {
  const std::scoped_lock lock(mutex_);
  for (std::unique_ptr<SessionSlot>& slot : std::exchange(idle_, {})) Destroy(slot.release());
  main_.reset();
}

}  // namespace lochan::python

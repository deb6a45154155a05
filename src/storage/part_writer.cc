#include "storage/part_writer.h"

#include <utility>

#include "base/random.h"
#include "lochan/error.h"

namespace lochan {

void DiscardOrWarn(const StagedFile& file, const std::function<void(const StagedFile&)>& discard,
                   const Context& context) {
  try {
    if (!file.handle.empty()) discard(file);
  } catch (const Error& error) {
    context.Warn(error.what());
  }
}

PartWriter::PartWriter(std::string path, Store store, const Context& context)
    : store_(std::move(store)), context_(context), file_{.path = std::move(path), .mark = RandomUuid()} {}

PartWriter::~PartWriter() {
  if (sending_.valid()) sending_.wait();
  if (!is_finished_) DiscardOrWarn(file_, store_.discard, context_);
}

void PartWriter::Write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (buffer_.size() + bytes.size() > kPartSize) {
    const std::size_t room = kPartSize - buffer_.size();
    buffer_.append(bytes.substr(0, room));
    bytes.remove_prefix(room);
    if (sending_.valid()) sending_.get();
    sending_ = std::async(std::launch::async, [this, part = std::exchange(buffer_, {})] mutable {
      store_.send(file_, std::exchange(part, {}));
    });
    buffer_.reserve(kPartSize);
  }
  buffer_.append(bytes);
}

StagedFile PartWriter::Finish() {
  if (sending_.valid()) sending_.get();
  store_.send(file_, std::exchange(buffer_, {}));
  file_.size = size_;
  is_finished_ = true;
  return file_;
}

}  // namespace lochan

#pragma once

#include <functional>
#include <future>
#include <string>
#include <utility>

namespace lochan {

/// Cuts a file's bytes into the parts of an upload. One part is sent while the next fills.
class PartWriter {
 public:
  static constexpr std::size_t kPartSize = 8 << 20;

  /// `send` is called for one part at a time, in order, on any thread.
  explicit PartWriter(std::function<void(const std::string& part)> send) : send_(std::move(send)) {}

  void Write(std::string_view bytes) {
    while (buffer_.size() + bytes.size() > kPartSize) {
      const std::size_t room = kPartSize - buffer_.size();
      buffer_.append(bytes.substr(0, room));
      bytes.remove_prefix(room);
      if (sending_.valid()) sending_.get();
      sending_ = std::async(std::launch::async, [this, part = std::exchange(buffer_, {})] mutable {
        send_(std::exchange(part, {}));
      });
      buffer_.reserve(kPartSize);
    }
    buffer_.append(bytes);
  }

  /// Sends the last part, which is empty only if the whole file is.
  void Finish() {
    if (sending_.valid()) sending_.get();
    send_(std::exchange(buffer_, {}));
  }

  /// Waits for the part that is being sent, and ignores its failure.
  void Abandon() const {
    if (sending_.valid()) sending_.wait();
  }

 private:
  std::function<void(const std::string&)> send_;
  std::string buffer_;
  std::future<void> sending_;
};

}  // namespace lochan

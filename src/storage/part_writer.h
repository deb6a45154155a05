#pragma once

#include <functional>
#include <future>
#include <string>

#include "base/tasks/context.h"
#include "storage/storage.h"

namespace lochan {

/// For a staging that has failed, whose own error matters more. Without a handle, there is nothing to
/// discard.
void DiscardOrWarn(const StagedFile& file, const std::function<void(const StagedFile&)>& discard,
                   const Context& context);

/// Stages a file on an object store, in parts. One part is sent while the next fills.
class PartWriter final : public StagedOutput {
 public:
  static constexpr std::size_t kPartSize = 8 << 20;

  /// What differs from store to store. The functions may run on any thread, but one at a time.
  struct Store {
    /// Sends the next part, and adds it to `file`. It sets the handle as soon as the store may hold anything.
    /// A part is empty only if the whole file is.
    std::function<void(StagedFile& file, const std::string& part)> send;
    /// Removes the parts of a file that has a handle and was never finished.
    std::function<void(const StagedFile& file)> discard;
  };

  PartWriter(std::string path, Store store, const Context& context);
  PartWriter(const PartWriter&) = delete;
  PartWriter& operator=(const PartWriter&) = delete;
  ~PartWriter() override;

  void Write(std::string_view bytes) override;
  StagedFile Finish() override;

 private:
  const Store store_;
  const Context context_;
  StagedFile file_;
  std::int64_t size_ = 0;
  std::string buffer_;
  std::future<void> sending_;
  bool is_finished_ = false;
};

}  // namespace lochan

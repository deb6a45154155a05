#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace lochan {

/// Throws for the current `errno`: "Cannot <action> <path>: <cause>. <remedy>".
[[noreturn]] void FailWithErrno(std::string_view action, std::string_view path);

/// An open file descriptor.
class LocalFile {
 public:
  /// Nothing if the file, or the directory to create it in, does not exist.
  static std::optional<LocalFile> Open(const std::string& path, int flags);
  /// An unlinked file in the temporary directory. Its space is freed when it is closed or the process ends.
  static LocalFile Temporary();

  LocalFile(LocalFile&& other) noexcept : path_(std::move(other.path_)), fd_(std::exchange(other.fd_, -1)) {}
  LocalFile& operator=(LocalFile&& other) noexcept;
  ~LocalFile();

  std::int64_t Size() const;
  /// Fails if the file ends too soon.
  std::shared_ptr<arrow::Buffer> ReadAt(std::int64_t offset, std::int64_t length) const;
  void WriteAt(std::int64_t offset, std::string_view bytes) const;
  void Sync() const;
  /// Has the disk start on what has been written, without waiting. Any failure is left for Sync() to report.
  void StartSync() const;
  /// Sets the file's modification time to now, and syncs the file.
  void Touch() const;

 private:
  LocalFile(std::string path, int fd) : path_(std::move(path)), fd_(fd) {}

  std::string path_;
  int fd_;
};

/// Throws unless `directory` is writable. If it does not exist, its nearest existing ancestor must be.
void CheckCanWriteIn(std::string directory);

/// Throws unless files can be renamed between `staging` and `directory`. Neither needs to exist yet.
void CheckSameFileSystem(const std::string& staging, const std::string& directory);

/// `TMPDIR`, or `/tmp`.
std::string TemporaryDirectory();

}  // namespace lochan

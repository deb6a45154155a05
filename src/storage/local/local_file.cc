#include "storage/local/local_file.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/arrow_status.h"

namespace lochan {

void FailWithErrno(std::string_view action, std::string_view path) {
  const int number = errno;
  ErrorCode code = ErrorCode::kIo;
  std::string_view remedy;
  if (number == EACCES || number == EPERM) {
    code = ErrorCode::kPermissionDenied;
    remedy = " Check the permissions of it and of its directory.";
  } else if (number == EROFS) {
    code = ErrorCode::kPermissionDenied;
    remedy = " Mount it for writing, or choose another place.";
  } else if (number == ENOSPC || number == EDQUOT) {
    // Only the caller knows the outcome, and so whether to advise running the statement again.
    remedy = " Free some space.";
  } else if (number == EFBIG) {
    remedy = " Raise the limit with ulimit -f, or lower target-file-size.";
  } else if (number == EMFILE) {
    remedy = " Raise the limit with ulimit -n.";
  } else if (number == ENOENT) {
    code = ErrorCode::kNotFound;
  } else if (number == EXDEV) {
    code = ErrorCode::kPermissionDenied;
    remedy = " It is on another mount than its table.";
  }
  Fail(code, "Cannot {} {}: {}.{}", action, path, std::generic_category().message(number), remedy);
}

std::optional<LocalFile> LocalFile::Open(const std::string& path, int flags) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (fd >= 0) return LocalFile(path, fd);
  if (errno == ENOENT) return std::nullopt;
  FailWithErrno((flags & O_CREAT) != 0 ? "create" : "open", path);
}

LocalFile LocalFile::Temporary() {
  std::string path = TemporaryDirectory() + "/lochan-XXXXXX";
  const int fd = mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) FailWithErrno("create a temporary file in TMPDIR,", TemporaryDirectory());
  unlink(path.c_str());
  return {"a temporary file in TMPDIR, " + TemporaryDirectory(), fd};
}

LocalFile& LocalFile::operator=(LocalFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(fd_, other.fd_);
  return *this;
}

LocalFile::~LocalFile() {
  if (fd_ >= 0) close(fd_);
}

std::int64_t LocalFile::Size() const {
  struct stat status{};
  if (fstat(fd_, &status) != 0) FailWithErrno("read", path_);
  return status.st_size;
}

std::shared_ptr<arrow::Buffer> LocalFile::ReadAt(std::int64_t offset, std::int64_t length) const {
  std::shared_ptr<arrow::Buffer> buffer = Unwrap(arrow::AllocateBuffer(length));
  for (std::int64_t done = 0; done < length;) {
    const ssize_t count = pread(fd_, buffer->mutable_data() + done, length - done, offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) FailWithErrno("read", path_);
    if (count == 0) Fail(ErrorCode::kIo, "Cannot read {}: it ends before byte {}.", path_, offset + length);
    done += count;
  }
  return buffer;
}

void LocalFile::WriteAt(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(fd_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) FailWithErrno("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void LocalFile::Sync() const {
  // EINVAL: this file system cannot sync a directory.
  if (fsync(fd_) != 0 && errno != EINVAL) FailWithErrno("write", path_);
}

void LocalFile::StartSync() const { sync_file_range(fd_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void LocalFile::Touch() const {
  if (futimens(fd_, nullptr) != 0) FailWithErrno("write", path_);
  Sync();
}

void CheckCanWriteIn(std::string directory) {
  while (access((directory + "/").c_str(), W_OK | X_OK) != 0) {
    if (errno != ENOENT || directory.empty()) FailWithErrno("write in the directory", directory);
    directory.resize(directory.rfind('/'));
  }
}

void CheckSameFileSystem(const std::string& staging, const std::string& directory) {
  const auto device = [](std::string path) {
    struct stat status{};
    while (stat((path + "/").c_str(), &status) != 0) {
      if (errno != ENOENT || path.empty()) FailWithErrno("read", path);
      path.resize(path.rfind('/'));
    }
    return status.st_dev;
  };
  if (device(staging) == device(directory)) return;
  Fail(ErrorCode::kUnsupported,
       "{} is on another file system than its table, so files cannot be moved in or out. Register its real "
       "path "
       "with ALTER TABLE ... ADD PARTITION ... LOCATION.",
       directory);
}

std::string TemporaryDirectory() {
  const char* directory = std::getenv("TMPDIR");
  return directory != nullptr && *directory != '\0' ? directory : "/tmp";
}

}  // namespace lochan

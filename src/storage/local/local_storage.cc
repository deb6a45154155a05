#include "storage/local/local_storage.h"

#include <arrow/buffer.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/errors.h"
#include "base/random.h"
#include "storage/local/local_file.h"

namespace lochan {
namespace {

constexpr std::string_view kStagedSuffix = ".staged";

void Sync(std::string_view path) {
  if (const auto directory = LocalFile::Open(std::string(path), O_RDONLY | O_DIRECTORY)) directory->Sync();
}

void MakeDirectories(const std::string& path) {
  int result = mkdir(path.c_str(), 0777);
  if (result != 0 && errno == ENOENT) {
    MakeDirectories(std::string(ParentOf(path)));
    result = mkdir(path.c_str(), 0777);
  }
  if (result == 0) {
    Sync(ParentOf(path));
    return;
  }
  const int cause = errno;
  if (struct stat status{}; cause == EEXIST && stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode))
    return;
  errno = cause;
  FailWithErrno("create the directory", path);
}

LocalFile CreateFile(const std::string& path, int if_there = O_EXCL) {
  const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | if_there;
  std::optional<LocalFile> file = LocalFile::Open(path, flags);
  if (!file) {
    MakeDirectories(std::string(ParentOf(path)));
    file = LocalFile::Open(path, flags);
  }
  if (!file) FailWithErrno("create", path);
  return std::move(*file);
}

void Unlink(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) FailWithErrno("delete", path);
}

// Returns false, with errno set, if it did not move the file. EEXIST says that `to` is taken.
bool MoveWithoutReplacing(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // NFS lacks RENAME_NOREPLACE, so link and then unlink. NFS also resends a request whose reply was lost, and
  // the resent link() fails with EEXIST. That counts as success if both names are the same file.
  if (link(from.c_str(), to.c_str()) != 0) {
    const int cause = errno;
    std::error_code unreadable;
    const bool is_own = cause == EEXIST && std::filesystem::equivalent(from, to, unreadable);
    errno = unreadable ? unreadable.value() : cause;
    if (!is_own) return false;
  }
  unlink(from.c_str());
  return true;
}

FileInfo Describe(std::string path, const struct stat& status) {
  return {std::move(path), status.st_size, status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000};
}

// `directory` ends with a slash.
void ListInto(const std::string& directory, std::string_view name_start, const ListRequest& request,
              ListPage& page) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(directory.c_str()), closedir);
  if (!stream) {
    if (errno == ENOENT) return;
    FailWithErrno("list", directory);
  }
  while (true) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr && errno != 0) FailWithErrno("list", directory);
    if (entry == nullptr) return;
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || !name.starts_with(name_start)) continue;

    std::string path = directory + entry->d_name;
    struct stat status{.st_mode = S_IFDIR};
    if (entry->d_type != DT_DIR && fstatat(dirfd(stream.get()), entry->d_name, &status,
                                           request.links_as_files ? AT_SYMLINK_NOFOLLOW : 0) != 0) {
      // Skip a file that was deleted during the listing. A dangling link is an error unless it is hidden,
      // because it stands for data that cannot be read.
      if (errno == ENOENT && (entry->d_type != DT_LNK || IsHiddenName(name))) continue;
      FailWithErrno("read", path);
    }

    if ((S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) && path > request.start_after) {
      page.files.push_back(Describe(std::move(path), status));
    } else if (S_ISDIR(status.st_mode) && !request.recursive && path > request.start_after) {
      page.directories.push_back(std::move(path));
    } else if (S_ISDIR(status.st_mode) && request.recursive &&
               (!request.skip_hidden || !IsHiddenName(name) || IsSignificantHiddenName(name))) {
      ListInto(path + "/", "", request, page);
    }
  }
}

class LocalOutput final : public StagedOutput {
 public:
  LocalOutput(std::string path, std::string hidden_path)
      : staged_{.path = std::move(path), .handle = std::move(hidden_path)},
        file_(CreateFile(staged_.handle)) {}
  ~LocalOutput() override {
    if (!finished_) unlink(staged_.handle.c_str());
  }

  void Write(std::string_view bytes) override {
    file_.WriteAt(staged_.size, bytes);
    staged_.size += std::ssize(bytes);
    // The disk works while the rest of a large file is made, so that little is left for the final sync.
    constexpr std::int64_t kMostUnstarted = 8 << 20;
    if (staged_.size - sync_started_at_ < kMostUnstarted) return;
    file_.StartSync();
    sync_started_at_ = staged_.size;
  }

  StagedFile Finish() override {
    file_.Sync();
    return Keep();
  }

  // As Finish(), but without syncing the file.
  StagedFile Keep() {
    finished_ = true;
    return staged_;
  }

 private:
  StagedFile staged_;
  LocalFile file_;
  std::int64_t sync_started_at_ = 0;
  bool finished_ = false;
};

class LocalStorage final : public Storage {
 public:
  ListPage List(const ListRequest& request) override {
    const std::string_view name_start = FileNameOf(request.prefix);
    ListPage page;
    const std::string directory(ParentOf(request.prefix));
    if (struct stat status{};
        request.links_as_files && lstat(directory.c_str(), &status) == 0 && S_ISLNK(status.st_mode))
      return {{Describe(directory, status)}};
    ListInto(request.prefix.substr(0, request.prefix.size() - name_start.size()), name_start, request, page);
    std::ranges::sort(page.files, {}, &FileInfo::path);
    std::ranges::sort(page.directories);
    return page;
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      if (errno == ENOENT) return std::nullopt;
      FailWithErrno("read", path);
    }
    return S_ISREG(status.st_mode) ? std::optional(Describe(path, status)) : std::nullopt;
  }

  std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                      std::int64_t length) override {
    const std::optional<LocalFile> input = LocalFile::Open(file.path, O_RDONLY);
    if (!input || input->Size() != file.size) {
      Fail(ErrorCode::kNotFound, "{} was deleted or replaced after it was listed. Run the statement again.",
           file.path);
    }
    return input->ReadAt(offset, length);
  }

  std::optional<std::string> ReadAll(const std::string& path) override {
    const std::optional<LocalFile> input = LocalFile::Open(path, O_RDONLY);
    if (!input) return std::nullopt;
    return input->ReadAt(0, input->Size())->ToString();
  }

  void Write(const std::string& path, std::string_view bytes) override {
    if (bytes.empty()) {
      // An empty file is complete at once, so it needs no temporary file that a crash could leave behind.
      CreateFile(path, O_TRUNC).Touch();
    } else {
      Replace(WriteBeside(path, bytes), path);
    }
    Sync(ParentOf(path));
  }

  void WriteHint(const std::string& path, std::string_view bytes) override {
    LocalOutput output(path, TemporaryBeside(path));
    output.Write(bytes);
    const std::string temporary = output.Keep().handle;
    // Renaming over a file makes ext4 flush the new file to disk. Exchanging the two names avoids that cost.
    const bool exchanged =
        Stat(path) && renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0;
    if (exchanged) {
      Unlink(temporary);
    } else {
      Replace(temporary, path);
    }
  }

  void WriteNew(const std::string& path, std::string_view bytes) override {
    LocalOutput output(path, path);
    output.Write(bytes);
    output.Finish();
  }

  bool HonoursCreateOnly(const std::string& /*table*/) override { return true; }

  bool Create(const std::string& path, std::string_view bytes) override {
    if (Stat(path)) return false;  // The loser of a race need not sync a file first.
    const std::string temporary = WriteBeside(path, bytes);
    if (!MoveWithoutReplacing(temporary, path)) {
      if (errno != EEXIST) UnlinkAndFail(temporary, path);
      Unlink(temporary);
      return false;
    }
    Sync(ParentOf(path));
    return true;
  }

  void MoveAside(const std::string& from, const std::string& to) override {
    MakeDirectories(std::string(ParentOf(to)));
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(from, no_link);
    if (no_link) {
      if (!MoveWithoutReplacing(from, to) && errno != ENOENT && errno != EEXIST) FailWithErrno("move", from);
      return;
    }
    // A relative link would lead elsewhere from its new directory, so it is made anew.
    const std::filesystem::path whole = std::filesystem::weakly_canonical(ParentOf(from) / target);
    if (symlink(whole.c_str(), to.c_str()) != 0 && errno != EEXIST) FailWithErrno("move", from);
    Sync(ParentOf(to));
    Unlink(from);
  }

  void Delete(const std::string& path) override { Unlink(path); }
  BatchDeleter* batch_deleter(const std::string& /*path*/) override { return nullptr; }

  std::unique_ptr<StagedOutput> Stage(const std::string& path, const std::string& hidden_directory) override {
    return std::make_unique<LocalOutput>(path, StagedPath(path, hidden_directory));
  }

  void Publish(const StagedFile& file) override {
    const std::string directory(ParentOf(file.path));
    const auto move = [&] {
      MakeDirectories(directory);
      return MoveWithoutReplacing(file.handle, file.path);
    };
    // An erasure may remove the directory while it is still empty, so there is a second try.
    if (!move() && (errno != ENOENT || !move())) {
      if (errno != ENOENT) FailWithErrno("publish", file.path);
      // The staged file is gone. That is fine if an earlier call published it.
      const std::optional<FileInfo> published = Stat(file.path);
      if (!published || published->size != file.size) {
        Fail(ErrorCode::kNotFound, "Cannot publish {}: its staged file {} is gone.", file.path, file.handle);
      }
    }
    Sync(directory);
  }

  void PublishOver(const StagedFile& file) override {
    // The new file must be no more readable than the one that it replaces.
    if (struct stat old{}; stat(file.path.c_str(), &old) == 0) {
      if (!S_ISREG(old.st_mode))
        Fail(ErrorCode::kInvalidArgument, "Cannot replace {}: it is not a plain file. Choose another name.",
             file.path);
      if (chmod(file.handle.c_str(), old.st_mode & ACCESSPERMS) != 0) FailWithErrno("publish", file.path);
    }
    if (rename(file.handle.c_str(), file.path.c_str()) != 0) FailWithErrno("publish", file.path);
    Sync(std::string(ParentOf(file.path)));
  }

  void Discard(const StagedFile& file) override { Unlink(file.handle); }

  bool IsStaged(const StagedFile& file) override {
    const std::optional<FileInfo> found = Stat(file.handle);
    return found && found->size == file.size;
  }

  std::vector<StagedFile> ListStaged(const std::string& directory) override {
    std::vector<StagedFile> staged;
    for (const FileInfo& file : List({.prefix = directory + "/", .recursive = true}).files) {
      if (file.path.ends_with(kStagedSuffix)) staged.push_back({file.path, file.size, file.path});
    }
    return staged;
  }

  void SyncDirectory(const std::string& path) override { Sync(path); }
  void MakeDirectory(const std::string& path) override { MakeDirectories(path); }

  void RemoveDirectory(const std::string& path, Removal removal) override {
    if (removal == Removal::kIfWithoutFiles) {
      for (const std::string& child : List({.prefix = path + "/", .links_as_files = true}).directories)
        RemoveDirectory(child, removal);
    }
    if (rmdir(path.c_str()) != 0 && errno != ENOENT && errno != ENOTEMPTY && errno != ENOTDIR) {
      FailWithErrno("delete", path);
    }
  }

 private:
  static std::string TemporaryBeside(const std::string& path) {
    return JoinPath(ParentOf(path), "." + RandomUuid() + ".tmp");
  }

  static void Replace(const std::string& temporary, const std::string& path) {
    // NFS may send a rename twice, and the second fails with ENOENT because the first moved the file. So
    // ENOENT counts as success if the target exists.
    if (rename(temporary.c_str(), path.c_str()) != 0 && (errno != ENOENT || access(path.c_str(), F_OK) != 0))
      UnlinkAndFail(temporary, path);
  }

  static std::string WriteBeside(const std::string& path, std::string_view bytes) {
    LocalOutput output(path, TemporaryBeside(path));
    output.Write(bytes);
    return output.Finish().handle;
  }

  [[noreturn]] static void UnlinkAndFail(const std::string& temporary, const std::string& path) {
    const int cause = errno;
    unlink(temporary.c_str());
    errno = cause;
    FailWithErrno("write", path);
  }
};

}  // namespace

// The name ends in `.staged`, so that even a glob for *.parquet that enters hidden directories misses it.
std::string StagedPath(std::string_view path, std::string_view hidden_directory) {
  return JoinPath(hidden_directory, FileNameOf(path)).append(kStagedSuffix);
}

constinit const StoreType kLocalDisk{
    .abilities = {.is_remote = false,
                  .has_directories = true,
                  .stages_in_files = true,
                  .has_atomic_rename = true},
    .open = [](const Options&, const Context&, const KeySource&) { return MakeLocalStorage(); }};

std::unique_ptr<Storage> MakeLocalStorage() { return std::make_unique<LocalStorage>(); }

}  // namespace lochan

#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "storage/path.h"

namespace lochan {

struct FileInfo {
  std::string path;
  std::int64_t size = 0;
  std::int64_t modified_millis = 0;
  std::string etag;     ///< Empty on local disk.
  std::string version;  ///< Set only by ListOldVersions(). Reads and copies then take that version.
};

struct ListRequest {
  /// A directory with a trailing slash, optionally followed by the start of a name in that directory.
  std::string prefix;
  /// Gives the files at any depth, and no directories.
  bool recursive = false;
  /// Lets a recursive listing skip hidden subdirectories, except those that IsSignificantHiddenName()
  /// accepts.
  bool skip_hidden = false;
  /// Lists each symbolic link as a file instead of following it. That includes links to directories, dangling
  /// links, and the prefix's own directory if it is a link.
  bool links_as_files = false;
  /// Gives only paths that sort after this one.
  std::string start_after;
  /// The `next_page` of the page before.
  std::string page;
};

/// Both lists are sorted by path. Where StoreAbilities::lists_in_order, each page follows the one before.
struct ListPage {
  std::vector<FileInfo> files;
  std::vector<std::string> directories;
  std::string next_page;  ///< Empty on the last page. An earlier page may hold nothing.
};

/// A file that is fully stored but that nobody can see yet. Any process can publish or discard it.
struct StagedFile {
  std::string path;  ///< Where it will appear.
  std::int64_t size = 0;
  std::string handle;  ///< The upload's id, or the hidden file's path.
  std::string mark;    ///< A random id in the object's metadata, which identifies its writer.
  /// Each has the store's name for a part of an upload: its ETag, or a block's id. If that is not the MD5 of
  /// its bytes, a space and the MD5 may follow.
  std::vector<std::string> parts;
};

inline std::string_view NameOfPart(std::string_view part) { return part.substr(0, part.find(' ')); }
/// Parts for which this is equal have the same bytes.
inline std::string_view DigestOfPart(std::string_view part) { return part.substr(part.rfind(' ') + 1); }

/// A file being staged. Destroying it before Finish() has returned discards what was written.
class StagedOutput {
 public:
  virtual ~StagedOutput() = default;
  virtual void Write(std::string_view bytes) = 0;
  virtual StagedFile Finish() = 0;
};

/// Deletes many objects with one request.
class BatchDeleter {
 public:
  virtual ~BatchDeleter() = default;

  virtual std::size_t max_batch() const = 0;

  /// Returns only if the store confirmed that every key is gone. Before any request, it refuses more than
  /// max_batch() paths, a duplicate path, and paths in several buckets. After a failure some keys may be
  /// gone: the caller must fail or resend the whole batch, and never carry on with single deletes. Throws
  /// kUnsupported if the store turns out to take no such batch.
  virtual void Delete(std::span<const std::string> paths) = 0;

 protected:
  void CheckBatch(std::span<const std::string> paths) const;
};

/// Throws kNotFound, for an object that is no longer as it was listed.
[[noreturn]] void FailChanged(const FileInfo& file);

/// Files on local disk or objects in a store. All methods are thread-safe and retry what is safe to retry.
/// Only a store's own "not found" is ever taken to mean that something is absent.
class Storage {
 public:
  virtual ~Storage() = default;

  /// A directory that does not exist is empty.
  virtual ListPage List(const ListRequest& request) = 0;
  virtual std::optional<FileInfo> Stat(const std::string& path) = 0;

  /// Milliseconds since 1970 by the clock that timestamps the files in `path`'s store, estimated from the
  /// store's replies to Stat(). Does no I/O.
  virtual std::int64_t Now(const std::string& /*path*/) { return NowMillis(); }

  /// Reads exactly `length` bytes. Fails if the file was deleted or replaced since `file` was listed.
  virtual std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                              std::int64_t length) = 0;
  virtual std::optional<std::string> ReadAll(const std::string& path) = 0;

  /// Stores a small file atomically, replacing any existing file.
  virtual void Write(const std::string& path, std::string_view bytes) = 0;
  /// As Write(), for a file that nothing depends on: a power cut may undo the write or leave the file empty.
  virtual void WriteHint(const std::string& path, std::string_view bytes) { Write(path, bytes); }
  /// As Write(), for a new name that nothing refers to yet: a crash may leave a part of the file, and until
  /// its directory is synced a power cut may undo it.
  virtual void WriteNew(const std::string& path, std::string_view bytes) { Write(path, bytes); }
  /// As Write(), but returns false and changes nothing if the path is taken.
  virtual bool Create(const std::string& path, std::string_view bytes) = 0;
  /// Whether the store lets only one of two concurrent Create() calls succeed. Each store is probed once,
  /// with a hidden file in the directory `table`.
  virtual bool HonoursCreateOnly(const std::string& table) = 0;

  /// Stores a copy of an object under a new name, without fetching its bytes. Fails as Read() does if `from`
  /// has changed. False, with nothing done, where the store cannot do that for these two.
  virtual bool CopyInStore(const FileInfo& /*from*/, const std::string& /*to*/) { return false; }

  /// The same, but the copy is staged, as by Stage(), and may be of any size.
  virtual std::optional<StagedFile> StageCopyInStore(const FileInfo& /*from*/, const std::string& /*to*/) {
    return std::nullopt;
  }

  /// Only where StoreAbilities::has_atomic_rename. Renames a file, unless it is gone or `to` is taken. A link
  /// still leads to the same file afterwards. Neither directory is synced.
  virtual void MoveAside(const std::string& from, const std::string& to) = 0;

  /// Whether the last small file that this process wrote to the bucket of `path` got a version id, and the
  /// bucket lists its versions. A deleted object then stays, as an old version. The first call may make a
  /// request.
  virtual bool KeepsVersions(const std::string& /*path*/) { return false; }
  /// The versions that are not current, without delete markers, of the objects whose paths start with
  /// `prefix`.
  virtual std::vector<FileInfo> ListOldVersions(const std::string& /*prefix*/) { return {}; }
  /// Deletes for good a version that ListOldVersions() gave.
  virtual void DeleteVersion(const FileInfo& /*version*/) {}

  /// The deleted objects that the store keeps for a while, and that nobody can remove sooner. Nothing if it
  /// may keep some, and will not say.
  virtual std::optional<std::vector<std::string>> ListSoftDeleted(const std::string& /*prefix*/) {
    return std::vector<std::string>();
  }

  /// Deleting what is not there succeeds.
  virtual void Delete(const std::string& path) = 0;
  /// Null if the store of `path` is known to have no batch deletes, or if a batch cannot carry that name.
  /// Only then may a caller use single deletes. Does no I/O.
  virtual BatchDeleter* batch_deleter(const std::string& path) = 0;

  /// Starts a file that stays invisible until Publish(). Local disk keeps the bytes in `hidden_directory`,
  /// which must be on the same file system as `path`.
  virtual std::unique_ptr<StagedOutput> Stage(const std::string& path,
                                              const std::string& hidden_directory) = 0;
  /// Makes the file appear atomically. That consumes the staged file, so a repeated call never brings back a
  /// file that was deleted meanwhile.
  virtual void Publish(const StagedFile& file) = 0;
  /// The same, but it atomically replaces any file of that name. Not for a table's files.
  virtual void PublishOver(const StagedFile& file) = 0;
  /// Leaves the file alone if it has been published.
  virtual void Discard(const StagedFile& file) = 0;
  /// False once it has been published or discarded.
  virtual bool IsStaged(const StagedFile& file) = 0;
  /// The open uploads below `directory`, from any tool, with `parts` left empty. On local disk, the staged
  /// files at any depth below `directory`, with `path` set to the staged file's own path.
  virtual std::vector<StagedFile> ListStaged(const std::string& directory) = 0;

  enum class Removal : std::uint8_t { kIfEmpty, kIfWithoutFiles };

  /// Most object stores have no directories, and do nothing for these three. Removal follows no link.
  /// After a sync, a power cut cannot undo what was deleted from the directory or staged in it.
  virtual void SyncDirectory(const std::string& path) = 0;
  virtual void MakeDirectory(const std::string& path) = 0;
  virtual void RemoveDirectory(const std::string& path, Removal removal) = 0;
};

}  // namespace lochan

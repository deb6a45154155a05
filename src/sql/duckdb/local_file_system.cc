#include "sql/duckdb/bridge.h"

// clang-format off
#include <duckdb/common/local_file_system.hpp>
// clang-format on

namespace lochan {
namespace {

class CheckedFileSystem final : public duckdb::LocalFileSystem {
 public:
  explicit CheckedFileSystem(Bridge& bridge) : bridge_(bridge) {}

  duckdb::unique_ptr<duckdb::FileHandle> OpenFile(const std::string& path, duckdb::FileOpenFlags flags,
                                                  duckdb::optional_ptr<duckdb::FileOpener> opener) override {
    duckdb::unique_ptr<duckdb::FileHandle> handle = LocalFileSystem::OpenFile(path, flags, opener);
    if (handle && GetFileType(*handle) != duckdb::FileType::FILE_TYPE_REGULAR) bridge_.has_read_pipe = true;
    return handle;
  }

  using LocalFileSystem::Read;
  void Read(duckdb::FileHandle& handle, void* out, std::int64_t length, duckdb::idx_t offset) override {
    LocalFileSystem::Read(handle, out, length, offset);
    if (handle.flags.OpenForWriting()) return;
    bridge_.CheckPages(
        handle.path,
        [&] { return FileInfo{NormalizeLocation(ExpandPath(handle.path, nullptr)), GetFileSize(handle)}; },
        static_cast<std::int64_t>(offset), {static_cast<const char*>(out), static_cast<std::size_t>(length)});
  }

  bool SupportsGlobExtended() const override { return false; }

  // lochan filters the files by their absolute paths, and returns them to DuckDB in DuckDB's own spelling.
  duckdb::vector<duckdb::OpenFileInfo> Glob(const std::string& pattern, duckdb::FileOpener* opener) override {
    if (!HasGlob(pattern) || pattern.contains("://")) return LocalFileSystem().Glob(pattern, opener);
    const std::string expanded = ExpandPath(pattern, opener);
    const auto spellings = std::make_shared<std::map<std::string, std::string>>();
    const auto list = [expanded, spellings] {
      std::vector<FileInfo> files;
      for (const duckdb::OpenFileInfo& file : LocalFileSystem().Glob(expanded, nullptr))
        (*spellings)[files.emplace_back(NormalizeLocation(file.path)).path] = file.path;
      return files;
    };
    duckdb::vector<duckdb::OpenFileInfo> files;
    for (const FileInfo& file :
         bridge_.Guard([&] { return bridge_.glob(NormalizeLocation(expanded), list); }))
      files.emplace_back(spellings->at(file.path));
    return files;
  }

 private:
  Bridge& bridge_;
};

}  // namespace

duckdb::unique_ptr<duckdb::FileSystem> MakeLocalFileSystem(Bridge& bridge) {
  return duckdb::make_uniq<CheckedFileSystem>(bridge);
}

}  // namespace lochan

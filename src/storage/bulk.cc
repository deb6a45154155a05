#include "storage/bulk.h"

#include <fnmatch.h>

#include <arrow/buffer.h>
#include <algorithm>
#include <atomic>
#include <filesystem>
#include <ranges>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/stores.h"

namespace lochan {
namespace {

// Lists many directories with few requests. It sorts them and splits them into runs of neighbours, and reads
// one page from the start of each run. The directories that the page did not reach are split into new runs,
// each about as long as the stretch that the page covered.
class TreeLister {
 public:
  TreeLister(Storage& storage, const std::vector<std::string>& directories, const Context& context,
             std::size_t width)
      : storage_(storage), files_(directories.size()), width_(width), window_(context, width) {
    for (std::size_t i = 0; i < directories.size(); ++i) targets_.push_back({directories[i] + "/", i});
    std::ranges::sort(targets_, {}, &Target::prefix);
  }

  std::vector<std::vector<FileInfo>> List(std::size_t usual_files) && {
    for (std::size_t first = 0, last = 0; first < targets_.size(); first = last) {
      const std::string_view store = StoreOf(targets_[first].prefix);
      while (last < targets_.size() && StoreOf(targets_[last].prefix) == store) ++last;
      // If there are few directories, list each by itself: that takes one round trip and reads no other keys.
      const bool singly = store.empty() || last - first <= std::min<std::size_t>(width_, 64);
      if (singly || AbilitiesOf(targets_[first].prefix).lists_in_order) {
        AddRuns(first, last, singly ? 1 : kKeysOfRun / usual_files);
      } else if (!ListTogether(first, last)) {
        AddRuns(first, last, 1);
      }
    }
    window_.Wait();
    return std::move(files_);
  }

 private:
  // A little less than a page holds.
  static constexpr std::size_t kKeysOfRun = 990;

  struct Target {
    std::string prefix;
    std::size_t position;
  };

  void AddRuns(std::size_t first, std::size_t last, std::size_t length) {
    for (; first < last; first += length) {
      const std::size_t end = std::min(last, first + length);
      window_.Add(first, [this, first, end] {
        if (end - first == 1) {
          ListRest(first);
        } else {
          ListRun(first, end);
        }
      });
    }
  }

  // Lists one directory to its end, starting after the files already found in it.
  void ListRest(std::size_t target) {
    std::vector<FileInfo>& files = files_[targets_[target].position];
    ListPage rest = ListAll(storage_, {.prefix = targets_[target].prefix,
                                       .recursive = true,
                                       .skip_hidden = true,
                                       .start_after = files.empty() ? "" : files.back().path});
    std::ranges::move(rest.files, std::back_inserter(files));
  }

  // For a store that cannot start a listing in the middle: lists all that lies between the directories too.
  // False, with nothing found, if that takes longer than to list each by itself.
  bool ListTogether(std::size_t first, std::size_t last) {
    const std::string& low = targets_[first].prefix;
    ListRequest request{.prefix = {low.begin(), std::ranges::mismatch(low, targets_[last - 1].prefix).in1},
                        .recursive = true};
    std::vector<FileInfo> all;
    // A full page takes about as long as two rounds of small ones.
    for (std::size_t pages = (last - first) / (2 * width_) + 1; pages > 0; --pages) {
      ListPage page = storage_.List(request);
      std::ranges::move(page.files, std::back_inserter(all));
      request.page = std::move(page.next_page);
      if (request.page.empty()) break;
    }
    if (!request.page.empty()) return false;
    std::ranges::sort(all, {}, &FileInfo::path);
    for (const Target& target : std::span(targets_).subspan(first, last - first)) {
      for (auto file = std::ranges::lower_bound(all, target.prefix, {}, &FileInfo::path);
           file != all.end() && file->path.starts_with(target.prefix); ++file)
        files_[target.position].push_back(*file);
    }
    return true;
  }

  void ListRun(std::size_t first, std::size_t last) {
    const std::string& low = targets_[first].prefix;
    const std::string shared(low.begin(), std::ranges::mismatch(low, targets_[last - 1].prefix).in1);
    ListPage page = storage_.List({.prefix = shared.substr(0, shared.rfind('/') + 1),
                                   .recursive = true,
                                   .start_after = low.substr(0, low.size() - 1)});

    // Hand each file to its directory, and skip the files that lie between the wanted directories.
    std::size_t next = first;
    for (FileInfo& file : page.files) {
      while (next < last && targets_[next].prefix < file.path &&
             !file.path.starts_with(targets_[next].prefix))
        ++next;
      if (next == last) return;
      if (file.path.starts_with(targets_[next].prefix))
        files_[targets_[next].position].push_back(std::move(file));
    }
    if (page.next_page.empty()) return;

    // The page may have ended inside a directory, so the rest of that directory is listed by itself.
    const std::size_t covered = next - first;
    AddRuns(next, next + 1, 1);
    AddRuns(next + 1, last, std::max<std::size_t>(1, covered - covered / 16));
  }

  Storage& storage_;
  std::vector<Target> targets_;
  std::vector<std::vector<FileInfo>> files_;
  std::size_t width_;
  TaskWindow window_;
};

bool Matches(std::span<const std::string_view> pattern, std::span<const std::string_view> path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] == "**")
    return pattern.size() == 1 || Matches(pattern.subspan(1), path) || Matches(pattern, path.subspan(1));
  return fnmatch(std::string(pattern[0]).c_str(), std::string(path[0]).c_str(), 0) == 0 &&
         Matches(pattern.subspan(1), path.subspan(1));
}

// Enters only directories that can match. `**` follows no symbolic link, since links can form a cycle.
void GlobOnDisk(Storage& storage, const std::string& directory, std::span<const std::string_view> pattern,
                std::map<std::string, FileInfo>& found) {
  const bool is_any_depth = pattern[0] == "**";
  const std::string_view start = pattern[0].substr(0, pattern[0].find_first_of("*?[\\"));
  ListPage page = storage.List({.prefix = directory + "/" + std::string(start)});
  const auto matches = [&](std::string_view path) {
    return Matches(pattern.first(1), std::array{FileNameOf(path)});
  };
  for (FileInfo& file : page.files) {
    if (pattern.size() == 1 && matches(file.path)) found.emplace(file.path, file);
  }
  if (is_any_depth && pattern.size() > 1) GlobOnDisk(storage, directory, pattern.subspan(1), found);
  for (const std::string& child : page.directories) {
    if (std::error_code gone; is_any_depth && !std::filesystem::is_symlink(child, gone))
      GlobOnDisk(storage, child, pattern, found);
    if (!is_any_depth && pattern.size() > 1 && matches(child))
      GlobOnDisk(storage, child, pattern.subspan(1), found);
  }
}

}  // namespace

ListPage ListAll(Storage& storage, ListRequest request) {
  ListPage all;
  do {
    ListPage page = storage.List(request);
    std::ranges::move(page.files, std::back_inserter(all.files));
    std::ranges::move(page.directories, std::back_inserter(all.directories));
    request.page = std::move(page.next_page);
  } while (!request.page.empty());
  if (!AbilitiesOf(request.prefix).lists_in_order) {
    std::ranges::sort(all.files, {}, &FileInfo::path);
    std::ranges::sort(all.directories);
    all.directories.erase(std::ranges::unique(all.directories).begin(), all.directories.end());
  }
  return all;
}

std::vector<std::vector<FileInfo>> ListTrees(Storage& storage, const std::vector<std::string>& directories,
                                             const Context& context, std::size_t width,
                                             std::size_t usual_files) {
  return TreeLister(storage, directories, context, width).List(usual_files);
}

void DeleteFiles(Storage& storage, const std::vector<std::string>& paths, const Context& context,
                 std::size_t width, const std::function<void()>& before_request) {
  struct Request {
    BatchDeleter* deleter;  // Null for a single delete.
    std::span<const std::string> paths;
  };

  // Group consecutive paths of one bucket into batches.
  std::vector<Request> requests;
  for (std::size_t first = 0, last = 1; first < paths.size(); first = last++) {
    BatchDeleter* deleter = storage.batch_deleter(paths[first]);
    while (deleter != nullptr && last < std::min(paths.size(), first + deleter->max_batch()) &&
           StoreOf(paths[last]) == StoreOf(paths[first]) && storage.batch_deleter(paths[last]) == deleter)
      ++last;
    requests.push_back({deleter, std::span(paths).subspan(first, last - first)});
  }

  std::atomic<std::int64_t> done = 0;
  try {
    ForEach(context, width, requests.size(), [&](std::size_t i) {
      before_request();
      if (requests[i].deleter != nullptr) {
        requests[i].deleter->Delete(requests[i].paths);
      } else {
        storage.Delete(requests[i].paths[0]);
      }
      context.Progress("deleting files", done += std::ssize(requests[i].paths), std::ssize(paths));
    });
  } catch (const Error& error) {
    const auto lost_its_deleter = [&](const Request& request) {
      return request.deleter != storage.batch_deleter(request.paths[0]);
    };
    if (error.code() != ErrorCode::kUnsupported || std::ranges::none_of(requests, lost_its_deleter)) throw;
    // The store turned out to have no batch deletes. Start again, now with single deletes for it.
    DeleteFiles(storage, paths, context, width, before_request);
  }
}

void CopyFile(Storage& storage, const FileInfo& from, const std::string& to,
              const std::string& hidden_directory) {
  if (!storage.CopyInStore(from, to)) storage.Publish(StageCopy(storage, from, to, hidden_directory));
}

StagedFile StageCopy(Storage& storage, const FileInfo& from, const std::string& to,
                     const std::string& hidden_directory) {
  if (std::optional<StagedFile> copy = storage.StageCopyInStore(from, to)) return std::move(*copy);
  constexpr std::int64_t kPieceBytes = 8 << 20;
  const std::unique_ptr<StagedOutput> output = storage.Stage(to, hidden_directory);
  for (std::int64_t offset = 0; offset < from.size; offset += kPieceBytes)
    output->Write(std::string_view(*storage.Read(from, offset, std::min(kPieceBytes, from.size - offset))));
  return output->Finish();
}

bool HaveSameBytes(Storage& storage, const FileInfo& a, const FileInfo& b) {
  constexpr std::int64_t kPieceBytes = 8 << 20;
  for (std::int64_t offset = 0; offset < a.size && a.size == b.size; offset += kPieceBytes) {
    const std::int64_t length = std::min(kPieceBytes, a.size - offset);
    if (!storage.Read(a, offset, length)->Equals(*storage.Read(b, offset, length))) return false;
  }
  return a.size == b.size;
}

std::vector<FileInfo> Glob(Storage& storage, const std::string& pattern,
                           const std::function<void(const FileInfo&)>& on_listed) {
  if (std::optional<FileInfo> file = storage.Stat(pattern)) return {std::move(*file)};
  const std::size_t wildcard = pattern.find_first_of("*?[");
  if (wildcard == std::string::npos) return {};

  if (AbilitiesOf(pattern).has_directories) {
    const std::size_t slash = pattern.rfind('/', wildcard);
    std::map<std::string, FileInfo> found;
    GlobOnDisk(storage, pattern.substr(0, slash), Split(std::string_view(pattern).substr(slash + 1), '/'),
               found);
    return std::ranges::to<std::vector>(std::views::values(found));
  }

  // On an object store, list every key that starts with the text before the first wildcard, then filter.
  const bool descends = pattern.find('/', wildcard) != std::string::npos || pattern.contains("**");
  std::vector<FileInfo> files =
      ListAll(storage, {.prefix = pattern.substr(0, wildcard), .recursive = descends}).files;
  if (on_listed) std::ranges::for_each(files, on_listed);
  const std::vector<std::string_view> parts = Split(pattern, '/');
  std::erase_if(files, [&](const FileInfo& file) {
    return file.path.ends_with('/') || !Matches(parts, Split(file.path, '/'));
  });
  return files;
}

}  // namespace lochan

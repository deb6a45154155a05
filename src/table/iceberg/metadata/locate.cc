#include "table/iceberg/metadata/locate.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "format/decompress.h"
#include "format/file_format.h"
#include "options/option_list.h"
#include "storage/bulk.h"
#include "storage/stores.h"

namespace lochan::iceberg {
namespace {

constexpr std::size_t kMaxMetadata = std::size_t{1} << 30;

// The name without its suffix, if it is a metadata file's: v3, or 00003-<uuid>.
std::optional<std::string_view> StemOf(std::string_view name) {
  for (const std::string_view suffix : {".gz.metadata.json", ".metadata.json.gz", ".metadata.json"}) {
    if (name.ends_with(suffix) && !IsHiddenName(name)) return name.substr(0, name.size() - suffix.size());
  }
  return std::nullopt;
}

std::optional<std::int64_t> NumberOf(std::string_view stem) {
  if (stem.starts_with('v')) return ParseNumber<std::int64_t>(stem.substr(1));
  // A name that is only a UUID can start with digits too.
  return stem.size() == 36 ? std::nullopt : ParseNumber<std::int64_t>(stem.substr(0, stem.find('-')));
}

[[noreturn]] void Ambiguous(const std::string& location, const std::vector<std::string>& candidates) {
  Fail(ErrorCode::kInvalidArgument,
       "The newest metadata file of {} is ambiguous: {}. Give the one that the table's catalog names.",
       location, JoinSome(candidates, 3));
}

// Refuses a hint that a catalog has outdated. A catalog that takes a table over leaves the hint file behind,
// and numbers its own metadata files from 00000.
void CheckHintIsCurrent(Storage& storage, const std::string& location, const std::string& hinted) {
  const std::string_view stem = StemOf(FileNameOf(hinted)).value_or("");
  const bool numbered_by_hint = stem.starts_with('v');
  const std::optional<std::int64_t> number = numbered_by_hint ? -1 : NumberOf(stem);
  if (!number) return;
  for (const FileInfo& file :
       ListAll(storage, {.prefix = Format("{}/{}", ParentOf(hinted), numbered_by_hint ? "0" : "")}).files) {
    const std::optional<std::string_view> other = StemOf(FileNameOf(file.path));
    if (other && NumberOf(*other) > number) Ambiguous(location, {hinted, file.path});
  }
}

std::optional<std::string> FindNamed(Storage& storage, const std::string& directory,
                                     const std::string& stem) {
  for (const FileInfo& file : ListAll(storage, {.prefix = JoinPath(directory, stem + ".")}).files) {
    if (StemOf(FileNameOf(file.path)) == stem) return file.path;
  }
  return std::nullopt;
}

// The metadata file that the version hint leads to; nothing if there is no usable hint. The hint is written
// after its commit, so this also looks for later versions.
std::optional<std::string> FollowHint(Storage& storage, const std::string& directory) {
  const std::optional<std::string> text = storage.ReadAll(JoinPath(directory, "version-hint.text"));
  if (!text || Trim(*text).empty()) return std::nullopt;
  const std::string hint(StemOf(FileNameOf(Trim(*text))).value_or(FileNameOf(Trim(*text))));
  std::optional<std::string> path = FindNamed(storage, directory, "v" + hint);
  std::optional<std::int64_t> number = ParseNumber<std::int32_t>(hint);
  while (path && number) {
    std::optional<std::string> next = FindNamed(storage, directory, Format("v{}", ++*number));
    if (!next) break;
    path = std::move(next);
  }
  if (!path) path = FindNamed(storage, directory, hint);
  if (path || !number) return path;
  const std::int64_t hinted = ParseNumber<std::int32_t>(hint).value_or(0);
  // The hinted file is missing. Old versions get deleted, so if a newer file exists, the hint is merely
  // stale.
  for (const FileInfo& file : ListAll(storage, {.prefix = directory + "/"}).files) {
    if (StemOf(FileNameOf(file.path)).and_then(NumberOf).value_or(-1) >= hinted) return std::nullopt;
  }
  Fail(ErrorCode::kCorrupt,
       "The version hint in {} says {}, but that metadata file is missing. Restore it; or, for an older "
       "state, give that state's file.",
       directory, hinted);
}

bool AreOfTwoTables(Storage& storage, const std::string& oldest, const std::string& newest) {
  // Early versions have no UUID.
  const std::string uuid = ReadMetadata(storage, oldest).uuid;
  return uuid != "null" && uuid != ReadMetadata(storage, newest).uuid;
}

std::string FindNewest(Storage& storage, const std::string& location, const std::string& directory) {
  std::map<std::int64_t, std::vector<std::string>> by_number;
  std::set<bool> styles;
  for (const FileInfo& file : ListAll(storage, {.prefix = directory + "/"}).files) {
    const std::optional<std::string_view> stem = StemOf(FileNameOf(file.path));
    if (!stem) continue;
    by_number[NumberOf(*stem).value_or(-1)].push_back(file.path);
    if (NumberOf(*stem)) styles.insert(stem->starts_with('v'));
  }
  if (by_number.empty()) {
    Fail(ErrorCode::kNotFound,
         "{} is not an Iceberg table: there is no metadata file in {}. Give a table's directory or metadata "
         "file.",
         location, directory);
  }
  std::vector<std::string> candidates = by_number.rbegin()->second;
  // A new table may have been created in an old table's directory. Then the highest number may be the old
  // table's.
  for (const std::string& first : by_number.begin()->second) {
    if (candidates.size() == 1 && first != candidates[0] &&
        (styles.size() > 1 || AreOfTwoTables(storage, first, candidates[0])))
      candidates.push_back(first);
  }
  if (candidates.size() > 1) Ambiguous(location, candidates);
  return candidates[0];
}

// Where a recorded path leads. Writers spell one place in several ways: s3 and s3a, abfss and wasbs, file:/
// and FILE:///, with and without an HDFS host.
struct Place {
  explicit Place(std::string_view uri) {
    if (uri.starts_with("./")) uri.remove_prefix(2);
    const std::string scheme = Lower(uri.substr(0, uri.starts_with('/') ? 0 : uri.find(":/")));
    const StoreType* type = StoreOf(uri).empty() ? nullptr : FindStoreType(scheme);
    is_on_hdfs = scheme == "hdfs";
    if (scheme == "file" || is_on_hdfs) {
      const std::string_view host = is_on_hdfs                 ? StoreOf(uri)
                                    : uri.substr(5, 2) == "//" ? uri.substr(0, 7)
                                                               : "";
      path = uri.substr(host.empty() ? 5 : host.size());
    } else if (type != nullptr && type->canonical != nullptr) {
      const std::string whole = type->canonical(uri.substr(scheme.size() + 3));
      store = StoreOf(whole);
      path = whole.substr(store.size());
    } else {
      store = type != nullptr ? Format("{}://{}", type->scheme, FileNameOf(StoreOf(uri)))
                              : std::string(StoreOf(uri));
      path = uri.substr(StoreOf(uri).size());
    }
    while (path.ends_with('/')) path.pop_back();
  }

  bool operator==(const Place&) const = default;

  std::string store;  // Empty on disk and on HDFS.
  std::string path;
  bool is_on_hdfs = false;
};

}  // namespace

bool IsMetadataFile(std::string_view path) { return StemOf(FileNameOf(path)).has_value(); }

std::optional<std::int64_t> NumberOfMetadataFile(std::string_view path) {
  return StemOf(FileNameOf(path)).and_then(NumberOf);
}

std::string UnpackedMetadata(std::string bytes) {
  return bytes.starts_with("\x1F\x8B") ? Decompress(Packing::kGzip, bytes, kMaxMetadata) : std::move(bytes);
}

Metadata ReadMetadata(Storage& storage, const std::string& path) {
  std::string bytes = ReadRequired(storage, path);
  try {
    return Metadata::Parse(UnpackedMetadata(std::move(bytes)));
  } catch (const std::exception&) {
    throw IcebergReadError(path);
  }
}

std::string ReadRequired(Storage& storage, const std::string& path) {
  std::optional<std::string> bytes = storage.ReadAll(path);
  if (!bytes)
    Fail(ErrorCode::kNotFound,
         "Cannot read {}: it does not exist. Check the path; if a snapshot names it, that may have expired.",
         path);
  return std::move(*bytes);
}

Error IcebergReadError(std::string_view path) {
  return ReadError(path, "Restore the file, or read an earlier snapshot.");
}

LocatedTable::LocatedTable(Storage& storage, const std::string& location, bool guess) {
  const bool is_file = location.ends_with(".json") || location.ends_with(".json.gz");
  std::string path = is_file ? NormalizeLocation(location) : location;
  if (!is_file) {
    const std::string directory =
        FileNameOf(location) == "metadata" ? location : JoinPath(location, "metadata");
    const std::optional<std::string> hinted = FollowHint(storage, directory);
    if (hinted) CheckHintIsCurrent(storage, location, *hinted);
    path = hinted ? *hinted : FindNewest(storage, location, directory);
    // To create `vN.metadata.json` is to commit. A file of another name is written before its commit.
    if (!hinted && !guess && !FileNameOf(path).starts_with('v')) {
      Fail(ErrorCode::kInvalidArgument,
           "{} has no version hint, so only its catalog knows its current state. Its newest metadata file is "
           "{}, whose commit may have failed. Give the file that the catalog names; or accept the newest "
           "with iceberg_scan(..., guess_version => true), or with the option '{}' = 'true'.",
           location, path, option::kGuessVersion.key);
    }
  }

  file_ = is_file ? location : path;
  metadata_ = ReadMetadata(storage, path);
  FindRoot(path);
}

LocatedTable::LocatedTable(Metadata metadata, std::string file)
    : file_(std::move(file)), metadata_(std::move(metadata)) {
  FindRoot(file_.empty() ? "" : NormalizeLocation(file_));
}

void LocatedTable::FindRoot(const std::string& path) {
  root_ = ParentOf(ParentOf(path));
  // A metadata file that is stored outside its table's directory does not show where the table is, so the
  // recorded location is trusted.
  if (FileNameOf(ParentOf(path)) != "metadata" ||
      Place(ParentOf(path)) == Place(metadata_.metadata_directory)) {
    root_ = NormalizeLocation(metadata_.location);
  } else {
    // On disk, the recorded location may lead here through a link.
    const Place home(metadata_.location);
    const bool is_on_disk = home.store.empty() && !home.is_on_hdfs && home.path.starts_with('/');
    moved_ = Place(root_) != home && (!is_on_disk || NormalizeLocation(home.path) != root_);
  }
}

std::string LocatedTable::Record(std::string_view path) const {
  if (!IsWithin(path, root_)) return UriOf(path);
  std::string_view location = metadata_.location;
  while (location.ends_with('/')) location.remove_suffix(1);
  return Format("{}{}", location, path.substr(root_.size()));
}

std::string LocatedTable::Resolve(std::string_view recorded) const {
  const Place place(recorded);
  const Place home(metadata_.location);
  if (place.store == home.store && IsWithin(place.path, home.path)) {
    std::string_view relative = std::string_view(place.path).substr(home.path.size());
    while (relative.starts_with('/')) relative.remove_prefix(1);
    return JoinPath(root_, relative);
  }
  if (moved_ && place.store != StoreOf(root_)) {
    Fail(ErrorCode::kUnsupported,
         "The table in {} was copied from {}, but {} lies outside that and on another store. Read the table "
         "where it was written.",
         root_, metadata_.location, recorded);
  }
  return NormalizeLocation(recorded);
}

}  // namespace lochan::iceberg

#include "table/paimon/metadata/history.h"

#include <algorithm>

#include "base/clock.h"
#include "base/encoding/json.h"
#include "base/format.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/file_format.h"
#include "storage/bulk.h"
#include "storage/stores.h"

namespace lochan::paimon {
namespace {

constexpr int kSchemaVersion = 3;

void CheckFileName(std::string_view what, std::string_view name) {
  if (Trim(name).empty() || name.size() > 200 ||
      std::ranges::any_of(name, [](unsigned char c) { return c == '/' || c == '\\' || c < ' '; })) {
    Fail(ErrorCode::kInvalidArgument, "{} cannot name a {}. Use at most 200 bytes, without slashes.",
         Excerpt(name), what);
  }
}

TableSchema ParseSchema(std::string_view text) {
  const nlohmann::json node = ParseJson(text);
  const int version = node.value("version", 1);
  if (version > kSchemaVersion) {
    Fail(ErrorCode::kUnsupported, "it has format version {}, and this lochan reads up to {}. Upgrade lochan.",
         version, kSchemaVersion);
  }
  TableSchema schema = TableSchema::FromJson(node);
  // Older schema versions had other defaults.
  Options::Map options = schema.options.values();
  if (version <= 1) options.emplace("bucket", "1");
  if (version <= 2) options.emplace("file.format", "orc");
  schema.options = Options(std::move(options));
  return schema;
}

}  // namespace

Error MetadataError(std::string_view path) { return ReadError(path, "Restore the file from a backup."); }

History::History(std::shared_ptr<Storage> storage, std::string location, std::string branch,
                 const Context& context, HeadSource head_source)
    : storage_(std::move(storage)),
      location_(std::move(location)),
      branch_(branch == "main" ? "" : std::move(branch)),
      root_(branch_.empty() ? location_ : JoinPath(location_, "branch/branch-" + branch_)),
      context_(context),
      head_source_(std::move(head_source)) {
  if (!branch_.empty()) CheckFileName("branch", branch_);
}

std::shared_ptr<History> History::OfBranch(std::string branch) const {
  return std::make_shared<History>(storage_, location_, std::move(branch), context_, head_source_);
}

std::vector<std::string> History::Branches() const {
  const std::string prefix = JoinPath(location_, "branch/branch-");
  std::vector<std::string> names;
  for (const std::string& path : ListAll(*storage_, {.prefix = prefix}).directories)
    names.push_back(path.substr(prefix.size()));
  return names;
}

std::string History::SchemaPath(std::int64_t id) const { return Format("{}/schema/schema-{}", root_, id); }

std::string History::SnapshotPath(std::int64_t id) const {
  return Format("{}/snapshot/snapshot-{}", root_, id);
}

std::string History::TagPath(std::string_view name) const {
  CheckFileName("tag", name);
  return Format("{}/tag/tag-{}", root_, name);
}

std::vector<std::string> History::NamesIn(std::string_view directory, std::string_view start) const {
  const std::string prefix = Format("{}/{}/{}", root_, directory, start);
  std::vector<std::string> names;
  for (const FileInfo& file : ListAll(*storage_, {.prefix = prefix}).files)
    names.push_back(file.path.substr(prefix.size()));
  return names;
}

std::vector<std::int64_t> History::IdsIn(std::string_view directory) const {
  std::vector<std::int64_t> ids;
  for (const std::string& name : NamesIn(directory, Format("{}-", directory))) {
    if (const std::optional<std::int64_t> id = ParseNumber<std::int64_t>(name)) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

std::optional<std::int64_t> History::NewestSchemaId() const {
  const std::vector<std::int64_t> ids = IdsIn("schema");
  return ids.empty() ? std::nullopt : std::optional(ids.back());
}

const StoredSchema& History::Schema(std::int64_t id) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = schemas_.find(id); found != schemas_.end()) return found->second;
  const std::optional<std::string> text = storage_->ReadAll(SchemaPath(id));
  if (!text) {
    Fail(
        ErrorCode::kCorrupt,
        "{} is missing. Another job may have just dropped the table; if not, restore the file from a backup.",
        SchemaPath(id));
  }
  try {
    return schemas_.emplace(id, StoredSchema{id, ParseSchema(*text), *text}).first->second;
  } catch (const std::exception&) {
    throw MetadataError(SchemaPath(id));
  }
}

void History::Assume(const StoredSchema& schema) { schemas_.emplace(schema.id, schema); }

bool History::CreateSchema(std::int64_t id, const TableSchema& schema) const {
  nlohmann::json node = schema.ToJson();
  node["id"] = id;
  node["timeMillis"] = NowMillis();
  return storage_->Create(SchemaPath(id), node.dump(2));
}

std::optional<Snapshot> History::ReadSnapshot(const std::string& path) const {
  std::optional<std::string> text = storage_->ReadAll(path);
  try {
    return std::move(text).transform(Snapshot::Parse);
  } catch (const std::exception&) {
    throw MetadataError(path);
  }
}

std::optional<Snapshot> History::Find(std::int64_t id) const {
  std::optional<Snapshot> snapshot = ReadSnapshot(SnapshotPath(id));
  if (snapshot && snapshot->id != id)
    Fail(ErrorCode::kCorrupt, "{} holds snapshot {}. Restore it from a backup.", SnapshotPath(id),
         snapshot->id);
  return snapshot;
}

std::optional<std::int64_t> History::ReadHint(std::string_view name) const {
  const std::string text = storage_->ReadAll(Format("{}/snapshot/{}", root_, name)).value_or("");
  const std::optional<std::int64_t> id = ParseNumber<std::int64_t>(Trim(text));
  return id > 0 && id < INT64_MAX / 2 ? id : std::nullopt;
}

bool History::IsBelowEarliest(std::int64_t id) const { return OldestKept() > id; }

// The newest or oldest snapshot in a listing. It may expire before it is read, so this retries.
std::optional<Snapshot> History::FirstListed(bool newest) const {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::vector<std::int64_t> ids = IdsIn("snapshot");
    if (ids.empty()) return std::nullopt;
    if (std::optional<Snapshot> snapshot = Find(newest ? ids.back() : ids.front())) return snapshot;
  }
  Fail(ErrorCode::kIo, "The snapshots of {} are listed, but cannot be read. Try again.", root_);
}

// Steps forward from the LATEST hint, and lists the directory if that fails. Snapshots expire oldest first,
// so a snapshot that still exists after its successor was found missing is the latest.
std::optional<Snapshot> History::LatestFile() const {
  constexpr int kMostSteps = 16;
  const std::optional<std::int64_t> hint = ReadHint("LATEST");
  for (int step = 0; hint && step < kMostSteps; ++step) {
    if (storage_->Stat(SnapshotPath(*hint + step + 1))) continue;
    if (std::optional<Snapshot> snapshot = Find(*hint + step); snapshot && !IsBelowEarliest(snapshot->id))
      return snapshot;
    break;
  }
  std::optional<Snapshot> listed = FirstListed(true);
  // A hint above the newest snapshot means that a snapshot is lost, since the hint is written after its
  // snapshot. Another engine's rollback moves the hint back before it deletes snapshots, so the hint is read
  // again to rule that out.
  if (const std::int64_t newest = listed ? listed->id : 0; hint > newest && ReadHint("LATEST") == hint) {
    Fail(ErrorCode::kCorrupt,
         "{} had a snapshot {}, which is missing. Restore it from a backup; or, to go on without it, delete "
         "snapshot/LATEST.",
         root_, *hint);
  }
  return listed;
}

std::optional<Snapshot> History::Earliest() const {
  const std::optional<std::int64_t> hint = ReadHint("EARLIEST");
  std::optional<Snapshot> snapshot = hint ? Find(*hint) : std::nullopt;
  return snapshot ? snapshot : FirstListed(false);
}

std::vector<Snapshot> History::Range(std::int64_t first, std::int64_t last) const {
  std::vector<std::optional<Snapshot>> found(std::max<std::int64_t>(0, last - first + 1));
  ForEach(context_, RequestWidth(root_), found.size(),
          [&](std::size_t i) { found[i] = Find(first + static_cast<std::int64_t>(i)); });
  std::vector<Snapshot> snapshots;
  for (std::optional<Snapshot>& snapshot : found) {
    if (snapshot) snapshots.push_back(std::move(*snapshot));
  }
  return snapshots;
}

Snapshot History::Require(std::int64_t id) const {
  std::optional<Snapshot> snapshot = Find(id);
  const std::optional<Snapshot> earliest = Earliest();
  if (!earliest) Fail(ErrorCode::kNotFound, "{} has no snapshot yet. Write to it first.", root_);
  if (snapshot && id >= earliest->id) return std::move(*snapshot);
  Fail(ErrorCode::kNotFound, "Snapshot {} of {} {}. Choose a snapshot from {} to {}, or a tag.", id, root_,
       id > 0 && id < earliest->id ? "has expired" : "does not exist", earliest->id, Latest().value().id);
}

std::optional<Snapshot> History::AsOf(std::int64_t millis) const {
  std::optional<Snapshot> found = Earliest();
  if (!found || found->time_millis > millis) return std::nullopt;
  for (std::int64_t last = Latest().value().id; found->id < last;) {
    Snapshot middle = Require(last - (last - found->id) / 2);
    if (middle.time_millis > millis) {
      last = middle.id - 1;
    } else {
      found = std::move(middle);
    }
  }
  return found;
}

std::optional<std::string> History::IdentityOfVersion(std::int64_t id) const {
  return Find(id).transform([](const Snapshot& snapshot) { return snapshot.delta.name; });
}

bool History::WithdrawIfIdExpired(const Snapshot& created) const {
  return lochan::WithdrawIfIdExpired(*this, created.id, created.delta.name, root_);
}

void History::HintLatest(std::int64_t id) const {
  storage_->WriteHint(root_ + "/snapshot/LATEST", std::to_string(id));
}

void History::HintEarliest(std::int64_t id) const {
  storage_->Write(root_ + "/snapshot/EARLIEST", std::to_string(id));
}

std::optional<Snapshot> History::FindTag(std::string_view name) const { return ReadSnapshot(TagPath(name)); }

std::vector<std::string> History::TagNames(std::string_view start) const {
  std::vector<std::string> names = NamesIn("tag", Format("tag-{}", start));
  for (std::string& name : names) name.insert(0, start);
  return names;
}

std::map<std::string, Snapshot> History::Tags() const {
  const std::vector<std::string> names = TagNames();
  std::vector<std::optional<Snapshot>> found(names.size());
  ForEach(context_, RequestWidth(root_), names.size(), [&](std::size_t i) { found[i] = FindTag(names[i]); });
  std::map<std::string, Snapshot> tags;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (found[i]) tags.emplace(names[i], std::move(*found[i]));
  }
  return tags;
}

std::vector<Snapshot> History::Snapshots() const {
  const std::optional<Snapshot> first = Earliest();
  return first ? Range(first->id, Latest().value_or(*first).id) : std::vector<Snapshot>();
}

std::vector<Snapshot> History::Changelogs() const {
  std::vector<Snapshot> changelogs;
  for (const std::int64_t id : IdsIn("changelog")) {
    if (std::optional<Snapshot> found = ReadSnapshot(Format("{}/changelog/changelog-{}", root_, id)))
      changelogs.push_back(std::move(*found));
  }
  return changelogs;
}

std::optional<std::int64_t> History::FirstUnconsumed() const {
  std::optional<std::int64_t> first;
  for (const std::string& name : NamesIn("consumer", "consumer-")) {
    const std::string path = Format("{}/consumer/consumer-{}", root_, name);
    const std::optional<std::string> text = storage_->ReadAll(path);
    try {
      if (text)
        first = std::min(first.value_or(INT64_MAX), ParseJson(*text).at("nextSnapshot").get<std::int64_t>());
    } catch (const std::exception&) {
      throw MetadataError(path);
    }
  }
  return first;
}

}  // namespace lochan::paimon

#include "table/paimon/metadata/manifest_store.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/avro/avro_format.h"
#include "format/orc/orc_format.h"
#include "storage/stores.h"

namespace lochan::paimon {
namespace {

// Old tables' ORC manifests have the same columns as Avro manifests. They are converted, so that one decoder
// serves both.
std::string OrcAsAvro(InputFile file, const std::vector<Field>& fields) {
  const auto request = std::make_shared<ReadRequest>(fields, std::vector<int>(fields.size()));
  std::ranges::iota(request->projection, 0);
  const std::unique_ptr<FileReader> reader = OrcFormat({}).OpenReader(std::move(file), request, {});
  avro::Encoder out(avro::SchemaOf(fields), avro::Encoder::Compression::kNone);
  for (std::size_t piece = 0; piece < reader->PieceSizes().size(); ++piece) {
    const std::unique_ptr<RowSource> rows = reader->Load(piece);
    while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) EncodeRows(*batch, fields, out);
  }
  return out.Take();
}

// All tables share a few Avro schemas, and parsing one takes longer than decoding a small manifest.
avro::SchemaCache& Schemas() {
  static avro::SchemaCache schemas;
  return schemas;
}

}  // namespace

std::string ManifestStore::PathOf(std::string_view name) const {
  if (name.empty() || name.contains('/'))
    Fail(ErrorCode::kCorrupt, "A snapshot names the manifest {}, which is not in {}.", Excerpt(name),
         directory_);
  return JoinPath(directory_, name);
}

template <typename Decode>
auto ManifestStore::Load(const Snapshot::List& file, const std::vector<Field>& fields,
                         const Decode& decode) const {
  const std::string path = PathOf(file.name);
  std::optional<std::string> bytes = storage_->ReadAll(path);
  if (!bytes) {
    Fail(ErrorCode::kNotFound,
         "Cannot read {}: the table names it, but it does not exist. If its snapshot expired meanwhile, run "
         "the statement again.",
         path);
  }
  try {
    // An Avro file that is cut between two blocks is still well formed.
    if (file.size && file.size != std::ssize(*bytes))
      Fail(ErrorCode::kCorrupt, "it has {} bytes, but its snapshot says {}", bytes->size(), *file.size);
    if (bytes->starts_with("ORC")) bytes = OrcAsAvro({storage_, {path, std::ssize(*bytes)}}, fields);
    return decode(avro::File(*bytes, Schemas()));
  } catch (const std::exception&) {
    throw MetadataError(path);
  }
}

template <typename T, typename Decode>
const std::vector<T>& ManifestStore::Cached(std::map<std::string, std::vector<T>>& cache,
                                            const Snapshot::List& file, const std::vector<Field>& fields,
                                            const Decode& decode) const {
  const std::string& name = file.name;
  std::unique_lock lock(mutex_);
  if (const auto found = cache.find(name); found != cache.end()) return found->second;
  lock.unlock();
  std::vector<T> records = Load(file, fields, decode);
  lock.lock();
  return cache.emplace(name, std::move(records)).first->second;
}

const std::vector<Manifest>& ManifestStore::List(const Snapshot::List& list) const {
  return Cached(lists_, list, ManifestFields(), DecodeManifests);
}

std::vector<Manifest> ManifestStore::Of(const Snapshot& snapshot) const {
  const std::array lists = {snapshot.base, snapshot.delta};
  if (AbilitiesOf(directory_).is_remote) ForEach(context_, 2, 2, [&](std::size_t i) { List(lists[i]); });
  std::vector<Manifest> manifests;
  for (const Snapshot::List& list : lists) std::ranges::copy(List(list), std::back_inserter(manifests));
  return manifests;
}

const std::vector<IndexFile>& ManifestStore::IndexFiles(const std::optional<Snapshot>& snapshot) const {
  static const std::vector<IndexFile> kNone;
  if (!snapshot || snapshot->index_manifest.empty()) return kNone;
  return Cached(indexes_, {snapshot->index_manifest}, IndexFileFields(), [](const avro::File& manifest) {
    std::vector<IndexFile> files = DecodeIndexFiles(manifest);
    std::erase_if(files, [](const IndexFile& file) { return file.deletes; });
    return files;
  });
}

Entries ManifestStore::Read(std::span<const Manifest> manifests) const {
  const auto read = [&](std::size_t i) -> const std::vector<Entry>& {
    return Cached(manifests_, {manifests[i].name}, EntryFields(), DecodeEntries);
  };
  // Reading a few small local files takes less time than waking threads.
  constexpr std::int64_t kWorthThreads = 256 << 10;
  std::int64_t bytes = 0;
  for (const Manifest& manifest : manifests)
    bytes += std::clamp<std::int64_t>(manifest.size, 0, kWorthThreads);
  if (AbilitiesOf(directory_).is_remote || bytes > kWorthThreads)
    ForEach(context_, RequestWidth(directory_), manifests.size(), read, "reading manifests");
  Entries entries;
  for (std::size_t i = 0; i < manifests.size(); ++i) {
    const std::vector<Entry>& found = read(i);
    // An Avro file that is cut between two blocks is still well formed.
    if (std::ssize(found) - manifests[i].deleted_files < manifests[i].added_files) {
      Fail(ErrorCode::kCorrupt, "{} has fewer entries than its list says. Restore it from a backup.",
           PathOf(manifests[i].name));
    }
    for (const Entry& entry : found) entries.push_back(&entry);
  }
  return entries;
}

Entries ManifestStore::Net(std::span<const Manifest> manifests) const {
  Entries entries = Read(manifests);
  std::unordered_map<std::string, std::size_t> positions(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto [other, is_new] = positions.emplace(entries[i]->Identity(), i);
    if (is_new) continue;
    if (entries[other->second]->deletes == entries[i]->deletes) {
      Fail(ErrorCode::kCorrupt, "The manifests in {} {} the file {} twice. Roll the table back.", directory_,
           entries[i]->deletes ? "delete" : "add", entries[i]->name);
    }
    entries[other->second] = entries[i] = nullptr;
    positions.erase(other);
  }
  std::erase(entries, nullptr);
  return entries;
}

Entries ManifestStore::Live(const Snapshot& snapshot,
                            const std::function<bool(const Manifest&)>& wanted) const {
  std::vector<Manifest> manifests = Of(snapshot);
  const bool is_whole = !wanted || std::erase_if(manifests, std::not_fn(wanted)) == 0;
  Entries entries = Net(manifests);
  std::erase_if(entries, [](const Entry* entry) { return entry->deletes; });
  // Old snapshots do not record their lists' sizes, so a truncated list can be noticed only if it is empty.
  if (is_whole && !snapshot.delta.size && List(snapshot.delta).empty() && snapshot.delta_rows > 0)
    Fail(ErrorCode::kCorrupt, "{} is empty, but its snapshot adds rows. Restore it from a backup.",
         PathOf(snapshot.delta.name));
  return entries;
}

}  // namespace lochan::paimon

#include "table/paimon/metadata/manifest_writer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/tasks/task_window.h"
#include "options/paimon_options.h"
#include "storage/stores.h"
#include "table/paimon/metadata/stats.h"
#include "table/paimon/write/data_files.h"

namespace lochan::paimon {
namespace {

void Widen(std::optional<std::int64_t>& min, std::optional<std::int64_t>& max, std::int64_t value) {
  min = std::min(min.value_or(value), value);
  max = std::max(max.value_or(value), value);
}

Manifest Describe(std::span<const Entry* const> entries, const Layout& layout) {
  Manifest manifest;
  std::vector<ColumnStats> partitions(layout.partition_fields.size());
  for (const Entry* entry : entries) {
    if (entry->deletes) {
      ++manifest.deleted_files;
    } else {
      ++manifest.added_files;
    }
    manifest.schema_id = std::max(manifest.schema_id, entry->schema_id);
    Widen(manifest.min_bucket, manifest.max_bucket, entry->bucket.number);
    Widen(manifest.min_level, manifest.max_level, entry->level);
    auto stats = partitions.begin();
    for (const Value& value : layout.PartitionOf(entry->bucket)) (stats++)->Add(value);
  }
  manifest.partitions = EncodeStats(layout.partition_fields, partitions);
  return manifest;
}

}  // namespace

ManifestWriter::ManifestWriter(const PaimonTable& table, Job& job)
    : table_(table),
      job_(job),
      target_size_(table.options().Number(option::kManifestSize)),
      stem_(NewIdWithMarkOf(job.id())) {}

std::string ManifestWriter::NewName(std::string_view start) {
  job_.AwaitFirstHeartbeat();
  return written_.emplace_back(Format("{}-{}-{}", start, stem_, written_.size()));
}

std::vector<Manifest> ManifestWriter::Write(const Entries& entries) {
  static const std::string kSchema = avro::SchemaOf(EntryFields());
  std::vector<Manifest> manifests;
  for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
    avro::Encoder out(kSchema);
    do {
      Encode(*entries[end++], out);
    } while (end < entries.size() && std::cmp_less(out.size(), target_size_));
    const std::string bytes = out.Take();
    Manifest& manifest =
        manifests.emplace_back(Describe(std::span(entries).subspan(first, end - first), table_.layout()));
    manifest.name = NewName("manifest");
    manifest.size = std::ssize(bytes);
    table_.storage()->WriteNew(table_.manifests().PathOf(manifest.name), bytes);
  }
  return manifests;
}

std::string ManifestWriter::EncodeList(const std::vector<Manifest>& manifests, Snapshot::List& list) {
  static const std::string kSchema = avro::SchemaOf(ManifestFields());
  avro::Encoder out(kSchema);
  for (const Manifest& manifest : manifests) Encode(manifest, out);
  std::string bytes = out.Take();
  list = {NewName("manifest-list"), std::ssize(bytes)};
  lists_[list.name] = manifests;
  return bytes;
}

// On an object store both lists are written in parallel, so writing one early would only add a round trip.
void ManifestWriter::PrepareDelta(const std::vector<Manifest>& manifests) {
  if (!AbilitiesOf(table_.location()).has_directories) return;
  const std::string bytes = EncodeList(manifests, prepared_.emplace());
  table_.storage()->WriteNew(table_.manifests().PathOf(prepared_->name), bytes);
}

Snapshot::List ManifestWriter::WriteChangelogList(const std::vector<Entry>& files) {
  Snapshot::List list;
  const std::string bytes = EncodeList(Write(PointersTo(files)), list);
  table_.storage()->WriteNew(table_.manifests().PathOf(list.name), bytes);
  return list;
}

std::string ManifestWriter::WriteIndexManifest(const std::vector<IndexFile>& files) {
  static const std::string kSchema = avro::SchemaOf(IndexFileFields());
  avro::Encoder out(kSchema);
  for (const IndexFile& file : files) Encode(file, out);
  std::string name = NewName("index-manifest");
  table_.storage()->WriteNew(table_.manifests().PathOf(name), out.Take());
  return name;
}

void ManifestWriter::WriteLists(const std::vector<Manifest>& base, const std::vector<Manifest>& delta,
                                Snapshot& snapshot) {
  const std::string base_bytes = EncodeList(base, snapshot.base);
  const std::string base_path = table_.manifests().PathOf(snapshot.base.name);
  Storage& storage = *table_.storage();
  if (prepared_ && std::ranges::equal(lists_[prepared_->name], delta, {}, &Manifest::name, &Manifest::name)) {
    snapshot.delta = *prepared_;
    storage.WriteNew(base_path, base_bytes);
  } else {
    const std::string delta_bytes = EncodeList(delta, snapshot.delta);
    const std::string delta_path = table_.manifests().PathOf(snapshot.delta.name);
    ForEach(table_.context(), 2, 2, [&](std::size_t i) {
      if (i == 0) {
        storage.WriteNew(base_path, base_bytes);
      } else {
        storage.WriteNew(delta_path, delta_bytes);
      }
    });
  }
  storage.SyncDirectory(std::string(ParentOf(base_path)));
}

bool ManifestWriter::IsSettled(const Manifest& manifest) const {
  return manifest.deleted_files == 0 && manifest.size >= target_size_;
}

std::vector<Manifest> ManifestWriter::Merge(std::vector<Manifest> manifests) {
  if (!merged_from_) {
    std::int64_t unsettled = 0;
    for (const Manifest& manifest : manifests) unsettled += IsSettled(manifest) ? 0 : manifest.size;
    merged_into_ = unsettled >= table_.options().Number(option::kManifestFullMerge) ? MergeAll(manifests)
                                                                                    : MergeRuns(manifests);
    merged_from_ = manifests;
  }
  const auto [unmatched, rest] =
      std::ranges::mismatch(*merged_from_, manifests, {}, &Manifest::name, &Manifest::name);
  if (unmatched == merged_from_->end())
    manifests.insert(manifests.erase(manifests.begin(), rest), merged_into_.begin(), merged_into_.end());
  return manifests;
}

// Merges each run of consecutive manifests that together reach the target size. The manifests left at the end
// are merged too, if there are enough of them.
std::vector<Manifest> ManifestWriter::MergeRuns(const std::vector<Manifest>& manifests) {
  std::vector<Manifest> result;
  std::vector<Manifest> run;
  const auto end_run = [&](bool merge) {
    if (merge && run.size() > 1) run = Write(table_.manifests().Net(run));
    std::ranges::move(std::exchange(run, {}), std::back_inserter(result));
  };
  std::int64_t size = 0;
  for (const Manifest& manifest : manifests) {
    size = (run.empty() ? 0 : size) + manifest.size;
    run.push_back(manifest);
    if (size >= target_size_) end_run(true);
  }
  end_run(std::ssize(run) >= table_.options().Number(option::kManifestMergeCount));
  return result;
}

// Leading manifests are kept as they are, while they are large (or last), have no deletes, and all their
// files are live. The other live files are rewritten.
std::vector<Manifest> ManifestWriter::MergeAll(const std::vector<Manifest>& manifests) {
  Entries live = table_.manifests().Net(manifests);
  std::erase_if(live, [](const Entry* entry) { return entry->deletes; });
  std::vector<Manifest> result;
  auto rest = live.begin();
  for (const Manifest& manifest : manifests) {
    const bool is_last = &manifest == &manifests.back() && manifest.deleted_files == 0;
    if (!IsSettled(manifest) && !is_last) break;
    const Entries own = table_.manifests().Read({&manifest, 1});
    const auto [lost, next] = std::mismatch(own.begin(), own.end(), rest, live.end());
    if (lost != own.end()) break;
    result.push_back(manifest);
    rest = next;
  }
  std::ranges::move(Write({rest, live.end()}), std::back_inserter(result));
  return result;
}

void ManifestWriter::DeleteAllBut(const Snapshot* published) {
  std::set<std::string> used;
  if (published != nullptr) {
    used.insert(published->index_manifest);
    for (const std::string& list : {published->base.name, published->delta.name, published->changelog.name}) {
      used.insert(list);
      for (const Manifest& manifest : lists_[list]) used.insert(manifest.name);
    }
  }
  std::vector<std::string> paths;
  for (const std::string& name : std::exchange(written_, {})) {
    if (!used.contains(name)) paths.push_back(table_.manifests().PathOf(name));
  }
  if (!DeleteUnused(table_, paths)) job_.KeepHeartbeat();
}

}  // namespace lochan::paimon

#include "table/iceberg/metadata/manifest_reader.h"

#include <algorithm>

#include "base/errors.h"
#include "base/process.h"
#include "base/tasks/task_window.h"
#include "storage/stores.h"

namespace lochan::iceberg {

void ManifestReader::WithAvro(const std::string& recorded,
                              const std::function<void(const avro::File&)>& read) const {
  const std::string path = table_.Resolve(recorded);
  const std::string bytes = ReadRequired(storage_, path);
  try {
    read(avro::File(bytes, schemas_));
  } catch (const std::exception&) {
    throw IcebergReadError(path);
  }
}

std::vector<Manifest> ManifestReader::List(const Snapshot* snapshot) const {
  std::vector<Manifest> manifests;
  if (snapshot == nullptr) return manifests;
  for (const std::string& path : snapshot->manifests) manifests.push_back({path});
  if (snapshot->manifest_list.empty()) return manifests;
  WithAvro(snapshot->manifest_list, [&](const avro::File& list) {
    manifests = ReadManifestList(list);
    // An Avro file that is cut between two blocks is still well formed.
    std::int64_t files = 0;
    for (const Manifest& manifest : manifests) files += manifest.live_files.value_or(INT32_MAX);
    if (files < snapshot->added_files || (manifests.empty() && snapshot->has_files))
      Fail(ErrorCode::kCorrupt, "it has fewer files than its snapshot says");
  });
  return manifests;
}

void ManifestReader::ReadInParallel(const std::vector<Manifest>& manifests,
                                    const std::function<void(std::size_t, const avro::File&)>& read) const {
  const bool remote = !manifests.empty() && AbilitiesOf(table_.Resolve(manifests[0].path)).is_remote;
  ForEach(
      context_, remote ? 64 : CoreCount(), manifests.size(),
      [&](std::size_t i) { WithAvro(manifests[i].path, [&](const avro::File& file) { read(i, file); }); },
      "reading manifests");
}

void ManifestReader::ReadInOrder(const std::vector<Manifest>& manifests,
                                 const std::function<void(const Manifest&, const avro::File&)>& read) const {
  constexpr std::int64_t kMostBytesAhead = 32 << 20;
  constexpr std::size_t kMostAhead = 64;
  for (std::size_t begin = 0, end = 0; begin < manifests.size(); begin = end) {
    std::vector<std::string> paths;
    for (std::int64_t bytes = 0;
         end < manifests.size() && bytes < kMostBytesAhead && paths.size() < kMostAhead; ++end) {
      paths.push_back(table_.Resolve(manifests[end].path));
      bytes += std::clamp<std::int64_t>(manifests[end].length, 0, kMostBytesAhead);
    }
    std::vector<std::string> contents(paths.size());
    ForEach(context_, AbilitiesOf(paths[0]).is_remote ? kMostAhead : 1, paths.size(),
            [&](std::size_t i) { contents[i] = ReadRequired(storage_, paths[i]); });
    for (std::size_t i = 0; i < paths.size(); ++i) {
      try {
        read(manifests[begin + i], avro::File(contents[i], schemas_));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kCorrupt) throw;
        throw IcebergReadError(paths[i]);
      }
    }
  }
}

void ManifestReader::ForEachFile(const Snapshot* snapshot, const std::function<void(Entry&)>& take) const {
  ReadInOrder(List(snapshot), [&](const Manifest& manifest, const avro::File& file) {
    ReadWholeManifest(file, manifest, table_.metadata(), [&](Entry& entry) {
      if (entry.status != kDeleted) take(entry);
    });
  });
}

void ManifestReader::ForEachChange(const Snapshot& snapshot, const std::function<void(Entry&)>& take) const {
  std::vector<Manifest> manifests = List(&snapshot);
  std::erase_if(manifests, [&](const Manifest& manifest) {
    return manifest.snapshot_id.value_or(snapshot.id) != snapshot.id ||
           (manifest.files[kAdded] == 0 && manifest.files[kDeleted] == 0);
  });
  ReadInOrder(manifests, [&](const Manifest& manifest, const avro::File& file) {
    ReadWholeManifest(file, manifest, table_.metadata(), [&](Entry& entry) {
      if (entry.status != kExisting && entry.snapshot_id == snapshot.id) take(entry);
    });
  });
}

}  // namespace lochan::iceberg

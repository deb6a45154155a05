#pragma once

#include "table/paimon/metadata/history.h"
#include "table/paimon/metadata/manifest.h"

namespace lochan::paimon {

/// Entries that live as long as the store that read them.
using Entries = std::vector<const Entry*>;

/// Reads a table's manifests, in Avro or ORC, and keeps what it has read: they never change. Thread-safe.
/// A file that is missing throws kNotFound.
class ManifestStore {
 public:
  ManifestStore(std::shared_ptr<Storage> storage, const std::string& location, const Context& context)
      : storage_(std::move(storage)), directory_(JoinPath(location, "manifest")), context_(context) {}

  std::string PathOf(std::string_view name) const;

  /// Refuses a list whose size differs from the size that its snapshot records.
  const std::vector<Manifest>& List(const Snapshot::List& list) const;
  /// The manifests of the snapshot's base list, then those of its delta list.
  std::vector<Manifest> Of(const Snapshot& snapshot) const;
  const std::vector<IndexFile>& IndexFiles(const std::optional<Snapshot>& snapshot) const;

  /// Every entry, in order.
  Entries Read(std::span<const Manifest> manifests) const;
  /// The same, without the adds and deletes that cancel each other.
  Entries Net(std::span<const Manifest> manifests) const;
  /// A snapshot's files. `wanted` may rule manifests out by their partitions.
  Entries Live(const Snapshot& snapshot, const std::function<bool(const Manifest&)>& wanted = {}) const;

 private:
  template <typename Decode>
  auto Load(const Snapshot::List& file, const std::vector<Field>& fields, const Decode& decode) const;
  template <typename T, typename Decode>
  const std::vector<T>& Cached(std::map<std::string, std::vector<T>>& cache, const Snapshot::List& file,
                               const std::vector<Field>& fields, const Decode& decode) const;

  std::shared_ptr<Storage> storage_;
  std::string directory_;
  Context context_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::vector<Manifest>> lists_;
  mutable std::map<std::string, std::vector<Entry>> manifests_;
  mutable std::map<std::string, std::vector<IndexFile>> indexes_;
};

}  // namespace lochan::paimon

#pragma once

#include <functional>
#include <vector>

#include "base/tasks/context.h"
#include "table/iceberg/metadata/locate.h"
#include "table/iceberg/metadata/manifest.h"

namespace lochan::iceberg {

/// Fetches a table's manifest lists and manifests. Errors name their file. Thread-safe.
class ManifestReader {
 public:
  /// `storage` and `table` must outlive the reader.
  ManifestReader(Storage& storage, const LocatedTable& table, const Context& context)
      : storage_(storage), table_(table), context_(context) {}

  const LocatedTable& table() const { return table_; }
  const Context& context() const { return context_; }

  /// None for a null snapshot.
  std::vector<Manifest> List(const Snapshot* snapshot) const;
  /// Calls `read` for many manifests at once, each with its position.
  void ReadInParallel(const std::vector<Manifest>& manifests,
                      const std::function<void(std::size_t, const avro::File&)>& read) const;
  /// Calls `read` for one after another, on this thread, and fetches a few ahead. What `read` throws is
  /// passed on as it is, unless it says that the file is damaged.
  void ReadInOrder(const std::vector<Manifest>& manifests,
                   const std::function<void(const Manifest&, const avro::File&)>& read) const;

  /// Calls `take`, on this thread, for the whole entry of each file that the snapshot has.
  void ForEachFile(const Snapshot* snapshot, const std::function<void(Entry&)>& take) const;
  /// The same for the files that it added and removed.
  void ForEachChange(const Snapshot& snapshot, const std::function<void(Entry&)>& take) const;

 private:
  void WithAvro(const std::string& recorded, const std::function<void(const avro::File&)>& read) const;

  Storage& storage_;
  const LocatedTable& table_;
  const Context context_;
  mutable avro::SchemaCache schemas_;
};

}  // namespace lochan::iceberg

#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "base/tasks/context.h"
#include "lochan/error.h"
#include "schema/table_schema.h"
#include "storage/storage.h"
#include "table/paimon/metadata/snapshot.h"
#include "table/snapshot/numbered_files.h"

namespace lochan::paimon {

struct StoredSchema {
  std::int64_t id = 0;
  TableSchema schema;
  std::string text;  ///< The content of its file.
};

/// The small files of one branch of a table: schemas, snapshots, tags and consumers. Thread-safe.
class History final : public NumberedFiles {
 public:
  /// Gives the latest snapshot, for a catalog that decides which one that is.
  using HeadSource = std::function<std::optional<Snapshot>(const History&)>;

  /// `branch` is empty for the main one.
  History(std::shared_ptr<Storage> storage, std::string location, std::string branch, const Context& context,
          HeadSource head_source = nullptr);

  Storage& storage() const override { return *storage_; }
  const std::string& location() const { return location_; }
  const std::string& branch() const { return branch_; }
  std::shared_ptr<History> OfBranch(std::string branch) const;
  std::vector<std::string> Branches() const;

  /// Where the branch's own files are.
  const std::string& directory() const { return root_; }
  std::vector<std::int64_t> SchemaIds() const { return IdsIn("schema"); }
  std::string SchemaPath(std::int64_t id) const;
  std::string SnapshotPath(std::int64_t id) const;
  /// Refuses a name that a file could not have.
  std::string TagPath(std::string_view name) const;

  /// Nothing if there is no table here.
  std::optional<std::int64_t> NewestSchemaId() const;
  /// The result lives as long as this object.
  const StoredSchema& Schema(std::int64_t id) const;
  /// For a table that is being created: makes Schema() return `schema`, which is not stored yet.
  void Assume(const StoredSchema& schema);
  /// False if `id` is taken.
  bool CreateSchema(std::int64_t id, const TableSchema& schema) const;

  std::optional<Snapshot> Find(std::int64_t id) const;
  /// Nothing before the first commit.
  std::optional<Snapshot> Latest() const { return head_source_ ? head_source_(*this) : LatestFile(); }
  std::optional<Snapshot> LatestFile() const;
  std::optional<Snapshot> Earliest() const;
  /// The snapshots from `first` to `last` that exist, in order.
  std::vector<Snapshot> Range(std::int64_t first, std::int64_t last) const;
  /// Every snapshot that has not expired.
  std::vector<Snapshot> Snapshots() const;
  /// Throws kNotFound, naming the available snapshots, if the snapshot has expired or does not exist yet.
  Snapshot Require(std::int64_t id) const;
  /// The snapshot that was the latest at that time.
  std::optional<Snapshot> AsOf(std::int64_t millis) const;

  /// Call after creating a snapshot's file. As lochan::WithdrawIfIdExpired().
  bool WithdrawIfIdExpired(const Snapshot& created) const;

  void HintLatest(std::int64_t id) const;
  void HintEarliest(std::int64_t id) const;

  std::optional<Snapshot> FindTag(std::string_view name) const;
  std::vector<std::string> TagNames(std::string_view start = "") const;
  std::map<std::string, Snapshot> Tags() const;

  /// The expired snapshots whose changelogs Java has kept.
  std::vector<Snapshot> Changelogs() const;

  /// The first snapshot that some streaming reader has yet to read.
  std::optional<std::int64_t> FirstUnconsumed() const;

 private:
  std::string PathOfVersion(std::int64_t id) const override { return SnapshotPath(id); }
  std::optional<std::string> IdentityOfVersion(std::int64_t id) const override;
  std::int64_t NewestListed() const override { return FirstListed(true).value_or(Snapshot()).id; }
  std::optional<std::int64_t> OldestKept() const override { return ReadHint("EARLIEST"); }
  std::vector<std::string> NamesIn(std::string_view directory, std::string_view start) const;
  std::vector<std::int64_t> IdsIn(std::string_view directory) const;
  std::optional<std::int64_t> ReadHint(std::string_view name) const;
  bool IsBelowEarliest(std::int64_t id) const;
  std::optional<Snapshot> ReadSnapshot(const std::string& path) const;
  std::optional<Snapshot> FirstListed(bool newest) const;

  std::shared_ptr<Storage> storage_;
  std::string location_;
  std::string branch_;
  std::string root_;
  Context context_;
  HeadSource head_source_;
  mutable std::mutex mutex_;
  mutable std::map<std::int64_t, StoredSchema> schemas_;
};

/// The error being handled, reworded to name the table's file at `path`. Call it inside a catch block.
Error MetadataError(std::string_view path);

}  // namespace lochan::paimon

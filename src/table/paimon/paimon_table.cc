#include "table/paimon/paimon_table.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "schema/value_text.h"
#include "table/paimon/features.h"
#include "table/paimon/metadata/stats.h"
#include "table/paimon/read/merge_reader.h"
#include "table/partition_spec.h"
#include "table/snapshot/time_travel.h"

namespace lochan::paimon {
namespace {

[[noreturn]] void FailNoSuchBranch(const History& history) {
  FailNoSuchRef(history.location(), "branch", history.branch(), history.Branches());
}

SnapshotRefs RefsOf(const History& history) {
  return {[&](const std::string& name) { return history.FindTag(name).has_value(); },
          [&] { return history.TagNames(); }, [&] { return history.Branches(); }};
}

// A filter that every partition which fits a pattern meets. It tests only the keys for which every pattern
// gives a value.
Filter Covering(const std::vector<PartitionPattern>& patterns, const std::vector<int>& key_columns) {
  Filter filter;
  for (std::size_t i = 0; i < key_columns.size(); ++i) {
    if (!std::ranges::all_of(patterns, [&](const PartitionPattern& p) { return i < p.size() && p[i]; }))
      continue;
    std::vector<Value> values;
    for (const PartitionPattern& pattern : patterns) values.push_back(*pattern[i]);
    Filter& any = filter.operands.emplace_back(Filter::Op::kOr);
    if (std::erase_if(values, IsNull) > 0)
      any.operands.push_back(Filter::Test(key_columns[i], Filter::Op::kIsNull));
    any.operands.push_back(Filter::Test(key_columns[i], Filter::Op::kIn, std::move(values)));
  }
  return filter;
}

struct RowLess {
  bool operator()(const Partition& a, const Partition& b) const { return CompareRows(a, b) < 0; }
};

}  // namespace

std::optional<Snapshot> Choose(const History& history, const TableVersion& wanted) {
  TableVersion version = wanted;
  version.branch = history.branch();  // So that a name cannot select another branch.
  version = ResolveName(std::move(version), RefsOf(history), history.location());
  if (version.snapshot_id) return history.Require(*version.snapshot_id);
  if (version.tag) {
    if (std::optional<Snapshot> tagged = history.FindTag(*version.tag)) return tagged;
    FailNoSuchRef(history.location(), "tag", *version.tag, history.TagNames());
  }
  if (!version.as_of_millis) return std::nullopt;
  if (std::optional<Snapshot> found = history.AsOf(*version.as_of_millis)) return found;
  FailNoSnapshotAsOf(history.location(), *version.as_of_millis, "Its oldest is of",
                     history.Earliest().transform([](const Snapshot& oldest) { return oldest.time_millis; }));
}

std::shared_ptr<const PaimonTable> PaimonTable::Open(TableDefinition definition, const TableVersion& wanted,
                                                     TableServices services, NewCommitFunction new_commit) {
  auto history =
      std::make_shared<const History>(services.storage, definition.location, wanted.branch.value_or(""),
                                      services.context, HeadSourceOf(services.catalog.publisher));
  // Where there is no table, that is the error to give, and not that it lacks the name.
  const TableVersion version = wanted.name && history->NewestSchemaId()
                                   ? ResolveName(wanted, RefsOf(*history), definition.location)
                                   : wanted;
  if (version.branch != wanted.branch) history = history->OfBranch(*version.branch);
  const std::optional<std::int64_t> newest = history->NewestSchemaId();
  if (!newest && !history->branch().empty()) FailNoSuchBranch(*history);
  if (!newest) {
    Fail(ErrorCode::kNotFound, "{} is not a Paimon table: it has no schema/schema-N file. {}",
         definition.location,
         definition.id.empty()
             ? "Give a table's directory."
             : "Check --warehouse. If its creation was cut short, drop it and create it again.");
  }

  std::optional<Snapshot> chosen = Choose(*history, version);
  StoredSchema stored = history->Schema(chosen ? chosen->schema_id : *newest);
  definition.schema = stored.schema;
  return std::make_shared<PaimonTable>(std::move(definition), std::move(stored), std::move(history),
                                       std::move(chosen), std::move(services), std::move(new_commit));
}

std::shared_ptr<const PaimonTable> PaimonTable::Unstored(TableDefinition definition, TableServices services) {
  StoredSchema stored{.schema = definition.schema};
  auto history = std::make_shared<History>(services.storage, definition.location, "", services.context);
  history->Assume(stored);
  return std::make_shared<PaimonTable>(std::move(definition), std::move(stored), std::move(history),
                                       std::nullopt, std::move(services), nullptr);
}

std::shared_ptr<const PaimonTable> PaimonTable::OfBranch(const std::string& branch) const {
  const std::shared_ptr<const History> history = history_->OfBranch(branch);
  const std::optional<std::int64_t> newest = history->NewestSchemaId();
  if (!newest) FailNoSuchBranch(*history);
  TableDefinition other = definition();
  other.schema = history->Schema(*newest).schema;
  return std::make_shared<PaimonTable>(std::move(other), history->Schema(*newest), history, std::nullopt,
                                       services(), new_commit_);
}

PaimonTable::PaimonTable(TableDefinition definition, StoredSchema stored,
                         std::shared_ptr<const History> history, std::optional<Snapshot> chosen,
                         TableServices services, NewCommitFunction new_commit)
    : WritableTable(std::move(definition), std::move(services)),
      stored_(std::move(stored)),
      layout_(schema(), location()),
      history_(std::move(history)),
      manifests_(storage(), location(), context()),
      chosen_(std::move(chosen)),
      new_commit_(std::move(new_commit)) {}

std::shared_ptr<Pin> PaimonTable::PinOf(const History& branch) const {
  return services().pins->Of(Format("{}/branch/{}", location(), branch.branch()));
}

std::optional<Snapshot> PaimonTable::PinnedOf(const History& branch) const {
  const std::shared_ptr<Pin> pin = PinOf(branch);
  const std::scoped_lock lock(pin->mutex);
  if (pin->version) return pin->version == 0 ? std::nullopt : std::optional(Snapshot::Parse(pin->snapshot));
  std::optional<Snapshot> latest = branch.Latest();
  pin->version = latest ? latest->id : 0;
  if (latest) pin->snapshot = latest->text;
  return latest;
}

Entries PaimonTable::Files(const std::optional<Snapshot>& snapshot, const Filter& within,
                           const std::function<bool(const Partition&)>& wanted) const {
  if (!snapshot) return {};
  const auto may_match = [&](const std::function<Bounds(std::size_t level)>& bounds) {
    return within.MayMatch([&](int column) {
      const std::size_t level = std::ranges::find(key_columns(), column) - key_columns().begin();
      return level < key_columns().size() ? bounds(level) : Bounds();
    });
  };
  Entries files = manifests_.Live(*snapshot, [&](const Manifest& manifest) {
    return may_match([&](std::size_t level) {
      return BoundsOf(manifest.partitions, level, layout_.partition_fields[level].type, std::nullopt);
    });
  });

  // Each partition is decoded and tested only once.
  std::map<std::string_view, bool> is_wanted;
  std::erase_if(files, [&](const Entry* file) {
    const auto [cached, is_new] = is_wanted.try_emplace(file->bucket.partition);
    if (is_new) {
      const Partition values = layout_.PartitionOf(file->bucket);
      cached->second = may_match([&](std::size_t level) { return Bounds::Exactly(values[level]); }) &&
                       (!wanted || wanted(values));
    }
    return !cached->second;
  });
  return files;
}

Entries PaimonTable::Files(const std::optional<Snapshot>& snapshot,
                           const std::vector<PartitionPattern>& patterns) const {
  if (patterns.empty()) return {};
  std::set<Partition, RowLess> whole;
  std::vector<PartitionPattern> partial;
  for (const PartitionPattern& pattern : patterns) {
    Partition values;
    for (const std::optional<Value>& value : pattern) {
      if (value) values.push_back(*value);
    }
    if (values.size() == key_columns().size()) {
      whole.insert(values);
    } else {
      partial.push_back(pattern);
    }
  }
  return Files(snapshot, Covering(patterns, key_columns()), [&](const Partition& partition) {
    return whole.contains(partition) || std::ranges::any_of(partial, [&](const PartitionPattern& pattern) {
             return Fits(partition, pattern);
           });
  });
}

std::unique_ptr<SnapshotCommit> PaimonTable::NewCommit(const std::string& user) const {
  const LockTarget target = TargetOfLock(user, history_->branch());
  return new_commit_ ? new_commit_(target, history_) : MakeCommit(services(), target, history_);
}

std::optional<std::string> PaimonTable::branch() const {
  return history_->branch().empty() ? std::nullopt : std::optional(history_->branch());
}

std::vector<StoredPartition> PaimonTable::StoredPartitions() const {
  std::map<std::string_view, StoredPartition> by_partition;
  for (const Entry* file : Files(Current())) {
    const PartitionStatistics own{file->rows, file->size, 1, file->creation_millis};
    const auto [entry, is_new] = by_partition.try_emplace(file->bucket.partition);
    if (is_new) {
      entry->second = {layout_.PartitionName(layout_.PartitionOf(file->bucket)), own, false,
                       file->total_buckets};
    } else {
      entry->second.statistics.Add(own);
    }
  }
  return std::ranges::to<std::vector>(std::views::values(by_partition));
}

PartitionSet PaimonTable::PartitionsOf(const Entries& files) const {
  std::set<std::string_view> seen;
  PartitionSet partitions;
  for (const Entry* file : files) {
    if (seen.insert(file->bucket.partition).second) partitions.insert(layout_.PartitionOf(file->bucket));
  }
  return partitions;
}

std::vector<Partition> PaimonTable::Partitions(const std::vector<PartitionPattern>& patterns) const {
  const PartitionSet partitions = PartitionsOf(Files(Current(), patterns));
  return {partitions.begin(), partitions.end()};
}

Entries PointersTo(const std::vector<Entry>& entries) {
  Entries pointers;
  for (const Entry& entry : entries) pointers.push_back(&entry);
  return pointers;
}

std::vector<PartitionPattern> PatternsOf(const Layout& layout, const std::vector<Entry>& files) {
  std::set<std::string_view> seen;
  std::vector<PartitionPattern> patterns;
  for (const Entry& file : files) {
    if (!seen.insert(file.bucket.partition).second) continue;
    const Partition values = layout.PartitionOf(file.bucket);
    patterns.emplace_back(values.begin(), values.end());
  }
  return patterns;
}

}  // namespace lochan::paimon

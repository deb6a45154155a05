#include "catalog/hive/hive_partitions.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/file_layout.h"
#include "catalog/hive/locations.h"
#include "catalog/hive/partition_spelling.h"

namespace lochan::hive {
namespace {

// How many partitions are held in the store's form at a time.
constexpr std::size_t kAtOnce = 300;

using Partitions = std::vector<RegisteredPartition>;
using Count = std::optional<std::int64_t> PartitionStatistics::*;

constexpr auto kCounts = std::to_array<std::pair<const char*, Count>>(
    {{"numRows", &PartitionStatistics::record_count},
     {"totalSize", &PartitionStatistics::file_size_in_bytes},
     {"numFiles", &PartitionStatistics::file_count},
     {"lastUpdateTime", &PartitionStatistics::last_update_millis}});

PartitionStatistics StatisticsOf(const Thrift& partition) {
  TextMap parameters = partition[partition_field::kParameters].map();
  PartitionStatistics statistics;
  for (const auto& [key, count] : kCounts) {
    if (const auto number = ParseNumber<std::int64_t>(parameters[key]); number >= 0)
      statistics.*count = number;
  }
  return statistics;
}

// An unknown count is stored as -1, as Hive does. If it were left out, the metastore would list the files to
// compute it.
void StoreStatistics(const PartitionStatistics& statistics, Thrift& partition) {
  TextMap parameters = partition[partition_field::kParameters].map();
  RemoveAccuracyParameters(parameters);
  for (const auto& [key, count] : kCounts) parameters[key] = std::to_string((statistics.*count).value_or(-1));
  partition.Set(partition_field::kParameters, Thrift::Map(parameters));
}

class Registry final : public PartitionRegistry {
 public:
  Registry(EntryStore& store, const TableDefinition& table)
      : store_(store), name_(table.name), spelling_(table) {}

  Partitions List() override {
    Partitions found;
    store_.ListPartitions(
        Table(), {}, [](const std::string& /*name*/) { return true; },
        [&](const Thrift& partition) { found.push_back(Parse(partition)); });
    return found;
  }

  // The store selects by whole values only, so the rest of a prefix is matched here.
  Partitions Find(const PartitionNames::Spellings& wanted) override {
    Partitions found;
    const auto take = [&](const Thrift& partition) { found.push_back(Parse(partition)); };
    store_.GetPartitions(Table(), PossibleValues(wanted.exact), take);

    // Split each prefix into its whole leading values and the start of the next value.
    std::map<PartitionSpelling::Values, std::vector<std::string>> starts;
    for (const std::string_view prefix : wanted.prefixes) {
      const std::size_t slash = prefix.rfind('/');
      const std::string_view last = prefix.substr(slash + 1);
      const std::string start(last.contains('=') ? last.substr(last.find('=') + 1) : "");
      if (slash == std::string_view::npos) {
        starts[{}].push_back(start);
        continue;
      }
      for (const auto& values : spelling_.PossibleValuesOf(prefix.substr(0, slash)))
        starts[values].push_back(start);
    }

    for (const auto& [values, choices] : starts) {
      const auto is_wanted = [&](const std::string& name) {
        const std::vector<std::string_view> segments = Split(name, '/');
        const std::string_view segment = values.size() < segments.size() ? segments[values.size()] : "";
        const std::string_view value = segment.substr(segment.find('=') + 1);
        return std::ranges::any_of(choices,
                                   [&](const std::string& start) { return value.starts_with(start); });
      };
      store_.ListPartitions(Table(), values, is_wanted, take);
    }
    return found;
  }

  void Register(const Partitions& partitions, Statistics existing) override {
    CheckDistinct(partitions);
    table_.reset();  // The partitions get the table's columns, which the same commit may just have changed.
    for (const auto batch : partitions | std::views::chunk(kAtOnce)) Store(batch, existing, Absent::kAdd);
  }

  void UpdateStatistics(const Partitions& partitions) override {
    for (const auto batch : partitions | std::views::chunk(kAtOnce))
      Store(batch, Statistics::kReplace, Absent::kSkip);
  }

  void Unregister(const std::vector<std::string>& names) override {
    for (const auto batch : names | std::views::chunk(kAtOnce)) {
      std::vector<PartitionSpelling::Values> dropped;
      for (const auto& [name, partition] : Stored(batch)) {
        if (std::ranges::contains(batch, name))
          dropped.push_back(partition[partition_field::kValues].texts());
      }
      store_.DropPartitions(Table(), dropped);
    }
  }

 private:
  enum class Absent : std::uint8_t { kAdd, kSkip };

  // Throws if the table is gone, which would otherwise look like a table without partitions.
  EntryStore::Table Table() {
    if (!table_) table_ = store_.FindTable(name_);
    if (!table_) Fail(ErrorCode::kNotFound, "Another job dropped or renamed {} meanwhile.", name_.ToString());
    return {name_, *table_, spelling_};
  }

  const Thrift& TableStorage() { return Table().entry[table_field::kStorage]; }

  std::vector<PartitionSpelling::Values> PossibleValues(std::span<const std::string> names) const {
    std::set<PartitionSpelling::Values> possible;
    for (const std::string& name : names) possible.merge(spelling_.PossibleValuesOf(name));
    return {possible.begin(), possible.end()};
  }

  // The stored partitions that `names` may refer to, keyed by directory name. A key can differ from the name
  // that was asked for, since several directory names can have the same values in Hive.
  std::map<std::string, Thrift> Stored(std::span<const std::string> names) {
    std::map<std::string, Thrift> stored;
    store_.GetPartitions(Table(), PossibleValues(names),
                         [&](const Thrift& partition) { stored.emplace(Parse(partition).name, partition); });
    return stored;
  }

  RegisteredPartition Parse(const Thrift& partition) {
    const std::vector<std::string> values = partition[partition_field::kValues].texts();
    const std::optional<std::string> path =
        PathOf(partition[partition_field::kStorage][storage_field::kLocation].text());
    if (!path || !IsReadAlike(partition[partition_field::kStorage], TableStorage())) {
      Fail(ErrorCode::kUnsupported,
           "lochan cannot use the partition {} of {}: it {}. Rewrite or drop it in Hive.",
           spelling_.HiveName(values), name_.ToString(),
           path ? "has another file format or delimiter than its table" : "is not on local disk, S3 or OSS");
    }
    RegisteredPartition result = spelling_.Locate(values, *path);
    result.statistics = StatisticsOf(partition);
    return result;
  }

  [[noreturn]] void FailTwoDirectories(const std::string& one, const std::string& other) const {
    Fail(ErrorCode::kUnsupported,
         "To a Hive metastore, {} and {} of {} are one partition, which has one directory. Move the files "
         "into either.",
         one, other, name_.ToString());
  }

  void CheckDistinct(const Partitions& partitions) const {
    std::map<PartitionSpelling::Values, std::string> names;
    for (const RegisteredPartition& partition : partitions) {
      const std::string& first =
          names.emplace(spelling_.ValuesOf(partition.name), partition.name).first->second;
      if (first != partition.name) FailTwoDirectories(first, partition.name);
    }
  }

  Thrift NewEntry(const RegisteredPartition& partition) {
    Thrift storage = TableStorage();
    const std::string location =
        LocationOf(spelling_.PathOf(partition), storage[storage_field::kLocation].text());
    Thrift entry;
    entry.Set(partition_field::kValues, Thrift::Texts(spelling_.ValuesOf(partition.name)))
        .Set(partition_field::kDatabase, Thrift::Text(Lower(name_.database)))
        .Set(partition_field::kTable, Thrift::Text(Lower(name_.table)))
        .Set(partition_field::kStorage, storage.Set(storage_field::kLocation, Thrift::Text(location)));
    StoreStatistics(partition.statistics, entry);
    return entry;
  }

  // Statistics are always sent as absolute values, so every call is safe to repeat.
  void Store(std::span<const RegisteredPartition> partitions, Statistics existing, Absent absent) {
    std::vector<std::string> names;
    for (const RegisteredPartition& partition : partitions) names.push_back(partition.name);
    std::map<std::string, Thrift> stored = Stored(names);
    std::map<PartitionSpelling::Values, std::string> taken;
    for (const auto& [name, entry] : stored) taken.emplace(entry[partition_field::kValues].texts(), name);

    std::vector<Thrift> added;
    std::vector<Thrift> changed;
    for (RegisteredPartition partition : partitions) {
      const auto found = stored.find(partition.name);
      if (found == stored.end() && absent == Absent::kAdd) {
        added.push_back(NewEntry(partition));
        const auto [other, is_new] =
            taken.emplace(added.back()[partition_field::kValues].texts(), partition.name);
        if (other->second != partition.name) FailTwoDirectories(other->second, partition.name);
        if (!is_new) added.pop_back();
      } else if (found != stored.end() && existing != Statistics::kKeep) {
        Thrift& entry = changed.emplace_back(found->second);
        if (existing == Statistics::kAdd) partition.statistics.Add(StatisticsOf(entry));
        StoreStatistics(partition.statistics, entry);
        // Hive reads a partition with the partition's own column list, and new files may have more columns.
        entry.Edit(partition_field::kStorage)
            .Set(storage_field::kColumns, TableStorage()[storage_field::kColumns]);
      }
    }

    store_.AddPartitions(Table(), added);
    store_.UpdatePartitions(Table(), changed);
  }

  EntryStore& store_;
  const TableName name_;
  const PartitionSpelling spelling_;
  std::optional<Thrift> table_;
};

}  // namespace

std::shared_ptr<PartitionRegistry> MakeRegistry(EntryStore& store, const TableDefinition& table) {
  return std::make_shared<Registry>(store, table);
}

void RemoveAccuracyParameters(TextMap& parameters) {
  std::erase_if(parameters, [](const auto& entry) {
    return entry.first == "COLUMN_STATS_ACCURATE" || entry.first == "rawDataSize" ||
           entry.first.starts_with("spark.sql.statistics.");
  });
}

}  // namespace lochan::hive

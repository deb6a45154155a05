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
  Registry(Metastore& metastore, const TableDefinition& table)
      : metastore_(metastore), name_(table.name), spelling_(table) {}

  Partitions List() override {
    Partitions found;
    Fetch(Names({}), [&](const Thrift& partition) { found.push_back(Parse(partition)); });
    return found;
  }

  // The metastore selects names by whole values only, so the rest of a prefix is matched here.
  Partitions Find(const PartitionNames::Spellings& wanted) override {
    std::set<std::string> names = PossibleNames(wanted.exact);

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
      for (const std::string& name : Names(values)) {
        const std::vector<std::string_view> segments = Split(name, '/');
        const std::string_view segment = values.size() < segments.size() ? segments[values.size()] : "";
        const std::string_view value = segment.substr(segment.find('=') + 1);
        if (std::ranges::any_of(choices, [&](const std::string& start) { return value.starts_with(start); }))
          names.insert(name);
      }
    }
    Partitions found;
    Fetch({names.begin(), names.end()}, [&](const Thrift& partition) { found.push_back(Parse(partition)); });
    return found;
  }

  void Register(const Partitions& partitions, Statistics existing) override {
    CheckDistinct(partitions);
    for (const auto batch : partitions | std::views::chunk(kBatch)) Store(batch, existing, Absent::kAdd);
  }

  void UpdateStatistics(const Partitions& partitions) override {
    for (const auto batch : partitions | std::views::chunk(kBatch))
      Store(batch, Statistics::kReplace, Absent::kSkip);
  }

  void Unregister(const std::vector<std::string>& names) override {
    for (const auto batch : names | std::views::chunk(kBatch)) {
      std::vector<std::string> dropped;
      for (const auto& [name, partition] : Stored(batch)) {
        if (std::ranges::contains(batch, name))
          dropped.push_back(spelling_.HiveName(partition[partition_field::kValues].texts()));
      }
      if (dropped.empty()) continue;
      // The request's flags: keep the data, skip missing partitions, and return no result.
      Thrift request = Thrift::Struct(
          WithTableName({Thrift::Struct({Thrift::Texts(dropped)}), Thrift::Bool(false), Thrift::Bool(true)}));
      metastore_.Send({What("drop"), "drop_partitions_req", {request.Set(8, Thrift::Bool(false))}});
    }
  }

 private:
  enum class Absent : std::uint8_t { kAdd, kSkip };

  std::string What(std::string_view verb) const {
    return Format("{} partitions of {}", verb, name_.ToString());
  }

  std::vector<Thrift> WithTableName(std::vector<Thrift> rest) const {
    rest.insert(rest.begin(), {Thrift::Text(Lower(name_.database)), Thrift::Text(Lower(name_.table))});
    return rest;
  }

  const Thrift& TableStorage() {
    if (!table_) table_ = metastore_.FindTable(name_);
    if (!table_) Fail(ErrorCode::kNotFound, "Another job dropped or renamed {} meanwhile.", name_.ToString());
    return (*table_)[table_field::kStorage];
  }

  std::vector<std::string> Names(const PartitionSpelling::Values& leading) {
    TableStorage();  // Throws if the table is gone, which would otherwise look like an empty list.
    const Thrift all = Thrift::I16(-1);
    if (leading.empty())
      return metastore_.Send({What("list"), "get_partition_names", WithTableName({all})}).texts();
    return metastore_
        .Send({What("list"), "get_partition_names_ps", WithTableName({Thrift::Texts(leading), all})})
        .texts();
  }

  std::set<std::string> PossibleNames(std::span<const std::string> names) const {
    std::set<std::string> possible;
    for (const std::string& name : names) {
      for (const auto& values : spelling_.PossibleValuesOf(name)) possible.insert(spelling_.HiveName(values));
    }
    return possible;
  }

  void Fetch(const std::vector<std::string>& names, const std::function<void(const Thrift&)>& take) {
    for (const auto batch : names | std::views::chunk(kBatch)) {
      const Thrift found =
          metastore_.Send({What("find"), "get_partitions_by_names", WithTableName({Thrift::Texts(batch)})});
      for (const Thrift& partition : found.items()) take(partition);
    }
  }

  // The stored partitions that `names` may refer to, keyed by directory name. A key can differ from the name
  // that was asked for, since several directory names can have the same values in Hive.
  std::map<std::string, Thrift> Stored(std::span<const std::string> names) {
    const std::set<std::string> possible = PossibleNames(names);
    std::map<std::string, Thrift> stored;
    Fetch({possible.begin(), possible.end()},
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

    if (!added.empty()) {
      // The request's flags: skip partitions that exist, and return no result.
      const Thrift request = Thrift::Struct(
          WithTableName({Thrift::Structs(std::move(added)), Thrift::Bool(true), Thrift::Bool(false)}));
      metastore_.Send({What("register"), "add_partitions_req", {request}});
    }
    if (changed.empty()) return;
    metastore_.Send({What("update"), "alter_partitions_with_environment_context",
                     WithTableName({Thrift::Structs(std::move(changed)), WithoutMeasuring()})});
  }

  Metastore& metastore_;
  const TableName name_;
  const PartitionSpelling spelling_;
  std::optional<Thrift> table_;
};

}  // namespace

std::shared_ptr<PartitionRegistry> MakeRegistry(Metastore& metastore, const TableDefinition& table) {
  return std::make_shared<Registry>(metastore, table);
}

void RemoveAccuracyParameters(TextMap& parameters) {
  std::erase_if(parameters, [](const auto& entry) {
    return entry.first == "COLUMN_STATS_ACCURATE" || entry.first == "rawDataSize" ||
           entry.first.starts_with("spark.sql.statistics.");
  });
}

}  // namespace lochan::hive

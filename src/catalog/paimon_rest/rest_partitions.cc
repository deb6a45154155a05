#include "catalog/paimon_rest/rest_partitions.h"

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "catalog/partition_values.h"

namespace lochan::rest {
namespace {

using enum Call::Repeat;
using Partitions = std::vector<RegisteredPartition>;

std::vector<std::string> NamesOf(const Partitions& partitions) {
  std::vector<std::string> names;
  for (const RegisteredPartition& partition : partitions) names.push_back(partition.name);
  return names;
}

json SpecsOf(std::span<const std::string> names) {
  json specs = json::array();
  for (const std::string& name : names) specs.push_back(ValuesOfName(name));
  return specs;
}

// Whether a stored count will go stale: the server keeps the old value when it is sent an unknown one.
bool LeavesStaleCount(const PartitionStatistics& stored, const PartitionStatistics& sent) {
  return (stored.record_count && !sent.record_count) || (stored.file_count && !sent.file_count);
}

// Statistics are always sent as absolute values, so every request is safe to repeat.
class Registry final : public PartitionRegistry {
 public:
  Registry(Api& api, TableDefinition table)
      : api_(api), table_(std::move(table)), path_(TablePath(table_.name) + "/partitions") {}

  Partitions List() override {
    Partitions found;
    ListInto(found, "");
    return found;
  }

  Partitions Find(const PartitionNames::Spellings& names) override {
    Partitions found;
    for (const std::string& prefix : names.prefixes) ListInto(found, prefix);
    for (auto& [name, partition] : Stored(names.exact)) found.push_back(std::move(partition));
    return found;
  }

  void Register(const Partitions& partitions, Statistics existing) override {
    for (const RegisteredPartition& partition : partitions) CheckName(partition.name);
    const bool all_known = std::ranges::all_of(partitions, [](const RegisteredPartition& partition) {
      return partition.statistics.record_count && partition.location.empty();
    });
    if (existing == Statistics::kReplace && all_known) return Create(partitions);
    Store(partitions, existing, Absent::kAdd);
  }

  void UpdateStatistics(const Partitions& partitions) override {
    Store(partitions, Statistics::kReplace, Absent::kSkip);
  }

  void Unregister(const std::vector<std::string>& names) override {
    for (const auto batch : names | std::views::chunk(kBatch))
      Post("drop", "/drop", {{"partitionSpecs", SpecsOf(batch)}, {"ignoreIfNotExists", true}});
  }

  void NoteDone(const std::vector<std::string>& names) override {
    try {
      for (const auto batch : names | std::views::chunk(kBatch))
        Post("mark", "/mark", {{"specs", SpecsOf(batch)}});
    } catch (const Rejection& rejection) {
      if (rejection.status != 501) throw;
    }
  }

 private:
  enum class Absent : std::uint8_t { kAdd, kSkip };

  std::string What(std::string_view verb) const {
    return Format("{} partitions of {}", verb, table_.name.ToString());
  }

  json Post(std::string_view verb, const std::string& route, json body) {
    return api_.Send(Call::Post(What(verb), path_ + route, std::move(body), kSafe));
  }

  void CheckName(const std::string& name) const {
    const std::string spelled = NameOfValues(ValuesOfName(name), table_.schema.partition_keys);
    if (spelled == name) return;
    Fail(ErrorCode::kUnsupported,
         "A REST catalog knows only a partition's values, and would look for {} of {} in {}. Rename the "
         "directory.",
         name, table_.name.ToString(), spelled);
  }

  RegisteredPartition Parse(const json& node) const {
    RegisteredPartition partition{NameOfSpec(node.at("spec"), table_.schema), "", StatisticsFromJson(node)};
    if (const std::string path = TextMap(node, "options")["path"]; !path.empty()) {
      const std::string usual =
          JoinPath(table_.location, PartitionNames(table_.schema).PathOfName(partition.name));
      if (NormalizeLocation(path) != usual) partition.location = NormalizeLocation(path);
    }
    return partition;
  }

  // A name pattern cannot escape `%`, so the prefix is cut at its first `%`, and more partitions may be
  // found.
  void ListInto(Partitions& found, const std::string& prefix) {
    const std::string start = prefix.substr(0, prefix.find('%'));
    api_.ForEachItem(Call::Get(What("list"), path_,
                               start.empty() ? Query() : Query{{"partitionNamePattern", start + "%"}}),
                     "partitions", [&](const json& node) { found.push_back(Parse(node)); });
  }

  std::map<std::string, RegisteredPartition> Stored(const std::vector<std::string>& names) {
    std::map<std::string, RegisteredPartition> stored;
    for (const auto batch : names | std::views::chunk(kBatch)) {
      const json reply = Post("find", "/list-by-names", {{"specs", SpecsOf(batch)}});
      api_.Reading([&] {
        for (const json& node : reply.at("partitions")) {
          const RegisteredPartition partition = Parse(node);
          stored.emplace(partition.name, partition);
        }
      });
    }
    return stored;
  }

  void Store(const Partitions& partitions, Statistics existing, Absent absent) {
    const std::map<std::string, RegisteredPartition> stored = Stored(NamesOf(partitions));
    Partitions changed;
    std::vector<std::string> stale;
    for (RegisteredPartition partition : partitions) {
      const auto found = stored.find(partition.name);
      if (found == stored.end()) {
        if (absent == Absent::kSkip) continue;
      } else {
        if (existing == Statistics::kKeep) continue;
        partition.location.clear();
        if (existing == Statistics::kAdd) partition.statistics.Add(found->second.statistics);
        if (LeavesStaleCount(found->second.statistics, partition.statistics)) stale.push_back(partition.name);
      }
      changed.push_back(std::move(partition));
    }
    Create(changed);
    CheckLocationsWereKept(changed);
    if (stale.empty()) return;
    api_.context().Warn(
        Format("A REST catalog cannot set a count back to unknown, so an old one stays for {} of {}. It may "
               "be wrong.",
               JoinSome(stale), table_.name.ToString()));
  }

  void Create(const Partitions& partitions) {
    for (const auto batch : partitions | std::views::chunk(kBatch)) {
      json body = {{"ignoreIfExists", true}, {"replaceStatistics", true}};
      const bool located =
          std::ranges::any_of(batch, [](const auto& partition) { return !partition.location.empty(); });
      for (const RegisteredPartition& partition : batch) {
        body["partitionSpecs"].push_back(ValuesOfName(partition.name));
        body["partitionStatistics"].push_back(StatisticsToJson(partition.name, partition.statistics));
        if (located)
          body["partitionOptions"].push_back(partition.location.empty() ? json::object()
                                                                        : json{{"path", partition.location}});
      }
      Post("register", "", std::move(body));
    }
  }

  // An older server silently ignores a partition's location. Read the partitions back, and unregister those
  // that lost theirs.
  void CheckLocationsWereKept(Partitions added) {
    std::erase_if(added, [](const RegisteredPartition& partition) { return partition.location.empty(); });
    std::vector<std::string> misplaced;
    for (const auto& [name, partition] : Stored(NamesOf(added))) {
      if (partition.location.empty()) misplaced.push_back(name);
    }
    if (misplaced.empty()) return;
    Unregister(misplaced);
    Fail(ErrorCode::kUnsupported,
         "This REST catalog does not store a partition's LOCATION, so {} was not added. Leave that out.",
         JoinSome(misplaced));
  }

  Api& api_;
  const TableDefinition table_;
  const std::string path_;
};

}  // namespace

std::shared_ptr<PartitionRegistry> MakeRegistry(Api& api, const TableDefinition& table) {
  return std::make_shared<Registry>(api, table);
}

}  // namespace lochan::rest

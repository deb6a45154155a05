#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/partition_values.h"
#include "catalog/sql/sql_partition_registry.h"
#include "server/paimon/routes.h"
#include "session/table_location.h"

namespace lochan::server {
namespace {

using Entry = PagedRegistry::Entry;
using Entries = std::map<std::string, Entry>;

bool IsManaged(const TableDefinition& table) {
  return !table.kind().traits().has_snapshots && table.schema.options.Flag(option::kManagedPartitions);
}

// Also accepts a table whose partitions are not managed, since a client registers the partitions before it
// sets the option.
std::shared_ptr<PagedRegistry> RegistryOf(const Call& call, const TableDefinition& table) {
  if (table.kind().traits().has_snapshots) {
    Fail(ErrorCode::kUnsupported,
         "The partitions of {} are those that its snapshots have. Write to it instead.",
         table.name.ToString());
  }
  if (table.schema.partition_keys.empty())
    Fail(ErrorCode::kInvalidArgument, "{} has no partition keys.", table.name.ToString());
  return std::static_pointer_cast<PagedRegistry>(call.home.catalog().ServicesFor(table).registry);
}

std::vector<std::string> NamesOf(const json& specs, const TableSchema& schema) {
  std::vector<std::string> names;
  for (const json& spec : specs) names.push_back(rest::NameOfSpec(spec, schema));
  return names;
}

Entries Stored(PagedRegistry& registry, const std::vector<std::string>& names) {
  Entries stored;
  for (const Entry& entry : registry.Named(names)) stored.emplace(entry.name, entry);
  return stored;
}

json Describe(const Entry& entry) {
  json node = rest::StatisticsToJson(entry.name, entry.statistics);
  node["done"] = entry.done;
  if (!entry.location.empty()) node["options"]["path"] = UriOf(entry.location);
  return node;
}

// The partitions of a table that has no registry, by name.
struct Found {
  TableSchema schema;
  std::map<std::string, json> partitions;
};

Found FromFiles(const Call& call, const Target& target) {
  const auto branch = target.branch.empty() ? std::nullopt : std::optional(target.branch);
  const std::shared_ptr<const WritableTable> table =
      OpenWritable(target.table, call.ServicesFor(target.table), branch);
  Found found{table->schema()};
  if (found.schema.partition_keys.empty()) return found;
  for (const StoredPartition& partition : table->StoredPartitions()) {
    json& node = found.partitions[partition.name] =
        Describe(Entry{{partition.name, "", partition.statistics}, partition.is_done});
    if (partition.buckets) node["totalBuckets"] = *partition.buckets;
  }
  return found;
}

// A partition's name becomes a path. Refuse one that could lead out of the table, like `..`, or that does not
// parse and would fail every read.
void CheckNewName(const PartitionNames& names, const std::string& name) {
  try {
    names.ParseName(name);
  } catch (const Error&) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot be a partition: each value must be of its key's type, and name a directory that is not "
         "hidden.",
         Excerpt(name));
  }
}

// The custom locations that a request gives, by name.
std::map<std::string, std::string> LocationsOf(const Call& call, const TableDefinition& table,
                                               const std::vector<std::string>& names) {
  const json options = Member(call.body, "partitionOptions", json::array());
  if (!options.empty() && options.size() != names.size())
    Fail(ErrorCode::kInvalidArgument, "partitionOptions must have an item for each of partitionSpecs.");
  std::map<std::string, std::string> locations;
  for (std::size_t i = 0; i < options.size(); ++i) {
    for (const auto& [key, value] : options.at(i).items()) {
      if (key != "path" || value.is_null())
        Fail(ErrorCode::kUnsupported,
             "A partition's only option is 'path', and it cannot be reset. Drop the partition.");
      const std::string path = value;
      if (NormalizeLocation(path) ==
          JoinPath(table.location, PartitionNames(table.schema).PathOfName(names[i])))
        continue;
      locations[names[i]] = call.shared.boundary.Checked(call.home, path);
      CheckNoTableOverlaps(call.home, locations[names[i]]);
    }
  }
  return locations;
}

void CheckLocationsAreApart(PagedRegistry& registry, const std::map<std::string, std::string>& locations) {
  if (locations.empty()) return;
  std::map<std::string, std::string> all = locations;
  for (const RegisteredPartition& partition : registry.List()) {
    if (!partition.location.empty()) all[partition.name] = partition.location;
  }
  for (const auto& [name, location] : locations) {
    for (const auto& [other, taken] : all) {
      if (other != name && (IsWithin(location, taken) || IsWithin(taken, location))) {
        Fail(ErrorCode::kInvalidArgument, "The location {} overlaps that of {}. Give each partition its own.",
             location, other);
      }
    }
  }
}

std::map<std::string, PartitionStatistics> StatisticsOf(const Call& call, const TableSchema& schema,
                                                        const std::vector<std::string>& names) {
  const std::set<std::string> wanted(names.begin(), names.end());
  std::map<std::string, PartitionStatistics> statistics;
  for (const json& node : Member(call.body, "partitionStatistics", json::array())) {
    const std::string name = rest::NameOfSpec(node.at("spec"), schema);
    if (!wanted.contains(name) || !statistics.emplace(name, rest::StatisticsFromJson(node)).second)
      Fail(ErrorCode::kInvalidArgument, "The statistics of {} are given twice, or without the partition.",
           Excerpt(name));
  }
  return statistics;
}

// What was not sent stays as it is. A sum with an unknown is unknown.
void Merge(PartitionStatistics& stored, const PartitionStatistics& sent, bool replace) {
  for (const auto field : {&PartitionStatistics::record_count, &PartitionStatistics::file_size_in_bytes,
                           &PartitionStatistics::file_count}) {
    std::optional<std::int64_t>& total = stored.*field;
    const std::optional<std::int64_t>& value = sent.*field;
    if (value && replace) total = value;
    if (value && !replace && total && __builtin_add_overflow(*total, *value, &*total))
      Fail(ErrorCode::kInvalidArgument, "The statistics add up to more than 64 bits hold. Replace them.");
  }
  if (sent.last_update_millis && (replace || sent.last_update_millis > stored.last_update_millis))
    stored.last_update_millis = sent.last_update_millis;
}

}  // namespace

// A filter in the request is ignored, as the protocol allows.
json ListPartitions(const Call& call) {
  const Target target = call.RequireTable();
  const std::string pattern = call.Parameter("partitionNamePattern");
  if (!IsManaged(target.table) || target.table.schema.partition_keys.empty()) {
    const Found found = FromFiles(call, target);
    return PageOf(
        call, "partitions", std::ranges::to<std::vector>(std::views::keys(found.partitions)),
        [&](const std::string& name) { return Matches(pattern, name) ? found.partitions.at(name) : json(); });
  }
  const std::string token = call.Parameter("pageToken");
  if (!DecodeHex(token)) Fail(ErrorCode::kInvalidArgument, "The pageToken is not one that this server gave.");
  const std::shared_ptr<PagedRegistry> registry = RegistryOf(call, target.table);
  const PagedRegistry::Page page =
      pattern.empty() || pattern.ends_with('%')
          ? registry->ListPage(pattern.substr(0, pattern.size() - 1), token, call.PageSize("maxResults"))
          : PagedRegistry::Page{registry->Named({pattern})};
  json partitions = json::array();
  for (const Entry& entry : page.entries) partitions.push_back(Describe(entry));
  return {{"partitions", std::move(partitions)},
          {"nextPageToken", page.next.empty() ? json() : json(page.next)}};
}

json ListPartitionsByNames(const Call& call) {
  const Target target = call.RequireTable();
  json partitions = json::array();
  if (IsManaged(target.table)) {
    for (const Entry& entry :
         RegistryOf(call, target.table)->Named(NamesOf(call.body.at("specs"), target.table.schema)))
      partitions.push_back(Describe(entry));
  } else {
    const Found found = FromFiles(call, target);
    for (const std::string& name : NamesOf(call.body.at("specs"), found.schema)) {
      if (found.partitions.contains(name)) partitions.push_back(found.partitions.at(name));
    }
  }
  return {{"partitions", std::move(partitions)}};
}

json CreatePartitions(const Call& call) {
  const TableDefinition table = call.RequireTable().table;
  const std::shared_ptr<PagedRegistry> registry = RegistryOf(call, table);
  const std::vector<std::string> names = NamesOf(call.body.at("partitionSpecs"), table.schema);
  const PartitionNames spelling(table.schema);
  for (const std::string& name : names) CheckNewName(spelling, name);
  const auto statistics = StatisticsOf(call, table.schema, names);
  const auto locations = LocationsOf(call, table, names);
  json reply;
  registry->Atomically([&] {
    reply = {{"created", json::array()}, {"existed", json::array()}};
    CheckLocationsAreApart(*registry, locations);
    Entries entries = Stored(*registry, names);
    std::set<std::string> created;
    for (const std::string& name : names) {
      const bool is_new =
          entries.try_emplace(name, Entry{{name, locations.contains(name) ? locations.at(name) : ""}}).second;
      if (!is_new && !Member(call.body, "ignoreIfExists", true)) {
        throw Failure(
            409, Format("{} has the partition {} already, so none was added.", table.name.ToString(), name),
            "PARTITION", name);
      }
      if (is_new) created.insert(name);
      reply[is_new ? "created" : "existed"].push_back(ValuesOfName(name));
    }

    for (const auto& [name, sent] : statistics)
      Merge(entries.at(name).statistics, sent,
            created.contains(name) || Member(call.body, "replaceStatistics", false));
    std::vector<RegisteredPartition> partitions;
    std::ranges::move(std::views::values(entries), std::back_inserter(partitions));
    registry->Register(partitions, PartitionRegistry::Statistics::kReplace);
  });
  return reply;
}

json DropPartitions(const Call& call) {
  const TableDefinition table = call.RequireTable().table;
  const std::shared_ptr<PagedRegistry> registry = RegistryOf(call, table);
  const std::vector<std::string> names = NamesOf(call.body.at("partitionSpecs"), table.schema);
  json reply;
  registry->Atomically([&] {
    reply = {{"dropped", json::array()}, {"missing", json::array()}};
    const Entries stored = Stored(*registry, names);
    for (const std::string& name : names) {
      if (!stored.contains(name) && !Member(call.body, "ignoreIfNotExists", true)) {
        throw Failure(
            404, Format("{} has no partition {}, so none was dropped.", table.name.ToString(), Excerpt(name)),
            "PARTITION", name);
      }
      reply[stored.contains(name) ? "dropped" : "missing"].push_back(ValuesOfName(name));
    }
    registry->Unregister(names);
  });
  return reply;
}

json MarkPartitions(const Call& call) {
  const TableDefinition table = call.RequireTable().table;
  if (!IsManaged(table))
    Fail(ErrorCode::kUnsupported, "The catalog keeps no partitions of {} to mark. Write _SUCCESS.",
         table.name.ToString());
  RegistryOf(call, table)->NoteDone(NamesOf(call.body.at("specs"), table.schema));
  return {};
}

}  // namespace lochan::server

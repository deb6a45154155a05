#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/commit/commit.h"
#include "table/directory/directory_table.h"
#include "table/directory/read/read_view.h"
#include "table/directory/read/statistics.h"
#include "table/directory/write/stage.h"
#include "table/partition_spec.h"
#include "table/results.h"

namespace lochan {
namespace {

// Refuses `statement` for a table whose partitions the catalog does not manage, and says what would change
// that.
PartitionRegistry& RequireRegistry(const DirectoryTable& table, std::string_view statement) {
  if (table.registry() != nullptr) return *table.registry();
  const std::string option = Format("TBLPROPERTIES ('{}' = 'true')", option::kManagedPartitions.key);
  std::string cure = Format("Run ALTER TABLE {} SET {}.", table.name(), option);
  if (table.names().depth() == 0)
    cure = Format("It has no partitions: create it with PARTITIONED BY and {}.", option);
  if (!table.services().catalog.registry) {
    cure = Format(
        "The filesystem catalog cannot: define the table in one that can, with --catalog sqlite:FILE and {}.",
        option);
  }
  Fail(ErrorCode::kUnsupported,
       "{} needs partitions that the catalog manages, and it does not manage those of {}. {}", statement,
       table.name(), cure);
}

std::vector<std::string> CatalogNames(const std::vector<PartitionDirectory>& directories) {
  std::vector<std::string> names;
  for (const PartitionDirectory& directory : directories) names.push_back(directory.name);
  return names;
}

// A custom location must be the partition's alone, or an overwrite of one partition would delete another's
// files.
void Relocate(const PartitionDirectories::CheckLocation& check, std::string_view given,
              const std::vector<PartitionDirectory>& others, PartitionDirectory& directory) {
  const std::string location = NormalizeLocation(given);
  if (location == directory.path) return;
  std::string checked = check(location);
  for (const PartitionDirectory& other : others) {
    if (IsWithin(location, other.path) || IsWithin(other.path, location)) {
      Fail(ErrorCode::kInvalidArgument, "The location {} overlaps that of {}. Give each partition its own.",
           location, other.name);
    }
  }
  directory.path = std::move(checked);
  directory.custom_location = true;
}

// A custom location brings its files into the table. That is a commit, so that earlier versions are read
// without them. The catalog may refuse a location, so it is asked before the commit is decided.
void RegisterInCommit(const DirectoryTable& table, const std::vector<PartitionDirectory>& added,
                      const std::vector<RegisteredPartition>& entries) {
  CommitRecord record = CommitRecord::ForStatement(table);
  for (const PartitionDirectory& directory : added)
    record.changes.emplace_back(DirectoryChange::Of(directory, DirectoryChange::Data::kAdded)).registers =
        directory.custom_location;
  bool is_registered = false;
  const auto plan = [&](const CommitLog& /*log*/, const LogState& /*state*/) {
    table.registry()->Register(entries, PartitionRegistry::Statistics::kKeep);
    is_registered = true;
    return record;
  };
  Job job(table);
  WriteSummary summary;
  try {
    Commit(table, job, plan, summary);
  } catch (const Error& error) {
    if (!is_registered) throw;
    table.context().Warn(
        Format("{}\nThe partitions are added, but earlier versions may show their files too.", error.what()));
  }
}

RowCounter CounterFor(const PartitionDirectories::CountRowsElsewhere& elsewhere) {
  if (!elsewhere) return CountRowsInFooters;
  return [&](const DirectoryTable& /*table*/, const std::vector<PartitionDirectory>& directories) {
    std::vector<FileInfo> files;
    for (const PartitionDirectory& directory : directories)
      std::ranges::copy(directory.files, std::back_inserter(files));
    return elsewhere(files);
  };
}

}  // namespace

// Statistics start unknown: the directory may hold files, or get them from another tool.
Result DirectoryTable::AddPartitions(const std::vector<NewPartition>& items, bool if_not_exists,
                                     const CheckLocation& check_location) const {
  PartitionRegistry& registry = RequireRegistry(*this, "ADD PARTITION");
  std::vector<Partition> partitions;
  for (const auto& item : items) partitions.push_back(BoundSpec(*this, item.spec).Whole(*this));
  std::vector<PartitionDirectory> placed = PlacePartitions(*this, partitions);
  std::vector<PartitionDirectory> relocated = RegisteredPartitions(*this, {});
  std::erase_if(relocated, [](const PartitionDirectory& directory) { return !directory.custom_location; });

  std::vector<PartitionDirectory> added;
  std::vector<RegisteredPartition> entries;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < placed.size(); ++i) {
    if (placed[i].registered || !seen.insert(placed[i].name).second) {
      if (if_not_exists) continue;
      Fail(ErrorCode::kAlreadyExists,
           "{} has the partition {} already, so none was added. Add IF NOT EXISTS to accept that.", name(),
           names().Display(partitions[i]));
    }
    if (items[i].location) Relocate(check_location, *items[i].location, relocated, placed[i]);
    if (placed[i].custom_location) relocated.push_back(placed[i]);
    entries.push_back({placed[i].name, placed[i].custom_location ? placed[i].path : ""});
    added.push_back(std::move(placed[i]));
  }
  if (services().dry_run)
    return DryRunResult(Format("add {} to {}", Counted(std::ssize(added), "partition"), name()));
  if (std::ranges::any_of(added, &PartitionDirectory::custom_location)) {
    RegisterInCommit(*this, added, entries);
  } else {
    registry.Register(entries, PartitionRegistry::Statistics::kKeep);
  }
  for (const PartitionDirectory& directory : added) {
    if (!directory.custom_location) storage()->MakeDirectory(directory.path);
  }
  return {};
}

// Directories are compared by name, not by value, so that each spelling is registered as it is. No file is
// touched.
Result DirectoryTable::Repair(bool add, bool drop) const {
  PartitionRegistry& registry = RequireRegistry(*this, "MSCK REPAIR TABLE");
  // The catalog is read first: a partition that another tool registers after the listing must not seem to
  // have vanished.
  std::vector<PartitionDirectory> vanished;
  SettledListing listing = ListSettled(*this, {}, Purpose::kMeasuring, [&] {
    vanished = RegisteredPartitions(*this, {});
    return DiscoverPartitions(*this, {});
  });
  std::vector<PartitionDirectory>& appeared = listing.directories;
  const auto name_set = [](const std::vector<PartitionDirectory>& directories) {
    return std::ranges::to<std::set>(CatalogNames(directories));
  };
  const std::set<std::string> registered = name_set(vanished);
  const std::set<std::string> present = name_set(appeared);
  std::erase_if(appeared, [&](const PartitionDirectory& d) { return !add || registered.contains(d.name); });
  std::erase_if(vanished, [&](const PartitionDirectory& d) {
    return !drop || d.custom_location || present.contains(d.name);
  });

  const auto added = [&] { return Counted(std::ssize(appeared), "partition"); };
  if (services().dry_run)
    return DryRunResult(Format("register {} of {} and unregister {}", added(), name(), vanished.size()));
  // Skip the partitions that a commit has touched since the listing: the commit registers those itself.
  ChangeRegistry(*this, listing, [&](const Touched& touched) {
    for (auto* directories : {&appeared, &vanished})
      std::erase_if(*directories, [&](const PartitionDirectory& d) { return touched.contains(d.values); });
    std::vector<RegisteredPartition> entries = AsRegistered(appeared);
    if (!options().Flag(option::kRepairStatistics)) {
      for (RegisteredPartition& entry : entries) entry.statistics = {};
    }
    registry.Register(entries, PartitionRegistry::Statistics::kKeep);
    registry.Unregister(CatalogNames(vanished));
  });
  return {.note = Format("Registered {} of {} and unregistered {}.", added(), name(), vanished.size())};
}

Result DirectoryTable::Analyze(const PartitionSpec& partitions, StatisticsCollector::Depth depth,
                               const CountRowsElsewhere& count_rows) const {
  PartitionRegistry& registry = RequireRegistry(*this, "ANALYZE TABLE");
  const Partition prefix = BoundSpec(*this, partitions).Prefix(*this);
  const PartitionSelector selector = PartitionSelector::Under({prefix});
  std::vector<PartitionDirectory> directories = RegisteredPartitions(*this, selector);
  if (directories.empty() && !prefix.empty()) {
    Fail(ErrorCode::kNotFound,
         "{} has no registered partition under {}. SHOW PARTITIONS lists them, and MSCK REPAIR TABLE "
         "registers new ones.",
         name(), names().Display(prefix));
  }
  if (const auto moved = std::ranges::find_if(directories, &PartitionDirectory::custom_location);
      moved != directories.end()) {
    Fail(ErrorCode::kUnsupported,
         "ANALYZE cannot measure {}, which is at a custom location. Name the other partitions with PARTITION "
         "(...).",
         names().Display(moved->values));
  }
  const std::string what = Format("{} of {}", Counted(std::ssize(directories), "partition"), name());
  if (services().dry_run) return DryRunResult("replace the statistics of " + what);

  SettledListing listing = ListSettled(*this, selector, Purpose::kMeasuring, [&] {
    return ListPartitions(*this, selector, StatisticsWidth(*this));
  });
  directories = std::move(listing.directories);

  const std::vector<PartitionStatistics> measured =
      Measure(*this, directories, depth, CounterFor(count_rows));
  std::vector<RegisteredPartition> entries;
  for (std::size_t i = 0; i < directories.size(); ++i) {
    PartitionStatistics& statistics = entries.emplace_back(directories[i].name, "", measured[i]).statistics;
    const PartitionStatistics& stored = *directories[i].registered;
    // NOSCAN keeps a known count, unless it is a zero from before there were files.
    if (depth == StatisticsCollector::Depth::kListing &&
        (stored.record_count != 0 || stored.file_count == statistics.file_count))
      statistics.record_count = stored.record_count;
    if (!statistics.last_update_millis) statistics.last_update_millis = stored.last_update_millis;
  }
  std::vector<std::string> skipped;
  ChangeRegistry(*this, listing, [&](const Touched& touched) {
    std::vector<RegisteredPartition> current;
    skipped.clear();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (touched.contains(directories[i].values)) {
        skipped.push_back(Describe(directories[i].values));
      } else {
        current.push_back(entries[i]);
      }
    }
    registry.UpdateStatistics(current);
  });
  if (!skipped.empty())
    context().Warn(
        Format("Written meanwhile, so left with their commits' statistics: {}", JoinSome(skipped)));
  return {.note = Format("Analyzed {}.", what)};
}

std::map<std::string, PartitionStatistics> DirectoryTable::CollectStatistics(
    const std::vector<Partition>& partitions, StatisticsCollector::Depth depth) const {
  const PartitionSelector selector =
      partitions.empty() ? PartitionSelector() : PartitionSelector::Under(partitions);
  const std::vector<PartitionDirectory> directories =
      ListSettledPartitions(*this, selector, Purpose::kMeasuring, StatisticsWidth(*this));
  std::map<std::string, PartitionStatistics> result;
  for (const PartitionSummary& summary :
       SummarizeByValue(*this, directories, Measure(*this, directories, depth))) {
    result[summary.name] = summary.statistics;
  }
  return result;
}

PartitionDirectories::RowCounts DirectoryTable::CountRows(std::vector<FileInfo> files) const {
  return CountRowsInFooters(*this, {{.files = std::move(files)}});
}

std::vector<StoredPartition> DirectoryTable::StoredPartitions() const {
  std::vector<StoredPartition> partitions;
  for (const PartitionDirectory& directory : DiscoverPartitions(*this, {}))
    partitions.push_back({directory.name, directory.Measure(), directory.marked_millis.has_value()});
  return partitions;
}

}  // namespace lochan
